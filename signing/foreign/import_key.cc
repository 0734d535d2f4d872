#include "signing/foreign/import_key.h"

#include <openssl/crypto.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/crypto/pem_text.h"
#include "base/status_macros.h"
#include "keys/formats/profile.h"
#include "keys/marks/account.h"
#include "keys/marks/account_marks.h"
#include "keys/private/key_folder.h"
#include "keys/public/public_key_file.h"
#include "schemes/signing.h"
#include "signing/foreign/foreign_trees.h"

namespace keygrove {
namespace {

absl::Status WhyUnreadable(ByteView file, bool has_public_key) {
  if (LooksLikeKeyFile(file)) {
    return absl::InvalidArgumentError("it is in Keygrove's format already");
  }
  if (IsEarlyHashSigsKey(file)) {
    return absl::InvalidArgumentError(
        "hash-sigs before June 2019, or with SECRET_METHOD 0 or 1, derives its one-time keys in a "
        "way that Keygrove lacks");
  }
  absl::Status unknown =
      absl::InvalidArgumentError("it is no unencrypted private key of a tool that Keygrove knows");
  return has_public_key ? unknown : WithCause(unknown, Cause::kNeedsPublicKey);
}

absl::Status CheckIsNotSpent(const SignatureIndex& index, const SignatureIndex& reached) {
  if (index >= reached) return absl::OkStatus();
  return WithCause(absl::FailedPreconditionError(
                       absl::StrCat("the key is known to have reached index ", reached)),
                   Cause::kNeedsIndex, reached.ToDecimal());
}

class Import {
 public:
  Import(const Importing& importing, Engine& engine) : importing_(importing), engine_(engine) {}

  absl::StatusOr<ImportedKey> Run() && {
    KG_RETURN_IF_ERROR(ReadSource());
    KG_ASSIGN_OR_RETURN(std::optional<StoredKey> stored, KeyOfEarlierRun());
    KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(importing_.out.parent_path()));
    const bool was_stored = stored.has_value();
    if (!was_stored) {
      KG_ASSIGN_OR_RETURN(stored, Compute(folder));
    }
    const PrivateKey& key = stored->key;
    KG_ASSIGN_OR_RETURN(const Profile profile, FindProfile(key.profile));
    ImportedKey result = {std::string(foreign_->format),
                          key.params.name,
                          ToBytes(profile.Form(PublicKeyOf(key))),
                          key.profile,
                          stored->spent,
                          key.range.end - stored->spent,
                          left_lower_trees_};
    if (importing_.dry_run) return result;
    // An earlier run may have ended before the new name was durable.
    KG_RETURN_IF_ERROR(was_stored ? folder.Sync() : Store(folder, *std::move(stored)));
    KG_RETURN_IF_ERROR(source_->Remove(OldVersion::kErased));
    std::error_code ignored;  // A link that leads nowhere is no copy.
    if (std::filesystem::is_symlink(importing_.in, ignored)) unlink(importing_.in.c_str());
    return result;
  }

 private:
  absl::Status About(const absl::Status& status) const {
    return status.ok() ? status : AboutFile(importing_.in, status);
  }

  absl::Status ReadSource() {
    KG_RETURN_IF_ERROR(OpenSource());
    const SecretBytes text = PemText(file_.Reveal()).value_or(SecretBytes());
    if (CountPemBlocks(text.Reveal()) > 1) {
      return About(absl::InvalidArgumentError(
          "it has several PEM blocks, which would all be erased; give the key a file of its own"));
    }
    foreign_ = ReadForeignKey(file_.Reveal());
    if (foreign_.has_value() && !CountsSignatures(foreign_->params)) {
      return About(absl::InvalidArgumentError("an SLH-DSA key has no state, and signs as it is"));
    }
    KG_ASSIGN_OR_RETURN(const std::vector<PublicKey> readings, ReadPublicKey());
    if (!foreign_.has_value()) foreign_ = ReadForeignKey(file_.Reveal(), readings);
    if (!foreign_.has_value()) return About(WhyUnreadable(file_.Reveal(), !readings.empty()));
    return About(SettlePublicKey(readings));
  }

  absl::Status OpenSource() {
    std::filesystem::path path = importing_.in;
    KG_ASSIGN_OR_RETURN(const bool is_there, Exists(path));
    if (!is_there) {
      KG_ASSIGN_OR_RETURN(const bool was_renamed, Exists(path.concat(kImportingSuffix)));
      if (!was_renamed) path = importing_.in;
    }
    KG_ASSIGN_OR_RETURN(source_, importing_.dry_run
                                     ? StateFile::OpenToRemove(path, importing_.on_wait)
                                     : StateFile::Open(path, importing_.on_wait));
    resumes_ = source_->path().native().ends_with(kImportingSuffix);
    KG_ASSIGN_OR_RETURN(file_, source_->Read(kMaxKeyFileSize));
    return absl::OkStatus();
  }

  // Empty if none is named, and none is needed or to be found.
  absl::StatusOr<std::vector<PublicKey>> ReadPublicKey() const {
    std::filesystem::path path = importing_.public_file.value_or(importing_.in);
    if (!importing_.public_file.has_value()) {
      if (path.extension() == kImportingSuffix) path.replace_extension();
      KG_ASSIGN_OR_RETURN(const bool is_there, Exists(path.replace_extension(kPublicSuffix)));
      if (!is_there || (foreign_.has_value() && foreign_->public_key.has_value())) {
        return std::vector<PublicKey>();
      }
    }
    KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kMaxKeyFileSize));
    absl::StatusOr<std::vector<PublicKey>> readings = DecodePublicKeyFile(file.Reveal(), "");
    return readings.ok() ? readings : AboutFile(path, readings.status());
  }

  absl::Status SettlePublicKey(const std::vector<PublicKey>& readings) {
    std::optional<PublicKey>& own = foreign_->public_key;
    if (readings.empty()) {
      if (own.has_value()) return absl::OkStatus();
      return WithCause(absl::InvalidArgumentError("it holds no root to check its seeds against"),
                       Cause::kNeedsPublicKey);
    }
    const auto found = std::ranges::find_if(readings, [&](const PublicKey& key) {
      if (own.has_value()) return key == *own;
      // An LMS key's seeds start with its I.
      return key.top == foreign_->params.top() && key.levels == foreign_->params.levels.size() &&
             AsText(foreign_->seeds.Reveal()).starts_with(AsText(key.public_seed));
    });
    if (found == readings.end())
      return absl::InvalidArgumentError("the public key is another key's");
    own = *found;
    return absl::OkStatus();
  }

  // `out` may exist only as an earlier run has left it, and may have signed since.
  absl::StatusOr<std::optional<StoredKey>> KeyOfEarlierRun() const {
    KG_ASSIGN_OR_RETURN(const bool exists, StateFile::IsThere(importing_.out));
    if (!exists) return std::nullopt;
    if (resumes_) {
      KG_ASSIGN_OR_RETURN(const SecretBytes file, StateFile::Peek(importing_.out, kMaxKeyFileSize));
      absl::StatusOr<StoredKey> found = DecodeKeyFile(file.Reveal());
      if (found.ok() && found->key.public_key == foreign_->public_key &&
          found->key.range.end == foreign_->end_index &&
          found->spent >= std::max(foreign_->next_index, importing_.index.value_or(0)) &&
          found->locked_seeds.has_value() == (importing_.protection.passphrase != nullptr)) {
        return *std::move(found);
      }
    }
    return AboutFile(importing_.out,
                     absl::AlreadyExistsError("it exists, and is never overwritten"));
  }

  // All that can be refused is refused before the trees are computed.
  absl::StatusOr<StoredKey> Compute(const Folder& folder) {
    KG_ASSIGN_OR_RETURN(const Profile profile,
                        FindProfile(importing_.profile.value_or(std::string(foreign_->profile))));
    KG_RETURN_IF_ERROR(profile.check(foreign_->params));
    KG_ASSIGN_OR_RETURN(const SignatureIndex index, ChooseIndex());
    if (!importing_.dry_run) {
      KG_RETURN_IF_ERROR(PrepareToFinish(foreign_->params, importing_.protection));
      KG_RETURN_IF_ERROR(CheckCanWriteIn(folder, importing_.out.filename()));
      KG_ASSIGN_OR_RETURN(owner_, OwnerOfNewKeys(foreign_->params, importing_.protection, folder));
    }
    absl::StatusOr<PrivateKey> key =
        ComputeForeignKey(engine_, *foreign_, index, importing_.backend, importing_.report);
    KG_RETURN_IF_ERROR(About(key.status()));
    key->profile = profile.name;
    const SignatureIndex spent = key->next_index;
    left_lower_trees_ = foreign_->has_random_trees || spent > index;
    return StoredKey{*std::move(key), spent, std::nullopt};
  }

  absl::StatusOr<SignatureIndex> ChooseIndex() {
    KG_ASSIGN_OR_RETURN(const std::optional<std::filesystem::path> account, OpenAccount());
    SignatureIndex least = foreign_->next_index;
    if (account.has_value()) {
      marks_.emplace(*account, foreign_->public_key.value(), AccountMarks::WholeKey());
      const absl::StatusOr<AccountMarks::Standing> standing = marks_->Read();
      KG_RETURN_IF_ERROR(About(standing.status()));
      least = std::max(least, standing->reached);
    }
    if (!importing_.index.has_value() && !foreign_->index_doubt.empty()) {
      return About(WithCause(absl::FailedPreconditionError(foreign_->index_doubt),
                             Cause::kNeedsIndex, least.ToDecimal()));
    }
    const SignatureIndex index = importing_.index.value_or(foreign_->next_index);
    KG_RETURN_IF_ERROR(About(CheckIsNotSpent(index, least)));
    return index;
  }

  absl::Status Store(const Folder& folder, StoredKey stored) {
    const std::string name = source_->path().filename();
    if (!resumes_) KG_RETURN_IF_ERROR(source_->Rename(absl::StrCat(name, kImportingSuffix)));
    absl::Status written = Write(folder, std::move(stored));
    // The tool gets its key back only if it is certain that there is no other.
    if (!written.ok() && !resumes_ && !Exists(importing_.out).value_or(true)) {
      source_->Rename(name).IgnoreError();
    }
    return written;
  }

  absl::Status Write(const Folder& folder, StoredKey stored) {
    // The other tool takes no lock.
    KG_ASSIGN_OR_RETURN(const SecretBytes now, source_->Read(kMaxKeyFileSize));
    if (now.size() != file_.size() ||
        CRYPTO_memcmp(now.Reveal().data(), file_.Reveal().data(), now.size()) != 0) {
      return About(absl::FailedPreconditionError(
          "it changed while its trees were computed; stop the tool that signs with it"));
    }
    const SignatureIndex spent = stored.spent;
    if (marks_.has_value()) {
      KG_RETURN_IF_ERROR(About(marks_->Write({spent}, [&](const AccountMarks::Standing& found) {
        return CheckIsNotSpent(spent, found.reached);
      })));
    }
    SecretBytes plain = EncodeKeyFile(stored);
    KG_ASSIGN_OR_RETURN(plain,
                        FinishKey(std::move(plain), std::move(stored), importing_.protection));
    return WriteNewFiles(folder, {NewKeyFile(importing_.out.filename(), plain.Reveal(), owner_)});
  }

  const Importing& importing_;
  Engine& engine_;
  std::optional<StateFile> source_;
  bool resumes_ = false;
  SecretBytes file_;
  std::optional<ForeignKey> foreign_;
  std::optional<AccountMarks> marks_;
  Owner owner_;
  bool left_lower_trees_ = false;
};

}  // namespace

absl::StatusOr<ImportedKey> ImportKey(const Importing& importing, Engine& engine) {
  return Import(importing, engine).Run();
}

}  // namespace keygrove
