// Writes a public key in the forms that other tools read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/wire.h"

namespace keygrove {

struct PublicKeyStyle {
  bool bare = false;                  // For "raw", "hex" and "c".
  bool older_identifier = false;      // For "der" and "pem".
  std::string symbol = "public_key";  // For "c".
};

// "raw", "bare", "hss", "hex", "der", "pem", "c" and "opentitan".
const std::vector<std::string>& PublicKeyForms();
absl::StatusOr<Bytes> EncodePublicKeyAs(const PublicKey& key, std::string_view form,
                                        const PublicKeyStyle& style = {});

}  // namespace keygrove
