// The files of the held keys. Each is an ordinary key file, whose seeds are locked with a key that
// comes from the server's issuer.key.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/files/folder.h"
#include "keys/sealing/key_pair.h"
#include "signing/key_signer.h"

namespace keygrove {

// Thread-safe, for different names.
class Shelf {
 public:
  static absl::StatusOr<Shelf> Open(const std::filesystem::path& folder, const KeyPair& issuer,
                                    Engine& engine);

  absl::StatusOr<std::vector<std::string>> Names() const;
  absl::StatusOr<bool> Has(const std::string& name) const;
  // Without its seeds.
  absl::StatusOr<StoredKey> Preview(const std::string& name) const;

  // Replaces no file.
  absl::Status Put(const std::string& name, const StoredKey& stored) const;
  // One that is not there is no error.
  absl::Status Erase(const std::string& name) const;

  // It also opens a copy, which then refuses to sign.
  absl::StatusOr<std::unique_ptr<KeySigner>> OpenSigner(const std::string& name) const;

 private:
  Shelf(Folder folder, Passphrase lock, Engine& engine, bool has_stamps)
      : folder_(std::move(folder)),
        lock_(std::move(lock)),
        engine_(&engine),
        has_stamps_(has_stamps) {}

  std::filesystem::path PathOf(const std::string& name) const;

  Folder folder_;
  Passphrase lock_;
  Engine* engine_;
  bool has_stamps_;
};

}  // namespace keygrove
