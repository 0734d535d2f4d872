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
  KG_RETURN_IF_ERROR(guarding.CheckFits(stored.key));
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
  if (!counts_signatures()) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(const std::string stamp, store_->Stamp());
  const absl::StatusOr<Owner> owner = OwnerOf(file.Reveal());
  absl::StatusOr<KeyGuard> guard =
      owner.ok() ? KeyGuard::Open(store_->Name(), stamp, stored_.key, *owner, access.guarding)
                 : owner.status();
  if (!guard.ok()) return AboutKey(guard.status());
  guard_ = *std::move(guard);
  return absl::OkStatus();
}

SignatureIndex KeySigner::reached() const {
  return guard_.has_value() ? std::max(usable_from_, guard_->reached()) : usable_from_;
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
  if (guard_.has_value()) KG_RETURN_IF_ERROR(AboutKey(guard_->CheckMaySign(stored_.spent)));
  return remaining() == 0 ? AboutKey(NoSignaturesLeft(range())) : absl::OkStatus();
}

absl::StatusOr<bool> KeySigner::SeemsToHaveSigned(ByteView signature) {
  const auto parsed = WireFor(params().top()).ParseSignature(public_key(), signature);
  return parsed.ok() && !stored_.key.exhausted() &&
         StateOf(params()).LooksLikeOwn(stored_.key, *parsed);
}

absl::Status KeySigner::CheckOptions(const SigningOptions& options) const {
  KG_RETURN_IF_ERROR(CheckOptionsFit(public_key(), options.message));
  if (options.threads < 0) return absl::InvalidArgumentError("the thread count is out of range");
  if (!options.request_id.empty()) {
    return absl::InvalidArgumentError("only a key that a server holds keeps request ids");
  }
  return StateOf(params()).CheckOptions(options);
}

absl::Status KeySigner::CheckHasRoom(size_t messages) {
  KG_RETURN_IF_ERROR(CheckMaySign());
  return remaining() < messages ? TooFewSignaturesLeft(remaining(), messages) : absl::OkStatus();
}

absl::StatusOr<std::vector<SignedMessage>> KeySigner::SignMessages(
    absl::Span<const MessageSource> messages, const SigningOptions& options,
    const Purpose& purpose) {
  KG_RETURN_IF_ERROR(CheckHasRoom(messages.size()));
  KG_RETURN_IF_ERROR(CheckOptions(options));
  KG_ASSIGN_OR_RETURN(const Profile verifier, purpose.VerifierOf(params(), profile()));
  if (verifier.check_options != nullptr && !purpose.any_message) {
    const absl::Status suits = verifier.check_options(options.message);
    if (!suits.ok()) return WithCause(suits, Cause::kNotItsMessage);
  }
  std::vector<MessageSource> admitted;
  for (const MessageSource& message : messages) {
    KG_ASSIGN_OR_RETURN(admitted.emplace_back(), AdmitMessage(verifier, message));
  }
  std::vector<SignedMessage> results;
  while (results.size() < messages.size()) {
    KG_ASSIGN_OR_RETURN(std::vector<Bytes> some,
                        SignSome(absl::MakeSpan(admitted).subspan(results.size()), options));
    // A key may have skipped indexes that a fault has made useless.
    SignatureIndex index = counts_signatures() ? usable_from_ - some.size() : usable_from_;
    for (Bytes& signature : some) {
      if (verifier.bare) signature = ToBytes(verifier.Form(signature));
      results.push_back({index, std::move(signature), range()});
      if (counts_signatures()) index = index + 1;
    }
  }
  return results;
}

absl::StatusOr<std::vector<Bytes>> KeySigner::SignSome(absl::Span<const MessageSource> messages,
                                                       const SigningOptions& options) {
  KG_RETURN_IF_ERROR(CatchUp(usable_from_));
  if (guard_.has_value()) {
    KG_RETURN_IF_ERROR(StopIfFailed(AboutKey(guard_->CheckRoots(stored_.key))));
  }
  absl::StatusOr<std::vector<Bytes>> signatures =
      StateOf(params()).Sign(tools_, stored_.key, messages, options);
  if (!counts_signatures()) return signatures;
  if (absl::IsInternal(signatures.status())) return StopIfFailed(signatures.status());
  KG_RETURN_IF_ERROR(signatures.status());
  usable_from_ = stored_.key.next_index;
  state_is_stored_ = false;
  if (usable_from_ <= stored_.spent || Store(usable_from_, /*signs=*/true).ok()) return signatures;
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
  return end > stored_.spent ? Store(end, /*signs=*/true) : absl::OkStatus();
}

absl::Status KeySigner::ReturnReserved() {
  if (!failure_.ok() || stored_.spent <= usable_from_ || guard_->has_marks()) return Flush();
  return Store(usable_from_);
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

absl::Status KeySigner::Bind() {
  KG_RETURN_IF_ERROR(failure_);
  KG_RETURN_IF_ERROR(CheckCounts("high-water mark"));
  const absl::Status bound = guard_->Bind(stored_.key, stored_.spent);
  KG_RETURN_IF_ERROR(mark().has_value() ? StopIfFailed(bound) : bound);
  return Store(stored_.spent);
}

absl::Status KeySigner::Adopt(const std::optional<SignatureIndex>& index) {
  KG_RETURN_IF_ERROR(CheckCounts("original"));
  const SignatureIndex least = reached();
  const auto refusal = [&](std::string_view cause) {
    return AboutKey(
        WithCause(absl::FailedPreconditionError(cause), Cause::kNeedsIndex, least.ToDecimal()));
  };
  if (index.value_or(least) < least) {
    return refusal(absl::StrCat("the key is known to have reached index ", least));
  }
  const bool is_in_doubt = guard_->is_copy() || least > usable_from_;
  if (!index.has_value() && is_in_doubt && least > range().first) {
    return refusal("the key has signed, and only you can know how far its other copies have got");
  }
  return Advance(index.value_or(least));
}

absl::Status KeySigner::CheckCounts(std::string_view what) const {
  return counts_signatures() ? absl::OkStatus() : AboutKey(HasNoState(params(), what));
}

absl::Status KeySigner::CatchUp(const SignatureIndex& index) {
  if (stored_.key.next_index == index) return absl::OkStatus();
  state_is_stored_ = false;
  return StopIfFailed(StateOf(params()).MoveForward(tools_, stored_.key, index));
}

absl::Status KeySigner::Store(const SignatureIndex& spent, bool signs) {
  const auto signs_from = signs ? std::optional(stored_.spent) : std::nullopt;
  stored_.spent = spent;
  if (seed_lock_.has_value()) {
    absl::StatusOr<LockedSeeds> locked =
        seed_lock_->Lock(stored_.key.seeds, PublicKeyOf(stored_.key));
    KG_RETURN_IF_ERROR(StopIfFailed(locked.status()));
    stored_.locked_seeds = *std::move(locked);
  }
  KG_RETURN_IF_ERROR(StopIfFailed(guard_->Store(*store_, stored_, signs_from)));
  state_is_stored_ = true;
  return absl::OkStatus();
}

absl::Status KeySigner::AboutKey(const absl::Status& status) const {
  if (status.ok()) return status;
  return Reworded(status, absl::StrCat(store_->Name(), ": ", status.message()));
}

absl::Status KeySigner::StopIfFailed(absl::Status status) {
  failure_.Update(status);
  return status;
}

}  // namespace keygrove
