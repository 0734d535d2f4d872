// What the token's folder holds at one moment.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "client/pkcs11/key.h"

namespace keygrove::pkcs11 {

class Listing {
 public:
  // The keys of `earlier` are taken over where their files have not changed.
  static absl::StatusOr<Listing> Read(const std::filesystem::path& folder, const Listing& earlier);

  // In the order of their files' names.
  std::vector<std::shared_ptr<const Key>> Keys() const;

  bool HasPassphrase() const;

  // A PIN is right if it opens any key, or if no key has a passphrase.
  absl::Status CheckPin(const SecretBytes& pin) const;

  // Fails if a file may be a key but cannot be read. With a label, only such a file of that name.
  absl::Status CheckIsComplete(const std::optional<std::string_view>& label) const;

 private:
  struct Entry {
    std::string version;  // Changes whenever the key may have. Empty if nothing tells that.
    std::shared_ptr<const Key> key;
  };

  absl::Status Add(const std::filesystem::path& path, const Listing& earlier);

  std::map<std::filesystem::path, Entry> entries_;
  std::map<std::filesystem::path, absl::Status> unreadable_;
};

}  // namespace keygrove::pkcs11
