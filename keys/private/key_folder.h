// The folder that `gen` fills: key-000000.key, key-000000.pub and so on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/bytes.h"
#include "base/files/staged_file.h"
#include "keys/private/owner.h"

namespace keygrove {

inline constexpr std::string_view kPublicSuffix = ".pub";
// Of the one kind of private file that holds no index: the tree nodes beside a key of hash-sigs.
inline constexpr std::string_view kCacheSuffix = ".aux";

std::string KeyName(uint64_t number);
std::optional<uint64_t> KeyNumberOf(std::string_view file_name);

struct KeyFiles {
  struct Private {
    std::string suffix;  // ".key"
    SecretBytes content;
    Owner owner = {};  // The file will name it.
  };

  uint64_t number = 0;
  std::vector<Private> private_files;
  Bytes public_key;
};

// Each public key comes last: if the machine stops in between, no one can burn a public key into a
// device whose private key does not exist.
std::vector<NewFile> FilesOf(absl::Span<const KeyFiles> keys);

// Keeps this machine's other runs from these key numbers for as long as `folder` is open, or fails
// with AlreadyExists.
absl::Status ClaimNumbers(const Folder& folder, uint64_t first, uint64_t count);

// AlreadyExists if any file in `path` belongs to one of these keys. Changes nothing.
absl::Status CheckNumbersAreFree(const std::filesystem::path& path, uint64_t first, uint64_t count);

// Also claims the numbers, and makes sure that files can be created, before any work is spent.
absl::StatusOr<Folder> CreateKeyFolder(const std::filesystem::path& path, uint64_t first,
                                       uint64_t count);

}  // namespace keygrove
