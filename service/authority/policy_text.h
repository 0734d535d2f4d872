// The text that `keygroved` writes into a policy.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/access/policy.h"

namespace keygrove {

// What a new caller is for. With none of these, it generates keys for itself.
struct Role {
  bool keeper = false;
  bool admin = false;
  // NOLINTBEGIN(readability-redundant-member-init): so that an initializer may leave them out.
  Allowances sign = {};
  StationLimits station = {};
  std::vector<std::string> manages = {};
  // NOLINTEND(readability-redundant-member-init)

  bool operator==(const Role&) const = default;
};

// The settings of a new caller that are no rights by themselves. Each is empty unless it was named.
struct Bounds {
  std::vector<std::string> params;
  std::optional<uint64_t> max_batch;
  std::optional<uint64_t> renew_days;
};

// A policy file with no callers, and the tables that `keygroved` appends to it.
std::string EmptyPolicyText();
std::string NewCallerText(std::string_view name, const Role& role = {}, const Bounds& bounds = {});
std::string NewFleetText(std::string_view name, const FleetRules& rules);

}  // namespace keygrove
