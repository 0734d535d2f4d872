#include "signing/unseal.h"

#include <openssl/crypto.h>
#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/cause.h"
#include "base/files/staged_file.h"
#include "base/status_macros.h"
#include "keys/formats/profile.h"
#include "keys/private/key_folder.h"

namespace keygrove {
namespace {

// Whether `out` already has this key, as after a run that was cut short. A key in Keygrove's format
// may have signed since.
absl::StatusOr<bool> HoldsTheKey(const std::filesystem::path& out, ByteView content) {
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(out));
  if (!exists) return false;
  KG_ASSIGN_OR_RETURN(const SecretBytes found, ReadFile(out, kMaxSealedFileSize));
  if (found.size() == content.size() &&
      CRYPTO_memcmp(found.Reveal().data(), content.data(), content.size()) == 0) {
    return true;
  }
  const absl::StatusOr<StoredKey> theirs = DecodeKeyFile(found.Reveal());
  const absl::StatusOr<StoredKey> ours = DecodeKeyFile(content);
  return theirs.ok() && ours.ok() && theirs->key.public_key == ours->key.public_key &&
         theirs->key.range == ours->key.range &&
         theirs->locked_seeds.has_value() == ours->locked_seeds.has_value();
}

absl::Status CannotRename(const absl::Status& cause) {
  // A failing disk calls for another try, and not for keeping the sealed file.
  if (absl::IsUnavailable(cause)) return cause;
  return WithCause(absl::FailedPreconditionError(absl::StrCat(
                       "the sealed file must be renamed, or it could give the key a second time: ",
                       cause.message())),
                   Cause::kCannotRename);
}

class Opening {
 public:
  explicit Opening(const Unsealing& unsealing)
      : unsealing_(unsealing), protection_(unsealing.protection) {}

  absl::StatusOr<UnsealedKey> Run(const KeyPair& recipient) && {
    const std::filesystem::path& in = unsealing_.in;
    if (unsealing_.leftover != kKept && !unsealing_.dry_run) {
      held_ = StateFile::OpenToRemove(in, unsealing_.on_wait);
      if (unsealing_.leftover == kRemoved) KG_RETURN_IF_ERROR(held_.status());
    }
    KG_ASSIGN_OR_RETURN(const SecretBytes file, held_.ok() ? held_->Read(kMaxSealedFileSize)
                                                           : ReadFile(in, kMaxSealedFileSize));
    if (const absl::Status opened = Open(file.Reveal(), recipient); !opened.ok()) {
      return AboutFile(in, opened);
    }
    if (!unsealing_.dry_run) KG_RETURN_IF_ERROR(Store());
    return std::move(result_);
  }

 private:
  using enum Unsealing::Leftover;

  absl::Status Open(ByteView file, const KeyPair& recipient) {
    std::error_code ignored;  // A pipe has no name to go by.
    if (!unsealing_.dry_run &&
        std::filesystem::canonical(unsealing_.in, ignored).native().ends_with(kOpenedSuffix)) {
      return absl::FailedPreconditionError(
          "it has been opened already, and a second copy of the key could repeat an index");
    }
    KG_ASSIGN_OR_RETURN(OpenedFile opened, OpenSealedFile(file, recipient, unsealing_.trust));
    content_ = std::move(opened.content);
    result_ = {opened.origin.value_or(Origin()).public_key, opened.origin, opened.issuer};
    if (opened.origin.has_value()) KG_RETURN_IF_ERROR(CheckNameShowsSector(opened.origin->suffix));
    return LooksLikeKeyFile(content_.Reveal()) ? ReadOwnKey() : ReadForeignKey();
  }

  // Whoever has another sector has this one's seeds, so it must not pass for a whole key.
  absl::Status CheckNameShowsSector(const std::string& suffix) const {
    const std::string sector = suffix.substr(0, suffix.rfind('.'));
    const auto shows = [&](const std::filesystem::path& path) {
      return absl::StrContains(path.filename().native(), sector);
    };
    if (shows(unsealing_.in) || shows(unsealing_.out)) return absl::OkStatus();
    return absl::FailedPreconditionError(
        absl::StrCat("its name hides that it is one sector of a key, whose other sectors have the "
                     "same seeds; give the opened file a name that ends in ",
                     Shown(suffix)));
  }

  absl::Status ReadOwnKey() {
    KG_ASSIGN_OR_RETURN(stored_, DecodeKeyFile(content_.Reveal()));
    const PrivateKey& key = stored_->key;
    const std::optional<Origin>& origin = result_.origin;
    if (origin.has_value()) {
      if (PublicKeyOf(key) != origin->public_key) {
        return absl::InvalidArgumentError("the key inside is not the one that its trailer names");
      }
      KG_ASSIGN_OR_RETURN(const Profile profile, FindProfile(key.profile));
      result_.public_key = ToBytes(profile.Form(origin->public_key));
    }
    is_stateful_ = CountsSignatures(key.params);
    // Whoever names a mark means to sign here.
    if (origin.has_value() && origin->portable && !protection_.state_folder.has_value()) {
      protection_.portable = true;
    }
    if (is_stateful_ && protection_.portable) departure_.emplace(key.public_key, key.range);
    return absl::OkStatus();
  }

  absl::Status ReadForeignKey() {
    if (protection_.passphrase != nullptr || protection_.state_folder.has_value()) {
      return absl::InvalidArgumentError(
          "only a key in Keygrove's format can have a passphrase or a mark");
    }
    // Without a trailer, nothing shows that the key is stateless.
    if (!result_.origin.has_value()) return absl::OkStatus();
    if (result_.origin->suffix != kCacheSuffix) {
      departure_ = Departure::OfForeignKey(result_.public_key);
    }
    is_stateful_ = departure_.has_value();
    return absl::OkStatus();
  }

  std::string OpenedName() const {
    return absl::StrCat(held_->path().filename().native(), kOpenedSuffix);
  }

  absl::Status CheckCanRename() const {
    if (!held_.ok()) return CannotRename(held_.status());
    const std::filesystem::path folder = held_->path().parent_path();
    KG_ASSIGN_OR_RETURN(const bool was_opened, Exists(folder / OpenedName()));
    if (was_opened) {
      return AboutFile(folder / OpenedName(),
                       absl::FailedPreconditionError("it shows that this file was opened already"));
    }
    return access(folder.c_str(), W_OK) == 0 ? absl::OkStatus()
                                             : CannotRename(FileError("write in", folder));
  }

  // Whatever fails, one of the two files is left, or the next run does away with the sealed one.
  absl::Status Store() {
    const std::filesystem::path& out = unsealing_.out;
    const bool renames = unsealing_.leftover == kRenamed && is_stateful_;
    const bool uses_up = renames || unsealing_.leftover == kRemoved;
    if (renames) KG_RETURN_IF_ERROR(CheckCanRename());
    KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(out.parent_path()));
    KG_ASSIGN_OR_RETURN(const Owner owner, Finish(folder));
    KG_ASSIGN_OR_RETURN(const bool was_open, uses_up ? HoldsTheKey(out, content_.Reveal())
                                                     : absl::StatusOr<bool>(false));
    if (was_open) {
      KG_RETURN_IF_ERROR(folder.Sync());
    } else {
      if (departure_.has_value()) KG_RETURN_IF_ERROR(About(departure_->Check()));
      KG_RETURN_IF_ERROR(
          WriteNewFiles(folder, {NewKeyFile(out.filename(), content_.Reveal(), owner)}));
    }
    if (!uses_up) return absl::OkStatus();
    const std::filesystem::path sealed = held_->path();
    if (absl::Status gone = renames ? held_->Rename(OpenedName()) : held_->Remove(); !gone.ok()) {
      if (!was_open && Exists(sealed).value_or(false)) unlink(out.c_str());
      return gone;
    }
    std::error_code ignored;  // A link that leads nowhere is no copy.
    if (std::filesystem::is_symlink(unsealing_.in, ignored)) unlink(unsealing_.in.c_str());
    // Last, so that no failure leaves a record of a key that does not exist.
    if (!departure_.has_value()) return absl::OkStatus();
    const absl::Status recorded = departure_->Record();
    return was_open && absl::IsFailedPrecondition(recorded) ? absl::OkStatus() : About(recorded);
  }

  absl::StatusOr<Owner> Finish(const Folder& folder) {
    if (!stored_.has_value()) return Owner();
    const ParameterSet params = stored_->key.params;
    KG_RETURN_IF_ERROR(About(PrepareToFinish(params, protection_)));
    KG_ASSIGN_OR_RETURN(const Owner owner, OwnerOfNewKeys(params, protection_, folder));
    absl::StatusOr<SecretBytes> finished =
        FinishKey(std::move(content_), *std::move(stored_), protection_);
    KG_RETURN_IF_ERROR(About(finished.status()));
    content_ = *std::move(finished);
    return departure_.has_value() ? Owner{Owner::Kind::kMoved} : owner;
  }

  absl::Status About(const absl::Status& status) const {
    return status.ok() ? status : AboutFile(unsealing_.in, status);
  }

  const Unsealing& unsealing_;
  Protection protection_;
  absl::StatusOr<StateFile> held_;
  SecretBytes content_;
  std::optional<StoredKey> stored_;  // For Keygrove's format.
  std::optional<Departure> departure_;
  bool is_stateful_ = true;
  UnsealedKey result_;
};

}  // namespace

std::string NameWhenOpened(std::string_view sealed) {
  return std::string(absl::StripSuffix(absl::StripSuffix(sealed, kOpenedSuffix), kSealedSuffix));
}

absl::StatusOr<UnsealedKey> UnsealFile(const Unsealing& unsealing, const KeyPair& recipient) {
  return Opening(unsealing).Run(recipient);
}

}  // namespace keygrove
