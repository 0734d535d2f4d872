// The causes of errors that a caller can mend. A library states the cause, and each program adds
// the flag or the argument that it has for it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"

namespace keygrove {

// Where a comment names a detail, the error carries it for the advice.
enum class Cause : uint8_t {
  kNeedsPassphrase,
  kNeedsMark,
  kNotItsMark,
  kBehindMark,  // The mark's index.
  kCannotBeBound,
  kExperimental,
  kNeedsScheme,
  kNeedsSet,  // A set that would fit.
  kNumbersClaimed,
  kNumbersTaken,  // The next free number.
  kNeedsIdentity,
  kNeedsIssuer,
  kNeedsPublicKey,
  kNeedsRecipient,
  kRowNeedsSet,
  kRowChanged,
  kLookalike,
  kOpenAmongSealed,
  kKeyIsLost,
  kNotVouchedFor,    // The digest by which to adopt it.
  kReplacedAlready,  // The public key that would be superseded.
  kTooManyThreads,
  kAuditStartsLate,
  kNeedsTrust,
  kFleetIsCopy,  // The fleet's folder.
  kNeedsWorkerTrust,
  kMaybeTitle,
  kFormulaId,
  kNeedsIdColumn,  // The column's likely name, in quotes.
  kColumnsTooLarge,
  kRecipientNotKept,
  kPartTooLarge,
  kMaybeWrongStation,
  kKeyIsCopy,   // The key's file.
  kMarkIsCopy,  // The folder of marks.
  kNoGuard,
  kNeedsIndex,  // The least that it can be.
  kNeedsTarget,
  kGivesUpAll,
  kCannotRename,
  kNotItsMessage,
  kServerRefuses,
  kHeldKeyIsRestored,  // The key's name.
};

absl::Status WithCause(absl::Status status, Cause cause, std::string_view detail = "");
bool HasCause(const absl::Status& status, Cause cause);

// The same code and causes with another message.
absl::Status Reworded(const absl::Status& status, std::string_view message);

struct Advice {
  Cause cause;
  std::string_view text;  // "$0" stands for the detail.
};

// The error's message, and then what `advice` has for its causes.
std::string MessageWithAdvice(const absl::Status& status, absl::Span<const Advice> advice);

}  // namespace keygrove
