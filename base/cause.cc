#include "base/cause.h"

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace keygrove {
namespace {

std::string PayloadName(Cause cause) { return absl::StrCat("cause/", static_cast<int>(cause)); }

}  // namespace

absl::Status WithCause(absl::Status status, Cause cause, std::string_view detail) {
  status.SetPayload(PayloadName(cause), absl::Cord(detail));
  return status;
}

bool HasCause(const absl::Status& status, Cause cause) {
  return status.GetPayload(PayloadName(cause)).has_value();
}

absl::Status Reworded(const absl::Status& status, std::string_view message) {
  absl::Status reworded(status.code(), message);
  status.ForEachPayload(
      [&](std::string_view name, const absl::Cord& value) { reworded.SetPayload(name, value); });
  return reworded;
}

std::string MessageWithAdvice(const absl::Status& status, absl::Span<const Advice> advice) {
  std::string message(status.message());
  for (const auto& [cause, text] : advice) {
    if (const auto detail = status.GetPayload(PayloadName(cause))) {
      absl::StrAppend(&message, "; ", absl::StrReplaceAll(text, {{"$0", std::string(*detail)}}));
    }
  }
  return message;
}

}  // namespace keygrove
