// Each caller of the policy with the certificate that it is known to use.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/layout.h"

namespace keygrove {

struct CallerOnRoll {
  enum class State : uint8_t {
    kCurrent,
    kBehind,   // It works now, but would not after the rotations that have begun.
    kRefused,  // Its certificate has expired, or is revoked or not trusted.
    kUnknown,  // No certificate of it is on record.
  };

  std::string name;
  State state = State::kUnknown;
  std::string serial = "";
  std::string expiry = "";
  std::string reason = "";  // Why it is refused.
};

// By the certificate that each has last used. If there is none, or it is refused, by the newest in
// issued/ that is not.
absl::StatusOr<std::vector<CallerOnRoll>> CallRoll(const ConfigFolder& config,
                                                   const StateFolder& state);

}  // namespace keygrove
