// Takes a stateful key over from another tool. docs/reference/crashes.md gives the steps.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/files/state_file.h"
#include "engine/engine.h"
#include "signing/finish_key.h"

namespace keygrove {

// The source's name ends in this while both files exist, so that its tool no longer finds it.
inline constexpr std::string_view kImportingSuffix = ".importing";

struct Importing {
  std::filesystem::path in;
  std::filesystem::path out;
  // The key that verifiers trust. By default it is the .pub file beside `in`, if that is needed.
  std::optional<std::filesystem::path> public_file;
  std::optional<SignatureIndex> index;  // In place of the file's, and not below it.
  std::optional<std::string> profile;   // In place of the one that the file implies.
  Protection protection;
  std::string backend = "auto";
  bool dry_run = false;
  OnWait on_wait;
  std::function<absl::Status(double)> report = [](double) { return absl::OkStatus(); };
};

struct ImportedKey {
  std::string format;
  std::string params;
  Bytes public_key;  // In its profile's form.
  std::string profile;
  SignatureIndex next_index;
  SignatureIndex remaining;
  // The tool's lower trees are not those that the seeds give, so the key starts new ones.
  bool left_lower_trees = false;
};

// Computes the key's trees, checks its root, stores it as `out`, and then erases `in`. The same
// call finishes one that was cut short.
absl::StatusOr<ImportedKey> ImportKey(const Importing& importing, Engine& engine);

}  // namespace keygrove
