// Durations as the API's messages, and back.
#pragma once

#include <google/protobuf/duration.pb.h>

#include "absl/time/time.h"

namespace keygrove {

google::protobuf::Duration ToMessage(absl::Duration duration);
absl::Duration FromMessage(const google::protobuf::Duration& duration);

}  // namespace keygrove
