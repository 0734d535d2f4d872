// Moves a key forward at a user's request, and refuses what is more likely a mistake.
#pragma once

#include <optional>

#include "signing/key_signer.h"

namespace keygrove {

struct Advancing {
  std::optional<SignatureIndex> to;  // By default the key's high-water mark.
  bool binds = false;
  bool gives_up_all = false;
};

absl::Status AdvanceKey(KeySigner& signer, const Advancing& advancing);

// Whether advancing to `index` would give up the last of the signatures that are left.
bool GivesUpAll(const KeySigner& signer, const SignatureIndex& index);

}  // namespace keygrove
