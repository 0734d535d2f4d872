#include "signing/move_key.h"

#include <unistd.h>

#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

// The target is staged, the source becomes leaving, the marks are closed, the target is released,
// and the source is removed. Neither a staged target nor a leaving file signs.
class Move {
 public:
  Move(StateFile source, MoveTarget& target, Guarding guarding)
      : source_(std::move(source)), target_(target), guarding_(std::move(guarding)) {}

  absl::StatusOr<StoredKey> Run() && {
    KG_ASSIGN_OR_RETURN(const SecretBytes file, source_.Read(kMaxKeyFileSize));
    absl::StatusOr<StoredKey> decoded = DecodeKeyFile(file.Reveal());
    if (!decoded.ok()) return AboutFile(source_.path(), decoded.status());
    stored_ = *std::move(decoded);
    KG_ASSIGN_OR_RETURN(owner_, OwnerOf(file.Reveal()));
    KG_RETURN_IF_ERROR(About(guarding_.CheckFits(stored_.key)));
    KG_ASSIGN_OR_RETURN(const bool is_there, target_.HasGot(stored_, owner_));
    if (!is_there) KG_RETURN_IF_ERROR(CountsSignatures(stored_.key.params) ? HandOver() : Copy());
    KG_RETURN_IF_ERROR(source_.Remove(OldVersion::kErased));
    return std::move(stored_);
  }

 private:
  absl::Status About(const absl::Status& status) const {
    return status.ok() ? status : AboutFile(source_.path(), status);
  }

  absl::Status Stage() {
    KG_ASSIGN_OR_RETURN(const SecretBytes token, SecretBytes::Random(16));
    owner_ = {Owner::Kind::kLeaving, ToHex(token.Reveal())};
    return target_.Stage(stored_, owner_.id);
  }

  absl::Status Copy() {
    KG_RETURN_IF_ERROR(Stage());
    return target_.Release(stored_, owner_.id);
  }

  absl::Status HandOver() {
    const bool resumes = owner_.kind == Owner::Kind::kLeaving;
    KG_ASSIGN_OR_RETURN(KeyGuard guard, OpenGuard(resumes));
    const SecretBytes as_it_was = EncodeKeyFile(stored_);
    stored_.key.mark_id.clear();
    if (!resumes) {
      KG_RETURN_IF_ERROR(Stage());
      KG_RETURN_IF_ERROR(
          source_.ReplaceStamped(OwnedBy(owner_, as_it_was.Reveal()), OldVersion::kErased));
    }
    KG_RETURN_IF_ERROR(guard.Close(stored_.spent, owner_.id));
    return target_.Release(stored_, owner_.id);
  }

  // An earlier run may have closed the marks, but no copy of the key may have got ahead since.
  absl::StatusOr<KeyGuard> OpenGuard(bool resumes) {
    guarding_.adopts = resumes;
    KG_ASSIGN_OR_RETURN(const std::string stamp, source_.Stamp());
    const auto open = [&] {
      return KeyGuard::Open(Shown(source_.path()), stamp, stored_.key, owner_, guarding_);
    };
    absl::StatusOr<KeyGuard> guard = open();
    if (resumes && HasCause(guard.status(), Cause::kNotItsMark)) {
      stored_.key.mark_id = owner_.id;
      guard = open();
    }
    KG_RETURN_IF_ERROR(About(guard.ok() ? guard->CheckIsNotBehind(stored_.spent) : guard.status()));
    return guard;
  }

  StateFile source_;
  MoveTarget& target_;
  Guarding guarding_;
  StoredKey stored_;
  Owner owner_;
};

class FileTarget final : public MoveTarget {
 public:
  FileTarget(std::filesystem::path source, std::filesystem::path out, OnWait on_wait)
      : source_(std::move(source)), out_(std::move(out)), on_wait_(std::move(on_wait)) {}

  absl::StatusOr<bool> HasGot(const StoredKey& key, const Owner& owner) override {
    KG_ASSIGN_OR_RETURN(const bool exists, StateFile::IsThere(out_));
    if (exists) {
      KG_ASSIGN_OR_RETURN(const bool is_released, Examine(key, owner));
      // An earlier run may have ended before the file's name was durable.
      KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(out_.parent_path()));
      KG_RETURN_IF_ERROR(folder.Sync());
      return is_released;
    }
    if (owner.kind != kLeaving) return false;
    return AboutFile(source_, WithCause(absl::FailedPreconditionError(absl::StrCat(
                                            "a move of this key was interrupted, and its target is "
                                            "not at ",
                                            Shown(out_))),
                                        Cause::kKeyIsCopy, Shown(source_)));
  }

  absl::Status Stage(const StoredKey& key, const std::string& move) override {
    return CountsSignatures(key.key.params) ? Write({kArriving, move}, key) : absl::OkStatus();
  }

  absl::Status Release(const StoredKey& key, const std::string& move) override {
    return Write(CountsSignatures(key.key.params) ? Owner{kMoved, move} : Owner(), key);
  }

 private:
  using enum Owner::Kind;

  // The file may exist only as an earlier run of this move has left it.
  absl::StatusOr<bool> Examine(const StoredKey& key, const Owner& owner) {
    absl::Status taken =
        AboutFile(out_, absl::AlreadyExistsError("it exists, and is never overwritten"));
    std::error_code error;
    if (std::filesystem::equivalent(out_, source_, error) || error) return taken;
    KG_ASSIGN_OR_RETURN(file_, StateFile::Open(out_, on_wait_));
    KG_ASSIGN_OR_RETURN(const SecretBytes content, file_->Read(kMaxKeyFileSize));
    const absl::StatusOr<StoredKey> found = DecodeKeyFile(content.Reveal());
    if (!found.ok() || found->key.public_key != key.key.public_key ||
        found->key.range != key.key.range ||
        found->locked_seeds.has_value() != key.locked_seeds.has_value()) {
      return taken;
    }
    KG_ASSIGN_OR_RETURN(const Owner its_owner, OwnerOf(content.Reveal()));
    if (!CountsSignatures(key.key.params)) return true;
    // It may have signed since it was released.
    const bool is_of_this_move = owner.kind == kLeaving
                                     ? its_owner.id == owner.id || found->spent > key.spent
                                     : its_owner.kind == kArriving;
    if (!is_of_this_move) return taken;
    return its_owner.kind != kArriving;
  }

  absl::Status Write(const Owner& owner, const StoredKey& key) {
    const SecretBytes plain = EncodeKeyFile(key);
    if (file_.has_value()) return file_->ReplaceStamped(OwnedBy(owner, plain.Reveal()));
    KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(out_.parent_path()));
    KG_RETURN_IF_ERROR(WriteNewFiles(folder, {NewKeyFile(out_.filename(), plain.Reveal(), owner)}));
    KG_ASSIGN_OR_RETURN(file_, StateFile::Open(out_, on_wait_));
    return absl::OkStatus();
  }

  const std::filesystem::path source_;
  const std::filesystem::path out_;
  const OnWait on_wait_;
  std::optional<StateFile> file_;
};

}  // namespace

absl::StatusOr<StoredKey> MoveKey(const std::filesystem::path& path, MoveTarget& target,
                                  Guarding guarding) {
  KG_ASSIGN_OR_RETURN(StateFile source, StateFile::Open(path, guarding.on_wait));
  KG_ASSIGN_OR_RETURN(StoredKey moved, Move(std::move(source), target, std::move(guarding)).Run());
  std::error_code ignored;  // A link that leads nowhere is no copy.
  if (std::filesystem::is_symlink(path, ignored)) unlink(path.c_str());
  return moved;
}

absl::StatusOr<StoredKey> MoveKey(const std::filesystem::path& path,
                                  const std::filesystem::path& out, Guarding guarding) {
  FileTarget target(path, out, guarding.on_wait);
  return MoveKey(path, target, std::move(guarding));
}

}  // namespace keygrove
