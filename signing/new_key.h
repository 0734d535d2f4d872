// Stores one key that this process has made: each of its files either finished here, or sealed.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/files/folder.h"
#include "keys/sealing/seal.h"
#include "signing/finish_key.h"
#include "signing/key_recipe.h"

namespace keygrove {

struct Destination {
  // The first file of a key that is not in sectors. Others get their suffixes in place of its own.
  std::filesystem::path path;
  Protection protection;
  // None, one for all files, or one for each sector. A file without one stays open.
  std::vector<std::optional<Sealer>> recipients;
  std::optional<KeyPair> issuer;
};

class NewKey {
 public:
  // Tries all that it can, so that no work is spent on a key that cannot be kept.
  static absl::StatusOr<NewKey> Prepare(const KeyRecipe& recipe, Destination destination);

  // Writes all files durably, or none.
  absl::Status Store(const GeneratedKey& key) const;

 private:
  struct File {
    std::string name;
    std::string suffix;
    std::optional<Sealer> sealer;
  };

  NewKey(const KeyFormat& format, Destination destination, Folder folder)
      : format_(&format), destination_(std::move(destination)), folder_(std::move(folder)) {}

  absl::Status AddFile(std::string name, const std::string& suffix,
                       const std::optional<Sealer>& sealer);
  bool KeepsOwnFile() const;
  absl::StatusOr<SecretBytes> Finish(SecretBytes content) const;
  absl::StatusOr<SecretBytes> Seal(const File& file, ByteView content, Bytes public_key) const;

  const KeyFormat* format_;
  Destination destination_;
  Folder folder_;
  std::vector<File> files_;
  Owner owner_;
};

}  // namespace keygrove
