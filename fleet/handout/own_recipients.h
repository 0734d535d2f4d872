// Keeps a station from taking a key that it could not open, and that the right one would then miss.
#pragma once

#include "absl/status/status.h"
#include "fleet/manifest/sealed_manifest.h"

namespace keygrove {

// From now on this account is a station of that recipient.
absl::Status RememberOwnRecipient(const PublicHalf& recipient);

// For a station that has not named its recipient. A sealed key is for it if its account has made
// that recipient. An account that has made none is trusted only where there is no other to choose.
absl::Status CheckIsForThisAccount(const SealedManifest& manifest, const ManifestEntry& entry);

}  // namespace keygrove
