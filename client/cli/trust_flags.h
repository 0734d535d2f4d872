// The flags that say whose sealed files, fleets and reports a command accepts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/program/flags.h"
#include "keys/sealing/trust.h"

namespace keygrove {

class TrustFlags {
 public:
  // Adds --trust, --trust-anyone and --identity.
  void Add(Command& command);

  // By the flags, or else by KEYGROVE_TRUST, or else the issuers that this account knows.
  absl::StatusOr<Trust> Read() const;

 private:
  std::vector<std::string> files_;
  bool anyone_ = false;
  std::optional<std::string> identity_;
};

}  // namespace keygrove
