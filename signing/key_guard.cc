#include "signing/key_guard.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/environment.h"
#include "base/status_macros.h"
#include "keys/marks/account.h"
#include "keys/marks/file_mark.h"
#include "keys/marks/signed_roots.h"
#include "schemes/signing.h"

namespace keygrove {
namespace {

using OwnerKind = Owner::Kind;

absl::Status IsBehind(const SignatureIndex& spent, const SignatureIndex& reached) {
  return WithCause(absl::FailedPreconditionError(
                       absl::StrCat("this is an older copy of the key: it is at index ", spent,
                                    ", but another has reached ", reached)),
                   Cause::kBehindMark, reached.ToDecimal());
}

// The error has Cause::kKeyIsCopy if the key is not this store's, and no cause if that is unknown.
absl::Status CheckOwner(const Owner& owner, std::string_view stamp, const std::string& name,
                        const std::optional<std::filesystem::path>& account) {
  if (owner.kind == OwnerKind::kLeaving || owner.kind == OwnerKind::kArriving) {
    return WithCause(absl::FailedPreconditionError(
                         "a move of this key was interrupted, and the same move will finish it"),
                     Cause::kKeyIsCopy, name);
  }
  if (owner.kind != OwnerKind::kAccount) {
    return FitsStamp(owner, stamp) ? absl::OkStatus() : KeyIsCopy(name);
  }
  if (!account.has_value()) return KeyIsCopy(name);
  KG_ASSIGN_OR_RETURN(const std::string id, IdOfAccount(*account));
  return id == owner.id ? absl::OkStatus() : KeyIsCopy(name);
}

}  // namespace

absl::Status Guarding::CheckFits(const PrivateKey& key) const {
  if (open_mark != nullptr) {
    return CountsSignatures(key.params) ? absl::OkStatus()
                                        : HasNoState(key.params, "high-water mark");
  }
  if (key.mark_id.empty()) return absl::OkStatus();
  const std::optional<std::filesystem::path> account = AccountFolder();
  if (uses_account && account.has_value()) {
    const absl::StatusOr<bool> is_there = StateFile::IsThere(MarkPathOf(*account, key));
    // A home that may not be read is no place for the mark either.
    if (!absl::IsInvalidArgument(is_there.status())) KG_RETURN_IF_ERROR(is_there.status());
    if (is_there.value_or(false)) return absl::OkStatus();
  }
  return WithCause(absl::FailedPreconditionError("the key is bound to its high-water mark"),
                   Cause::kNeedsMark);
}

absl::StatusOr<KeyGuard> KeyGuard::Open(std::string name, std::string_view stamp,
                                        const PrivateKey& key, const Owner& owner,
                                        const Guarding& guarding) {
  KeyGuard guard;
  guard.name_ = std::move(name);
  guard.has_stamps_ = !stamp.empty();
  std::optional<std::filesystem::path> account;
  if (guarding.uses_account) {
    KG_ASSIGN_OR_RETURN(account, OpenAccount());
  }
  guard.standing_ = {key.range.first};
  if (account.has_value()) {
    guard.account_marks_.emplace(*account, key.public_key, key.range);
    KG_ASSIGN_OR_RETURN(guard.standing_, guard.account_marks_->Read());
  }
  guard.may_have_been_away_ = owner.kind == OwnerKind::kMoved;
  guard.ownership_ = CheckOwner(owner, stamp, guard.name_, account);
  guard.ownership_.Update(guard.CheckIsHere(guard.standing_));
  if (!guarding.adopts || !HasCause(guard.ownership_, Cause::kKeyIsCopy)) {
    KG_RETURN_IF_ERROR(guard.ownership_);
  }
  guard.may_have_been_away_ = guard.may_have_been_away_ || guarding.adopts;
  KG_RETURN_IF_ERROR(guard.OpenMark(key, guarding, account));
  return guard;
}

absl::Status KeyGuard::OpenMark(const PrivateKey& key, const Guarding& guarding,
                                const std::optional<std::filesystem::path>& account) {
  const bool is_bound = !key.mark_id.empty();
  if (guarding.open_mark == nullptr && !is_bound && has_stamps_) return absl::OkStatus();
  // The store keeps the old binding until Bind has made the new mark.
  awaits_new_mark_ = is_bound && guarding.mark_is_lost;
  MarkNeed need = is_bound ? MarkNeed::kExisting : MarkNeed::kAny;
  if (guarding.mark_is_lost) need = MarkNeed::kEvenCopy;
  if (guarding.open_mark == nullptr && !account.has_value()) return NoGuard();
  KG_ASSIGN_OR_RETURN(mark_store_, guarding.open_mark != nullptr
                                       ? guarding.open_mark(key, need)
                                       : OpenFileMark(*account, key, need, guarding.on_wait));
  KG_ASSIGN_OR_RETURN(mark_, ReadMark(*mark_store_));
  if (need != MarkNeed::kExisting || mark_->id == key.mark_id) return absl::OkStatus();
  return NotItsMark(mark_store_->Place(), "another one");
}

absl::Status KeyGuard::CheckIsHere(const AccountMarks::Standing& standing) const {
  if (!standing.is_away || may_have_been_away_) return absl::OkStatus();
  return WithCause(absl::FailedPreconditionError(
                       "this is a copy of a key that this account has moved or given away"),
                   Cause::kKeyIsCopy, name_);
}

SignatureIndex KeyGuard::reached() const {
  return mark_.has_value() ? std::max(mark_->index, standing_.reached) : standing_.reached;
}

absl::Status KeyGuard::CheckMaySign(const SignatureIndex& spent) const {
  KG_RETURN_IF_ERROR(ownership_);
  if (awaits_new_mark_) {
    return absl::FailedPreconditionError("the key has not been given a new mark");
  }
  return CheckIsNotBehind(spent);
}

absl::Status KeyGuard::CheckIsNotBehind(const SignatureIndex& spent) const {
  return reached() > spent ? IsBehind(spent, reached()) : absl::OkStatus();
}

absl::Status KeyGuard::CheckRoots(const PrivateKey& key) const {
  if (mark_.has_value()) KG_RETURN_IF_ERROR(CheckSignedRoots(key, mark_->signed_roots));
  return CheckSignedRoots(key, standing_.signed_roots);
}

// The key goes first: a crash in between then leaves it ahead of its marks, which does no harm.
absl::Status KeyGuard::Store(KeyStore& store, StoredKey& stored,
                             std::optional<SignatureIndex> signs_from) {
  PrivateKey& key = stored.key;
  KG_RETURN_IF_ERROR(CheckRoots(key));
  if (!has_stamps_ && key.mark_id.empty()) KG_RETURN_IF_ERROR(Bind(key, key.range.first));
  const SecretBytes plain = EncodeKeyFile(stored);
  KG_RETURN_IF_ERROR(store.Replace(
      OwnedBy({key.mark_id.empty() ? OwnerKind::kFile : OwnerKind::kAnyone}, plain.Reveal()),
      StateOf(key.params).SeedsMoveOn() ? OldVersion::kErased : OldVersion::kFreed));
  ownership_ = absl::OkStatus();
  const AccountMarks::Standing next = {stored.spent, /*is_away=*/false, SignedRootsOf(key)};
  if (mark_.has_value()) {
    KG_RETURN_IF_ERROR(RaiseMark(*mark_store_, *mark_, next.reached, next.signed_roots));
  }
  if (account_marks_.has_value()) {
    KG_RETURN_IF_ERROR(account_marks_->Write(next, [&](const AccountMarks::Standing& found) {
      if (found.reached > signs_from.value_or(found.reached)) {
        return IsBehind(*signs_from, found.reached);
      }
      return CheckIsHere(found);
    }));
  }
  if (next.reached >= standing_.reached) standing_ = next;
  return absl::OkStatus();
}

// The mark goes first: a crash in between then leaves the key as it was.
absl::Status KeyGuard::Bind(PrivateKey& key, const SignatureIndex& spent) {
  if (!mark_.has_value()) {
    return WithCause(absl::InvalidArgumentError("binding a key needs a mark"), Cause::kNeedsMark);
  }
  KG_RETURN_IF_ERROR(BindMark(*mark_store_, *mark_, spent));
  key.mark_id = mark_->id;
  awaits_new_mark_ = false;
  return absl::OkStatus();
}

absl::Status KeyGuard::Close(const SignatureIndex& spent, const std::string& move) {
  if (account_marks_.has_value()) {
    KG_RETURN_IF_ERROR(account_marks_->Write({spent, /*is_away=*/true, standing_.signed_roots},
                                             [&](const AccountMarks::Standing& found) {
                                               return found.reached > spent
                                                          ? IsBehind(spent, found.reached)
                                                          : absl::OkStatus();
                                             }));
  }
  return mark_.has_value() ? RenameMark(*mark_store_, *mark_, spent, move) : absl::OkStatus();
}

}  // namespace keygrove
