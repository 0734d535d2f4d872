// The one Signer that a process has for a key, made safe for threads and for fork.
//
// A second Signer of the same key would wait for ever for the first one's lock, and OpenSSL opens a
// key once for each option that names it.
//
// A key that counts nothing has no lock and never changes. Each handle therefore gets a Signer of
// its own, which any number of threads and children may use at once. Each handle of a held key has
// its own too, but that stays with one thread at a time, and with one process.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "client/c/protection.h"
#include "client/signing/signer.h"

namespace keygrove::c {

// Thread-safe.
class SharedSigner {
 public:
  // Each caller must give the passphrase and the mark's folder, also if the key is open already.
  static absl::StatusOr<std::shared_ptr<SharedSigner>> Open(const std::filesystem::path& path,
                                                            const Protection& protection,
                                                            bool may_wait);
  // For an SLH-DSA key in PKCS#8.
  static absl::StatusOr<std::shared_ptr<SharedSigner>> OpenPkcs8(ByteView file,
                                                                 const std::string& name,
                                                                 const Protection& protection);
  static absl::StatusOr<std::shared_ptr<SharedSigner>> Follow(const Link& link,
                                                              const Protection& protection,
                                                              bool may_wait);
  explicit SharedSigner(const PrivateKey& key, bool is_held = false);
  ~SharedSigner();

  const PublicKey& public_key() const { return public_key_; }
  const ParameterSet& params() const { return params_; }
  const std::string& profile() const { return profile_; }
  // With HSS's leading count.
  size_t signature_size() const { return signature_size_; }

  // Runs `work`. If the key is held or counts its signatures, no other thread has the signer
  // meanwhile.
  absl::Status Use(absl::FunctionRef<absl::Status(AnySigner&)> work);

  // Fails in a child of the process that opened the key, if that is such a key.
  absl::Status CheckNotForked() const;

 private:
  class Registry;

  static std::shared_ptr<SharedSigner> Around(std::unique_ptr<AnySigner> signer, bool is_held);

  absl::Status InTurn(absl::FunctionRef<absl::Status()> work);
  absl::Status OpenFirst(const std::filesystem::path& path, const SignerOptions& options);
  absl::Status CheckMayShare(const std::filesystem::path& path, const Protection& protection,
                             const StoredKey& stored) const;

  // For a new child. False if the key was in use, so that the child is left holding its lock.
  bool LeaveToParent();

  const PublicKey public_key_;
  const ParameterSet params_;
  const std::string profile_;
  const IndexRange range_;
  const size_t signature_size_;
  const bool takes_turns_;
  const pid_t process_;
  std::atomic<bool> forked_ = false;
  std::atomic<std::thread::id> user_;

  std::mutex mutex_;
  std::unique_ptr<AnySigner> signer_;
  bool abandoned_ = false;
  std::filesystem::path path_;                         // With links resolved.
  std::optional<std::filesystem::path> state_folder_;  // The same.
};

}  // namespace keygrove::c
