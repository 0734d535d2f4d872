#include "fleet/devices/refusal.h"

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "base/files/file_io.h"

namespace keygrove {

absl::Status WithReason(absl::Status status, std::string_view reason) {
  if (!reason.empty()) status.SetPayload(kReasonKey, absl::Cord(reason));
  return status;
}

std::string ReasonOf(const absl::Status& status) {
  return std::string(status.GetPayload(kReasonKey).value_or(absl::Cord()));
}

absl::Status DeviceRefusal(std::string_view device_id, std::string_view reason,
                           std::string_view what) {
  return WithReason(
      absl::FailedPreconditionError(absl::StrCat("device \"", Shown(device_id), "\" ", what)),
      reason);
}

}  // namespace keygrove
