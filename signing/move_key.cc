#include "signing/move_key.h"

#include <unistd.h>

#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

// The target is written as arriving, the source becomes leaving, the marks are closed, the target
// becomes moved, and the source is removed. Neither an arriving nor a leaving file signs.
class Move {
 public:
  Move(StateFile source, std::filesystem::path out, Guarding guarding)
      : source_(std::move(source)), out_(std::move(out)), guarding_(std::move(guarding)) {}

  absl::StatusOr<StoredKey> Run() && {
    KG_ASSIGN_OR_RETURN(const SecretBytes file, source_.Read(kMaxKeyFileSize));
    absl::StatusOr<StoredKey> decoded = DecodeKeyFile(file.Reveal());
    if (!decoded.ok()) return AboutFile(source_.path(), decoded.status());
    stored_ = *std::move(decoded);
    KG_ASSIGN_OR_RETURN(owner_, OwnerOf(file.Reveal()));
    KG_RETURN_IF_ERROR(About(guarding_.CheckFits(stored_.key)));
    KG_RETURN_IF_ERROR(OpenTarget());
    if (CountsSignatures(stored_.key.params)) {
      KG_RETURN_IF_ERROR(HandOver());
    } else if (!target_.has_value()) {
      KG_RETURN_IF_ERROR(WriteNewFile(out_, file.Reveal(), 0600));
    }
    // An earlier run may have ended before the target's name was durable.
    KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(out_.parent_path()));
    KG_RETURN_IF_ERROR(folder.Sync());
    KG_RETURN_IF_ERROR(source_.Remove(OldVersion::kErased));
    return std::move(stored_);
  }

 private:
  using enum Owner::Kind;

  absl::Status About(const absl::Status& status) const {
    return status.ok() ? status : AboutFile(source_.path(), status);
  }

  // It may exist only as an earlier run of this move has left it.
  absl::Status OpenTarget() {
    KG_ASSIGN_OR_RETURN(const bool exists, StateFile::IsThere(out_));
    if (!exists) return absl::OkStatus();
    absl::Status taken =
        AboutFile(out_, absl::AlreadyExistsError("it exists, and is never overwritten"));
    std::error_code error;
    if (std::filesystem::equivalent(out_, source_.path(), error) || error) return taken;
    KG_ASSIGN_OR_RETURN(target_, StateFile::Open(out_, guarding_.on_wait));
    KG_ASSIGN_OR_RETURN(const SecretBytes file, target_->Read(kMaxKeyFileSize));
    const absl::StatusOr<StoredKey> found = DecodeKeyFile(file.Reveal());
    if (!found.ok() || found->key.public_key != stored_.key.public_key ||
        found->key.range != stored_.key.range ||
        found->locked_seeds.has_value() != stored_.locked_seeds.has_value()) {
      return taken;
    }
    KG_ASSIGN_OR_RETURN(target_owner_, OwnerOf(file.Reveal()));
    if (!CountsSignatures(stored_.key.params)) return absl::OkStatus();
    if (owner_.kind != kLeaving) return target_owner_.kind == kArriving ? absl::OkStatus() : taken;
    // The target may have signed since it was moved.
    return target_owner_.id == owner_.id || found->spent > stored_.spent ? absl::OkStatus() : taken;
  }

  absl::Status HandOver() {
    const bool resumes = owner_.kind == kLeaving;
    if (resumes && !target_.has_value()) {
      return About(WithCause(
          absl::FailedPreconditionError(absl::StrCat(
              "a move of this key was interrupted, and its target is not at ", Shown(out_))),
          Cause::kKeyIsCopy, Shown(source_.path())));
    }
    if (resumes && target_owner_.kind != kArriving) return absl::OkStatus();
    KG_ASSIGN_OR_RETURN(KeyGuard guard, OpenGuard(resumes));
    const SecretBytes as_it_was = EncodeKeyFile(stored_);
    stored_.key.mark_id.clear();
    const SecretBytes unbound = EncodeKeyFile(stored_);
    if (!resumes) {
      KG_ASSIGN_OR_RETURN(const SecretBytes token, SecretBytes::Random(16));
      owner_ = {kLeaving, ToHex(token.Reveal())};
      KG_RETURN_IF_ERROR(WriteTarget({kArriving, owner_.id}, unbound.Reveal()));
      KG_RETURN_IF_ERROR(
          source_.ReplaceStamped(OwnedBy(owner_, as_it_was.Reveal()), OldVersion::kErased));
    }
    KG_RETURN_IF_ERROR(guard.Close(stored_.spent, owner_.id));
    return WriteTarget({kMoved, owner_.id}, unbound.Reveal());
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

  absl::Status WriteTarget(const Owner& owner, ByteView plain) {
    if (target_.has_value()) return target_->ReplaceStamped(OwnedBy(owner, plain));
    KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(out_.parent_path()));
    KG_RETURN_IF_ERROR(WriteNewFiles(folder, {NewKeyFile(out_.filename(), plain, owner)}));
    KG_ASSIGN_OR_RETURN(target_, StateFile::Open(out_, guarding_.on_wait));
    return absl::OkStatus();
  }

  StateFile source_;
  const std::filesystem::path out_;
  Guarding guarding_;
  StoredKey stored_;
  Owner owner_;
  std::optional<StateFile> target_;
  Owner target_owner_;
};

}  // namespace

absl::StatusOr<StoredKey> MoveKey(const std::filesystem::path& path,
                                  const std::filesystem::path& out, Guarding guarding) {
  KG_ASSIGN_OR_RETURN(StateFile source, StateFile::Open(path, guarding.on_wait));
  KG_ASSIGN_OR_RETURN(StoredKey moved, Move(std::move(source), out, std::move(guarding)).Run());
  std::error_code ignored;  // A link that leads nowhere is no copy.
  if (std::filesystem::is_symlink(path, ignored)) unlink(path.c_str());
  return moved;
}

}  // namespace keygrove
