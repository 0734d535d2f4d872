// Signs with a key file or a link, so that no index is ever used twice. docs/reference/cpp.md is
// its manual.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/files/state_file.h"
#include "base/status_macros.h"
#include "keys/public/link.h"
#include "signing/key_signer.h"

namespace keygrove {

struct SignerOptions {
  // Keeps a high-water mark here, and signs with no copy of the key that is behind it. A bound
  // key opens only with the folder that has its own mark, which by default is the account's.
  std::optional<std::filesystem::path> state_folder;
  // These are as in KeyAccess, Guarding and Computing. The passphrase is used only by Open.
  bool mark_is_lost = false;
  bool adopts = false;
  const Passphrase* passphrase = nullptr;
  OnWait on_wait;
  DeviceSources (*devices)() = nullptr;
  Engine* engine = nullptr;
  // For a held key: the caller's identity, in place of the link's, and how long to wait while no
  // server can be reached.
  std::optional<std::filesystem::path> identity = std::nullopt;
  absl::Duration patience = absl::Seconds(10);

  // It refers to these options.
  KeyAccess Access() const;
};

// Holds the locks of the key and its mark for as long as it lives, if the key counts its
// signatures. KeySigner describes its calls.
class Signer final : public KeySigner {
 public:
  // Takes a key file, a link to one, or an SLH-DSA key in PKCS#8.
  static absl::StatusOr<std::unique_ptr<Signer>> Open(const std::filesystem::path& path,
                                                      const SignerOptions& options = {});

  // The latter from memory. `name` stands for it in errors.
  static absl::StatusOr<std::unique_ptr<Signer>> OpenPkcs8(ByteView file, const std::string& name,
                                                           const SignerOptions& options = {});

 private:
  using KeySigner::KeySigner;

  static absl::StatusOr<std::unique_ptr<Signer>> OpenFile(const std::filesystem::path& path,
                                                          const SignerOptions& options);
};

// Takes whatever Signer::Open does, and also a link to a key that a server holds.
absl::StatusOr<std::unique_ptr<AnySigner>> OpenSigner(const std::filesystem::path& path,
                                                      const SignerOptions& options = {});

// The latter, once it has been read.
absl::StatusOr<std::unique_ptr<AnySigner>> OpenHeldKey(Link link, const SignerOptions& options);

}  // namespace keygrove
