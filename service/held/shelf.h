// The files of the held keys. Each is an ordinary key file, whose seeds are locked with a key that
// comes from the server's issuer.key.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/files/folder.h"
#include "service/access/issuer_keys.h"
#include "signing/key_signer.h"

namespace keygrove {

// Thread-safe, for different names.
class Shelf {
 public:
  static absl::StatusOr<Shelf> Open(const std::filesystem::path& folder,
                                    std::shared_ptr<const IssuerKeys> issuers, Engine& engine);

  // From now on the signing one locks each key that is put or opened.
  absl::Status Follow(std::shared_ptr<const IssuerKeys> issuers) const;
  // It changes with each new set of issuers.
  uint64_t generation() const { return locks_->load()->generation; }

  absl::StatusOr<std::vector<std::string>> Names() const;
  absl::StatusOr<bool> Has(const std::string& name) const;
  // Without its seeds.
  absl::StatusOr<StoredKey> Preview(const std::string& name) const;

  // Replaces no file.
  absl::Status Put(const std::string& name, const StoredKey& stored) const;
  // One that is not there is no error.
  absl::Status Erase(const std::string& name) const;

  // It also opens a copy, which then refuses to sign, and keeps its lock until it is adopted.
  absl::StatusOr<std::unique_ptr<KeySigner>> OpenSigner(const std::string& name) const;

 private:
  struct Locks {
    uint64_t generation = 0;
    std::shared_ptr<const IssuerKeys> issuers;
    std::vector<Passphrase> all;  // The signing issuer's is the first.
  };

  Shelf(Folder folder, Engine& engine, bool has_stamps)
      : folder_(std::move(folder)), engine_(&engine), has_stamps_(has_stamps) {}

  std::filesystem::path PathOf(const std::string& name) const;
  // False for a copy.
  absl::StatusOr<bool> Relock(const std::string& name, const Passphrase& present,
                              const Passphrase& next) const;

  Folder folder_;
  std::unique_ptr<std::atomic<std::shared_ptr<const Locks>>> locks_ =
      std::make_unique<std::atomic<std::shared_ptr<const Locks>>>(std::make_shared<const Locks>());
  Engine* engine_;
  bool has_stamps_;
};

}  // namespace keygrove
