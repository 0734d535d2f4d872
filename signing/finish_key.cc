#include "signing/finish_key.h"

#include "absl/strings/str_cat.h"
#include "base/files/staged_file.h"
#include "base/status_macros.h"
#include "keys/marks/account.h"
#include "keys/marks/account_marks.h"
#include "keys/marks/file_mark.h"
#include "schemes/signing.h"

namespace keygrove {

absl::Status CheckCanHaveMark(const ParameterSet& params) {
  return CountsSignatures(params) ? absl::OkStatus() : HasNoState(params, "high-water mark");
}

absl::Status PrepareToFinish(const ParameterSet& params, const Protection& protection) {
  if (!protection.state_folder.has_value()) return absl::OkStatus();
  KG_RETURN_IF_ERROR(CheckCanHaveMark(params));
  if (protection.portable) {
    return absl::InvalidArgumentError(
        "a portable key signs on another machine, so it cannot be bound to a mark here");
  }
  KG_ASSIGN_OR_RETURN(const Folder marks, Folder::Create(*protection.state_folder));
  return CheckCanWriteIn(marks, "mark");
}

absl::StatusOr<Owner> OwnerOfNewKeys(const ParameterSet& params, const Protection& protection,
                                     const Folder& folder) {
  if (!CountsSignatures(params) || protection.portable || protection.state_folder.has_value()) {
    return Owner();
  }
  KG_ASSIGN_OR_RETURN(const std::string stamp, StampOf(folder.fd(), folder.path()));
  if (!stamp.empty()) return Owner{Owner::Kind::kFile};
  // A mark for each key would triple the syncs of a large request, so that waits until one signs.
  KG_ASSIGN_OR_RETURN(const std::optional<std::filesystem::path> account, OpenAccount());
  if (!account.has_value()) return AboutFile(folder.path(), NoGuard());
  KG_ASSIGN_OR_RETURN(std::string id, IdOfAccount(*account));
  return Owner{Owner::Kind::kAccount, std::move(id)};
}

absl::StatusOr<SecretBytes> FinishKey(SecretBytes file, StoredKey stored,
                                      const Protection& protection) {
  if (protection.passphrase == nullptr && !protection.state_folder.has_value()) return file;
  PrivateKey& key = stored.key;
  if (protection.passphrase != nullptr) {
    if (stored.locked_seeds.has_value()) {
      return absl::InvalidArgumentError("the key already has a passphrase");
    }
    KG_ASSIGN_OR_RETURN(stored.locked_seeds,
                        protection.passphrase->Lock(key.seeds, PublicKeyOf(key)));
  }
  if (protection.state_folder.has_value()) {
    KG_ASSIGN_OR_RETURN(const std::unique_ptr<MarkStore> store,
                        OpenFileMark(*protection.state_folder, key, MarkNeed::kAny, nullptr));
    KG_ASSIGN_OR_RETURN(Mark mark, ReadMark(*store));
    KG_RETURN_IF_ERROR(BindMark(*store, mark, stored.spent));
    key.mark_id = mark.id;
  }
  return EncodeKeyFile(stored);
}

std::optional<Departure> Departure::OfForeignKey(ByteView public_key) {
  std::vector<PublicKey> readings = ParsePublicKey(public_key);
  if (readings.empty()) return std::nullopt;
  return Departure(std::move(readings.front()), AccountMarks::WholeKey());
}

absl::Status Departure::Check() const { return Run(/*records=*/false); }

absl::Status Departure::Record() const { return Run(/*records=*/true); }

absl::Status Departure::Run(bool records) const {
  KG_ASSIGN_OR_RETURN(const std::optional<std::filesystem::path> account, OpenAccount());
  if (!account.has_value()) return absl::OkStatus();
  const AccountMarks marks(*account, key_, range_);
  const auto check = [&](const AccountMarks::Standing& found) {
    if (!found.is_away && found.reached == range_.first) return absl::OkStatus();
    return absl::FailedPreconditionError(absl::StrCat(
        "this account has had the same key before, and a second copy could repeat an index; if the "
        "first never signed and is destroyed, remove ",
        Shown(marks.path())));
  };
  if (records) return marks.Write({range_.first, /*is_away=*/true}, check);
  KG_ASSIGN_OR_RETURN(const AccountMarks::Standing found, marks.Read());
  return check(found);
}

}  // namespace keygrove
