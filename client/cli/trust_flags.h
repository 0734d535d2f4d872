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
  // For a command that has its own --identity, which must outlive this.
  void Add(Command& command, const std::optional<std::string>& identity);

  bool names_issuers() const { return !files_.empty(); }

  // By the flags, or else by KEYGROVE_TRUST, or else the issuers that this account knows.
  absl::StatusOr<Trust> Read() const;

 private:
  std::vector<std::string> files_;
  bool anyone_ = false;
  std::optional<std::string> own_identity_;
  const std::optional<std::string>* identity_ = nullptr;
};

}  // namespace keygrove
