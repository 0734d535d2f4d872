#include "signing/key_signer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/files/passphrase_file.h"
#include "base/status_macros.h"
#include "schemes/signing.h"

namespace keygrove {

absl::Status KeyAccess::CheckFits(const StoredKey& stored) const {
  if (open_mark == nullptr && !stored.key.mark_id.empty()) {
    return WithCause(absl::FailedPreconditionError("the key is bound to its high-water mark"),
                     Cause::kNeedsMark);
  }
  if (open_mark != nullptr && !CountsSignatures(stored.key.params)) {
    return HasNoState(stored.key.params, "high-water mark");
  }
  return CheckPassphraseFits(stored.locked_seeds.has_value(), passphrase != nullptr);
}

absl::StatusOr<std::unique_ptr<KeySigner>> KeySigner::Open(std::unique_ptr<KeyStore> store,
                                                           const KeyAccess& access,
                                                           const Computing& computing) {
  std::unique_ptr<KeySigner> signer(new KeySigner(std::move(store), computing));
  KG_RETURN_IF_ERROR(signer->Load(access));
  return signer;
}

absl::Status KeySigner::Load(const KeyAccess& access) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, store_->Read());
  if (absl::Status status = Unlock(file.Reveal(), access); !status.ok()) return AboutKey(status);
  usable_from_ = stored_.spent;
  if (access.open_mark == nullptr) return absl::OkStatus();
  // The store keeps the old binding until Bind has made the new mark.
  awaits_new_mark_ = bound() && access.mark_is_lost;
  const bool needs_its_own = bound() && !access.mark_is_lost;
  KG_ASSIGN_OR_RETURN(mark_store_, access.open_mark(stored_.key, needs_its_own));
  KG_ASSIGN_OR_RETURN(mark_, ReadMark(*mark_store_));
  if (!needs_its_own || mark_->id == stored_.key.mark_id) return absl::OkStatus();
  return NotItsMark(mark_store_->Place(), "another one");
}

absl::Status KeySigner::Unlock(ByteView file, const KeyAccess& access) {
  KG_ASSIGN_OR_RETURN(stored_, DecodeKeyFile(file));
  KG_RETURN_IF_ERROR(access.CheckFits(stored_));
  if (access.passphrase == nullptr) return absl::OkStatus();
  PrivateKey& key = stored_.key;
  KG_ASSIGN_OR_RETURN(SeedLock lock, access.passphrase->LockOf(*stored_.locked_seeds));
  KG_ASSIGN_OR_RETURN(key.seeds, lock.Unlock(*stored_.locked_seeds, PublicKeyOf(key)));
  if (StateOf(key.params).SeedsMoveOn()) seed_lock_ = std::move(lock);
  return CheckSeedsFit(key);
}

absl::Status KeySigner::CheckMaySign() const {
  KG_RETURN_IF_ERROR(failure_);
  if (awaits_new_mark_) {
    return AboutKey(absl::FailedPreconditionError("the key has not been given a new mark"));
  }
  if (mark_.has_value() && mark_->index > stored_.spent) {
    const absl::Status behind = absl::FailedPreconditionError(
        absl::StrCat("this is an older copy of the key: it is at index ", stored_.spent,
                     ", but another has reached ", mark_->index));
    return AboutKey(WithCause(behind, Cause::kBehindMark, mark_->index.ToDecimal()));
  }
  return remaining() == 0 ? AboutKey(NoSignaturesLeft(range())) : absl::OkStatus();
}

bool KeySigner::SeemsToHaveSigned(ByteView signature) const {
  const auto parsed = WireFor(params().top()).ParseSignature(public_key(), signature);
  return parsed.ok() && !stored_.key.exhausted() &&
         StateOf(params()).LooksLikeOwn(stored_.key, *parsed);
}

absl::Status KeySigner::CheckOptions(const SigningOptions& options) const {
  KG_RETURN_IF_ERROR(CheckOptionsFit(public_key(), options.message));
  if (options.threads < 0) return absl::InvalidArgumentError("the thread count is out of range");
  return StateOf(params()).CheckOptions(options);
}

absl::StatusOr<SignedMessage> KeySigner::Sign(const MessageSource& message,
                                              const SigningOptions& options) {
  KG_ASSIGN_OR_RETURN(std::vector<SignedMessage> results, SignAll({&message, 1}, options));
  return std::move(results.front());
}

absl::StatusOr<std::vector<SignedMessage>> KeySigner::SignAll(
    absl::Span<const MessageSource> messages, const SigningOptions& options) {
  KG_RETURN_IF_ERROR(CheckMaySign());
  KG_RETURN_IF_ERROR(CheckOptions(options));
  if (remaining() < messages.size()) return TooFewSignaturesLeft(remaining(), messages.size());
  std::vector<SignedMessage> results;
  while (results.size() < messages.size()) {
    KG_ASSIGN_OR_RETURN(std::vector<Bytes> some,
                        SignSome(messages.subspan(results.size()), options));
    // A key may have skipped indexes that a fault has made useless.
    SignatureIndex index = counts_signatures() ? usable_from_ - some.size() : usable_from_;
    for (Bytes& signature : some) {
      results.push_back({index, std::move(signature)});
      if (counts_signatures()) index = index + 1;
    }
  }
  return results;
}

absl::StatusOr<std::vector<Bytes>> KeySigner::SignSome(absl::Span<const MessageSource> messages,
                                                       const SigningOptions& options) {
  KG_RETURN_IF_ERROR(CatchUp(usable_from_));
  absl::StatusOr<std::vector<Bytes>> signatures =
      StateOf(params()).Sign(tools_, stored_.key, messages, options);
  if (!counts_signatures()) return signatures;
  if (absl::IsInternal(signatures.status())) return StopIfFailed(signatures.status());
  KG_RETURN_IF_ERROR(signatures.status());
  usable_from_ = stored_.key.next_index;
  state_is_stored_ = false;
  if (usable_from_ <= stored_.spent || Store(usable_from_).ok()) return signatures;
  // Their indexes may yet sign something else.
  for (Bytes& signature : *signatures) Wipe(signature.data(), signature.size());
  return failure_;
}

absl::Status KeySigner::Reserve(uint64_t count) {
  KG_RETURN_IF_ERROR(CheckMaySign());
  if (!counts_signatures()) return absl::OkStatus();
  KG_RETURN_IF_ERROR(CatchUp(usable_from_));
  const SignatureIndex end =
      std::min(usable_from_ + std::min(count, MaxReservation(params())), range().end);
  return end > stored_.spent ? Store(end) : absl::OkStatus();
}

absl::Status KeySigner::Advance(const SignatureIndex& index) {
  KG_RETURN_IF_ERROR(failure_);
  KG_RETURN_IF_ERROR(CheckCounts("index to advance"));
  if (index < usable_from_ || index > range().end) {
    return AboutKey(absl::InvalidArgumentError(
        absl::StrCat("a key moves only forward: this one is at index ", usable_from_,
                     " and ends at ", range().end, ", so it cannot go to ", index)));
  }
  KG_RETURN_IF_ERROR(CatchUp(index));
  usable_from_ = stored_.key.next_index;
  return Store(std::max(usable_from_, stored_.spent));
}

// The mark goes first: a crash in between then leaves the key as it was.
absl::Status KeySigner::Bind() {
  KG_RETURN_IF_ERROR(failure_);
  KG_RETURN_IF_ERROR(CheckCounts("high-water mark"));
  if (!mark_.has_value()) {
    return WithCause(absl::InvalidArgumentError("binding a key needs a mark"), Cause::kNeedsMark);
  }
  KG_RETURN_IF_ERROR(StopIfFailed(BindMark(*mark_store_, *mark_, stored_.spent)));
  stored_.key.mark_id = mark_->id;
  awaits_new_mark_ = false;
  return Store(stored_.spent);
}

absl::Status KeySigner::CheckCounts(std::string_view what) const {
  return counts_signatures() ? absl::OkStatus() : AboutKey(HasNoState(params(), what));
}

absl::Status KeySigner::CatchUp(const SignatureIndex& index) {
  if (stored_.key.next_index == index) return absl::OkStatus();
  state_is_stored_ = false;
  return StopIfFailed(StateOf(params()).MoveForward(tools_, stored_.key, index));
}

// The key goes first: a crash in between then leaves it ahead of its mark, which does no harm.
absl::Status KeySigner::Store(const SignatureIndex& spent) {
  stored_.spent = spent;
  if (seed_lock_.has_value()) {
    absl::StatusOr<LockedSeeds> locked =
        seed_lock_->Lock(stored_.key.seeds, PublicKeyOf(stored_.key));
    KG_RETURN_IF_ERROR(StopIfFailed(locked.status()));
    stored_.locked_seeds = *std::move(locked);
  }
  KG_RETURN_IF_ERROR(StopIfFailed(store_->Replace(EncodeKeyFile(stored_).Reveal())));
  state_is_stored_ = true;
  if (!mark_.has_value()) return absl::OkStatus();
  return StopIfFailed(RaiseMark(*mark_store_, *mark_, spent));
}

absl::Status KeySigner::AboutKey(const absl::Status& status) const {
  return Reworded(status, absl::StrCat(store_->Name(), ": ", status.message()));
}

absl::Status KeySigner::StopIfFailed(absl::Status status) {
  failure_.Update(status);
  return status;
}

}  // namespace keygrove
