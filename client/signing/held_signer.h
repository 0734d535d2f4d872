// Signs with a key that a server holds.
#pragma once

#include <memory>

#include "absl/time/time.h"
#include "keys/public/link.h"
#include "signing/any_signer.h"

namespace keygrove {

// It reaches no server before it has to. It is not thread-safe, and not to be used after a fork.
absl::StatusOr<std::unique_ptr<AnySigner>> OpenHeldSigner(Link link, absl::Duration patience);

}  // namespace keygrove
