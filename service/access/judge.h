// Holds claims against the rules that were in force at one moment.
#pragma once

#include <utility>

#include "absl/status/statusor.h"
#include "service/access/access_files.h"
#include "service/access/claim.h"

namespace keygrove {

// Checks each certificate once, however many calls and operations rest on it.
class Judge {
 public:
  explicit Judge(AccessRules rules) : rules_(std::move(rules)) {}

  // Unauthenticated or PermissionDenied if a right is missing.
  absl::StatusOr<Grant> GrantFor(const Claim& claim) const;

  const AccessRules& rules() const { return rules_; }

 private:
  const AccessRules rules_;
};

}  // namespace keygrove
