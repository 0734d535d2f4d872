#include "service/held/held_key.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "schemes/signing.h"
#include "service/audit/search.h"

namespace keygrove {

using KeyStage = KeyEntry::Stage;

HeldKey::HeldKey(const Strongroom& room, KeyEntry entry) : room_(room), entry_(std::move(entry)) {
  standing_.next_index = entry_.range.end;
  if (entry_.stage != KeyStage::kDestroyed) Open().IgnoreError();  // `standing_` has the error.
  Close();
}

HeldKey::~HeldKey() { Close(); }

absl::Status HeldKey::About(absl::StatusCode code, std::string_view what) const {
  return {code, absl::StrCat("the key \"", entry_.name, "\" ", what)};
}

absl::Status HeldKey::Open() {
  const uint64_t locks = room_.shelf.generation();
  if (std::exchange(locks_tried_, locks) != locks) Close();
  if (signer_ != nullptr) return absl::OkStatus();
  absl::StatusOr<std::unique_ptr<KeySigner>> signer = room_.shelf.OpenSigner(entry_.name);
  if (signer.ok() && (EncodePublicKey((*signer)->public_key()) != entry_.public_key ||
                      (*signer)->range() != entry_.range)) {
    signer = absl::InternalError("its file holds another key");
  }
  absl::Status status = signer.status();
  if (status.ok()) {
    signer_ = *std::move(signer);
    signed_while_open_ = reserved_ = 0;
    status = NoteStanding();
  }
  if (status.ok()) return status;
  signer_.reset();
  const std::scoped_lock lock(facts_mutex_);
  return standing_.fault = About(absl::StatusCode::kUnavailable,
                                 absl::StrCat("cannot be opened: ", status.message()));
}

absl::Status HeldKey::NoteStanding() {
  std::unique_lock lock(facts_mutex_);
  standing_.fault = absl::OkStatus();
  standing_.is_copy = absl::IsFailedPrecondition(signer_->CheckMaySign());
  standing_.next_index = signer_->next_index();
  standing_.reached = signer_->reached();
  if (!IsRestored()) standing_.log_reached.reset();
  if (!IsRestored() || standing_.log_reached.has_value()) return absl::OkStatus();
  lock.unlock();
  KG_ASSIGN_OR_RETURN(const SignatureIndex found, FindInLog());
  lock.lock();
  standing_.log_reached = found;
  return absl::OkStatus();
}

absl::StatusOr<SignatureIndex> HeldKey::FindInLog() const {
  SignatureIndex reached = entry_.range.first;
  const auto take = [&](std::string_view /*line*/, TextFields& fields) -> absl::Status {
    KG_ASSIGN_OR_RETURN(const SignatureIndex index, SignatureIndex::FromDecimal(fields["index"]));
    if (index < entry_.range.end) reached = std::max(reached, index + 1);
    return absl::OkStatus();
  };
  KG_RETURN_IF_ERROR(SearchAudit(
      room_.audit_folder,
      {{{"fingerprint"}, Fingerprint(entry_.public_key)}, {{"event"}, "signed"}}, take));
  return reached;
}

// If that fails, the reserved indexes stay spent.
void HeldKey::Close() {
  if (signer_ != nullptr) signer_->ReturnReserved().IgnoreError();
  signer_.reset();
}

void HeldKey::Rest() {
  const std::unique_lock turn(turn_, std::try_to_lock);
  if (!turn.owns_lock() || std::exchange(has_signed_lately_, false)) return;
  const bool is_due = !standing_.fault.ok() || locks_tried_ != room_.shelf.generation();
  if (is_due && entry_.stage != KeyStage::kDestroyed) Open().IgnoreError();
  Close();
}

bool HeldKey::IsRestored() const {
  return standing_.is_copy || entry_.callers_reached > standing_.next_index;
}

absl::Status HeldKey::StageRefusal() const {
  using enum absl::StatusCode;
  switch (entry_.stage) {
    case KeyStage::kInUse:
      return absl::OkStatus();
    case KeyStage::kArriving:
      return About(kNotFound, "has not arrived: its move to this server is unfinished");
    case KeyStage::kDestroyed:
      return About(kNotFound, "was destroyed");
    default:
      return About(kPermissionDenied, "is disabled");
  }
}

absl::Status HeldKey::Refusal() const {
  KG_RETURN_IF_ERROR(StageRefusal());
  KG_RETURN_IF_ERROR(standing_.fault);
  if (IsRestored()) {
    const auto known = [&](std::string_view who, const SignatureIndex& index) {
      return index > entry_.range.first ? absl::StrCat(who, " that it had reached index ", index)
                                        : absl::StrCat(who, " of nothing later");
    };
    return About(absl::StatusCode::kFailedPrecondition,
                 absl::StrCat("was copied or restored, and waits for a keeper to move it on: it is "
                              "at index ",
                              standing_.next_index,
                              known(", the audit log knows", standing_.log_reached.value_or(0)),
                              known(", and its callers have told", entry_.callers_reached)));
  }
  return standing_.next_index == entry_.range.end ? NoSignaturesLeft(entry_.range)
                                                  : absl::OkStatus();
}

KeyEntry HeldKey::entry() const {
  const std::scoped_lock lock(facts_mutex_);
  return entry_;
}

absl::Status HeldKey::CheckIsInUse() const {
  const std::scoped_lock lock(facts_mutex_);
  return StageRefusal();
}

v1::HeldKey HeldKey::Describe() const {
  const std::scoped_lock lock(facts_mutex_);
  const absl::Status refusal = Refusal();
  v1::HeldKey key;
  key.set_state([&] {
    if (entry_.stage == KeyStage::kArriving) return v1::HeldKey::STATE_ARRIVING;
    if (entry_.stage == KeyStage::kDestroyed) return v1::HeldKey::STATE_DESTROYED;
    if (entry_.stage != KeyStage::kInUse) return v1::HeldKey::STATE_DISABLED;
    if (!standing_.fault.ok()) return v1::HeldKey::STATE_UNUSABLE;
    if (IsRestored()) return v1::HeldKey::STATE_RESTORED;
    return refusal.ok() ? v1::HeldKey::STATE_ACTIVE : v1::HeldKey::STATE_EXHAUSTED;
  }());
  key.set_reason(refusal.message());
  key.set_name(entry_.name);
  key.set_params(entry_.params);
  key.set_public_key(AsText(entry_.public_key));
  key.set_profile(entry_.profile);
  key.set_first_index(entry_.range.first.ToDecimal());
  key.set_end_index(entry_.range.end.ToDecimal());
  key.set_next_index(standing_.next_index.ToDecimal());
  const SignatureIndex log_reached = standing_.log_reached.value_or(0);
  const SignatureIndex reached =
      std::max({standing_.next_index, standing_.reached, log_reached, entry_.callers_reached});
  const bool has_none = entry_.stage == KeyStage::kDestroyed || reached > entry_.range.end;
  key.set_remaining(has_none ? "0" : (entry_.range.end - reached).ToDecimal());
  if (IsRestored()) {
    key.set_log_reached(log_reached.ToDecimal());
    key.set_callers_reached(entry_.callers_reached.ToDecimal());
  }
  return key;
}

absl::Status HeldKey::Store(KeyEntry entry) {
  KG_RETURN_IF_ERROR(room_.logbook->Put(entry));
  const std::scoped_lock lock(facts_mutex_);
  entry_ = std::move(entry);
  return absl::OkStatus();
}

absl::Status HeldKey::Amend(absl::FunctionRef<void(KeyEntry&)> change) {
  const std::scoped_lock turn(turn_);
  KeyEntry entry = entry_;
  change(entry);
  return Store(std::move(entry));
}

absl::Status HeldKey::Hear(const SignatureIndex& reached) {
  const std::scoped_lock turn(turn_);
  if (reached <= entry_.range.first || reached > entry_.range.end) return absl::OkStatus();
  KG_RETURN_IF_ERROR(Open());
  if (!signer_->counts_signatures() ||
      reached <= std::max(standing_.next_index, entry_.callers_reached)) {
    return absl::OkStatus();
  }
  {
    // It holds even if the disk fails.
    const std::scoped_lock lock(facts_mutex_);
    entry_.callers_reached = reached;
  }
  Close();
  KG_RETURN_IF_ERROR(Store(entry_));
  return Open();
}

// Each store takes two syncs. A crash gives up what is reserved, so that is a small share both of
// what the key has just signed and of what it has left.
absl::Status HeldKey::ReserveIfBusy() {
  constexpr uint64_t kMost = 128;
  if (reserved_ > 0) return absl::OkStatus();
  const SignatureIndex share = std::min(signer_->remaining() >> 4, SignatureIndex(kMost));
  reserved_ = std::min(signed_while_open_ / 4, share.Low64());
  return reserved_ > 1 ? signer_->Reserve(reserved_) : absl::OkStatus();
}

absl::StatusOr<SignedMessage> HeldKey::Sign(const MessageSource& message,
                                            const SigningOptions& options, const Purpose& purpose) {
  std::unique_lock turn(turn_);
  KG_RETURN_IF_ERROR(StageRefusal());
  KG_RETURN_IF_ERROR(Open());
  KG_RETURN_IF_ERROR(Refusal());
  has_signed_lately_ = true;
  const std::shared_ptr<KeySigner> signer = signer_;
  if (!signer->counts_signatures()) {
    turn.unlock();
    return signer->Sign(message, options, purpose);
  }
  // An exception may leave the state half changed.
  absl::Cleanup abandon = [&] {
    signer->Abandon();
    signer_.reset();
  };
  const absl::Status reserving = ReserveIfBusy();
  absl::StatusOr<SignedMessage> result =
      reserving.ok() ? signer->Sign(message, options, purpose) : reserving;
  const absl::Status fitness = signer->CheckMaySign();
  if (!result.ok() && !fitness.ok() && !absl::IsOutOfRange(fitness)) {
    return About(absl::StatusCode::kUnavailable,
                 absl::StrCat("could not sign: ", result.status().message()));
  }
  std::move(abandon).Cancel();
  if (result.ok()) {
    ++signed_while_open_;
    reserved_ -= std::min<uint64_t>(reserved_, 1);
  }
  KG_RETURN_IF_ERROR(NoteStanding());
  return result;
}

absl::StatusOr<bool> HeldKey::SeemsToHaveSigned(ByteView signature) {
  const std::scoped_lock turn(turn_);
  if (entry_.stage == KeyStage::kDestroyed) return false;
  KG_RETURN_IF_ERROR(Open());
  return signer_->SeemsToHaveSigned(signature);
}

absl::Status HeldKey::SetDisabled(bool disabled, Recorder record) {
  const std::scoped_lock turn(turn_);
  if (entry_.stage != KeyStage::kDisabled) KG_RETURN_IF_ERROR(StageRefusal());
  KG_RETURN_IF_ERROR(record());
  KeyEntry entry = entry_;
  entry.stage = disabled ? KeyStage::kDisabled : KeyStage::kInUse;
  return Store(std::move(entry));
}

absl::Status HeldKey::Adopt(const SignatureIndex& index, bool distrusts_callers, Recorder record) {
  const std::scoped_lock turn(turn_);
  if (entry_.stage != KeyStage::kDisabled) KG_RETURN_IF_ERROR(StageRefusal());
  KG_RETURN_IF_ERROR(Open());
  if (!IsRestored()) {
    return About(absl::StatusCode::kFailedPrecondition, "was not restored, and needs no adopting");
  }
  KeyEntry entry = entry_;
  if (distrusts_callers) entry.callers_reached = 0;
  const SignatureIndex least =
      std::max({standing_.reached, standing_.log_reached.value_or(0), entry.callers_reached});
  if (index < least || index > entry.range.end) {
    return About(absl::StatusCode::kInvalidArgument,
                 absl::StrCat("is known to have reached index ", least, ", and ends at ",
                              entry.range.end, ", so it cannot go to ", index));
  }
  KG_RETURN_IF_ERROR(record());
  const absl::Status adopted = signer_->Adopt(index);
  signer_.reset();
  KG_RETURN_IF_ERROR(adopted);
  KG_RETURN_IF_ERROR(Store(std::move(entry)));
  return Open();
}

absl::Status HeldKey::Arrive(const std::string& move, Recorder record) {
  const std::scoped_lock turn(turn_);
  if (move != entry_.move) {
    return About(absl::StatusCode::kFailedPrecondition, "is not the target of this move");
  }
  if (entry_.stage != KeyStage::kDestroyed) KG_RETURN_IF_ERROR(Open());
  KG_RETURN_IF_ERROR(record());
  if (entry_.stage != KeyStage::kArriving) return absl::OkStatus();
  KeyEntry entry = entry_;
  entry.stage = KeyStage::kInUse;
  return Store(std::move(entry));
}

absl::Status HeldKey::Destroy(Recorder record) {
  const std::scoped_lock turn(turn_);
  if (entry_.stage == KeyStage::kInUse) {
    return About(absl::StatusCode::kFailedPrecondition, "is in use; disable it first");
  }
  KG_RETURN_IF_ERROR(record());
  Close();
  KeyEntry entry = entry_;
  // It has never signed here, so it leaves no trace, and its source can still be adopted.
  const bool never_arrived = entry.stage == KeyStage::kArriving;
  entry.stage = KeyStage::kDestroyed;
  entry.spares = entry.spares_for = entry.move = "";
  if (never_arrived) {
    KG_RETURN_IF_ERROR(room_.shelf.Erase(entry.name));
    KG_RETURN_IF_ERROR(room_.logbook->Forget(entry.name));
    const std::scoped_lock lock(facts_mutex_);
    entry_ = std::move(entry);
    return absl::OkStatus();
  }
  KG_RETURN_IF_ERROR(Store(std::move(entry)));
  return room_.shelf.Erase(entry_.name);
}

}  // namespace keygrove
