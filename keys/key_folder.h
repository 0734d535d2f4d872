// The folder that `gen` fills: key-000000.key, key-000000.pub and so on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "keys/file_io.h"
#include "schemes/bytes.h"

namespace keygrove {

std::string KeyName(uint64_t number);

struct KeyFiles {
  struct Private {
    std::string suffix;  // ".key"
    ByteView content;
  };

  uint64_t number = 0;
  std::vector<Private> private_files;
  ByteView public_key;
};

class KeyFolder {
 public:
  // AlreadyExists if any file in `path` belongs to one of these keys. Changes nothing.
  static absl::Status CheckIsFree(const std::filesystem::path& path, uint64_t first,
                                  uint64_t count);

  // Also makes sure that files can be created, before any work is spent.
  static absl::StatusOr<KeyFolder> Create(const std::filesystem::path& path, uint64_t first,
                                          uint64_t count);

  // Stores keys in order, sharing the disk's syncs. Adds to `stored` how many are durable. After an
  // error the others are absent; no file is ever replaced.
  absl::Status Store(absl::Span<const KeyFiles> keys, uint64_t& stored) const;

 private:
  explicit KeyFolder(Folder folder) : folder_(std::move(folder)) {}

  absl::Status StoreGroup(absl::Span<const KeyFiles> keys) const;

  Folder folder_;
};

}  // namespace keygrove
