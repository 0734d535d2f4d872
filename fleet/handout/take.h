// Hands one device's key out of a fleet's folder, exactly once. docs/reference/fleets.md is its
// manual.
//
// Within a file system that has stamps, one rename moves a private fleet's key. Otherwise it is
// copied under a hidden name, then removed from the fleet, and only then given its name. Either way
// it never has two names, and a crash at any point leaves it where the same command finds it.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "fleet/manifest/manifest.h"

namespace keygrove {

struct TakeOptions {
  std::filesystem::path folder;
  std::string device_id;
  std::filesystem::path out;
  std::function<void(std::string_view)> notify = [](std::string_view) {};
  std::string recipient = "";  // Unless empty, the fingerprint that the key must be sealed to.
  // With neither, the key must pass CheckIsForThisAccount.
  bool takes_for_any_recipient = false;
};

// The key's line in the manifest. FailedPrecondition if it has been taken before, or if the folder
// is a copy.
absl::StatusOr<ManifestEntry> TakeKey(const TakeOptions& options);

}  // namespace keygrove
