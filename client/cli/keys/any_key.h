// Every kind of file that `inspect` and `pub` can tell something about.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/json_line.h"
#include "client/cli/trust_flags.h"
#include "keys/sealing/sealed_file.h"
#include "schemes/wire.h"

namespace keygrove {

struct AnyKey {
  std::string kind;    // "public", "private", "sealed", "link", "recipient" or "issuer".
  std::string params;  // Empty if the file does not tell.
  // The error says why the file does not give one.
  absl::StatusOr<PublicKey> public_key;
  Bytes raw;  // The RFC's bytes. A sealed key has them even where they do not tell their set.
  std::string profile;
  Record details;
  bool is_bare = false;  // The file has a public LMS key without HSS's count.
  // Why a sealed file's trailer cannot be relied on.
  absl::Status distrust = absl::OkStatus();
};

// What the user says a key is. Either may be empty.
struct KeyHint {
  std::string scheme;
  std::string params;
  std::optional<std::string> state_dir;  // The folder that has its mark.
};

// `trust` is asked only about a sealed file.
absl::StatusOr<AnyKey> ReadAnyKey(const std::filesystem::path& path, const KeyHint& hint,
                                  const TrustFlags& trust);

// Adds who has asked for a sealed key, and who has got its seeds.
void DescribeRequestOf(const Origin& origin, Record& record);

}  // namespace keygrove
