#include "signing/file_key_store.h"

#include <optional>
#include <utility>

#include "base/status_macros.h"

namespace keygrove {
namespace {

class FileKeyStore final : public KeyStore {
 public:
  FileKeyStore(std::filesystem::path path, std::optional<StateFile> locked)
      : path_(std::move(path)), locked_(std::move(locked)) {}

  std::string Name() const override { return Shown(path_); }

  absl::StatusOr<SecretBytes> Read() override {
    return locked_.has_value() ? locked_->Read(kMaxKeyFileSize)
                               : StateFile::Peek(path_, kMaxKeyFileSize);
  }

  absl::StatusOr<std::string> Stamp() override {
    return locked_.has_value() ? locked_->Stamp() : IsNotLocked();
  }

  absl::Status Replace(const StampedContent& file, OldVersion old) override {
    return locked_.has_value() ? locked_->ReplaceStamped(file, old) : IsNotLocked();
  }

 private:
  absl::Status IsNotLocked() const {
    return AboutFile(path_, absl::FailedPreconditionError("it was replaced while being opened"));
  }

  const std::filesystem::path path_;
  std::optional<StateFile> locked_;
};

}  // namespace

absl::StatusOr<StoredKey> PreviewKeyFile(const std::filesystem::path& path) {
  KG_RETURN_IF_ERROR(StateFile::CheckIsRegular(path));
  KG_ASSIGN_OR_RETURN(const SecretBytes file, StateFile::Peek(path, kMaxKeyFileSize));
  absl::StatusOr<StoredKey> stored = DecodeKeyFile(file.Reveal());
  if (!stored.ok()) return AboutFile(path, stored.status());
  return stored;
}

absl::StatusOr<std::unique_ptr<KeyStore>> OpenFileKeyStore(const std::filesystem::path& path,
                                                           const ParameterSet& params,
                                                           const OnWait& on_wait) {
  std::optional<StateFile> locked;
  if (CountsSignatures(params)) {
    KG_ASSIGN_OR_RETURN(locked, StateFile::Open(path, on_wait));
  }
  return std::make_unique<FileKeyStore>(path, std::move(locked));
}

}  // namespace keygrove
