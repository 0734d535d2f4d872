#include "rpc/durations.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

namespace keygrove {

google::protobuf::Duration ToMessage(absl::Duration duration) {
  using google::protobuf::util::TimeUtil;
  const absl::Duration longest = absl::Seconds(TimeUtil::kDurationMaxSeconds);
  return TimeUtil::MicrosecondsToDuration(
      absl::ToInt64Microseconds(std::clamp(duration, absl::ZeroDuration(), longest)));
}

absl::Duration FromMessage(const google::protobuf::Duration& duration) {
  return absl::Seconds(duration.seconds()) + absl::Nanoseconds(duration.nanos());
}

}  // namespace keygrove
