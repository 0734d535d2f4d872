// Who may do what. Whatever the file does not grant is denied. docs/reference/policy.md describes
// it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace keygrove {

// The caller on a Unix socket. No certificate can have this name.
inline constexpr std::string_view kLocalCaller = "unix-socket";

struct Method {
  enum class Access : uint8_t {
    kUsual,      // `methods` grants it, and `keygroved add-caller` lists it there.
    kOnRequest,  // `methods` grants it.
    kAdmin,      // Only `admin = true` grants it.
    kKeeper,     // Only `keeper = true` grants it.
    kSigner,     // Only a `sign` table grants it.
    kReader,     // Either of those two grants it.
  };
  std::string_view name;
  Access access = Access::kUsual;
};

// An RPC that is not here can be granted to no one.
inline constexpr Method kMethods[] = {
    {"Generate"},
    {"Submit"},
    {"Watch"},
    {"Fetch"},
    {"Acknowledge"},
    {"Cancel"},
    {"ListOperations"},
    {"Estimate"},
    {"ListDevices"},
    {"ListParameterSets"},
    {"Benchmark", Method::Access::kOnRequest},
    {"ListAllOperations", Method::Access::kAdmin},
    {"ListQuotas", Method::Access::kAdmin},
    {"Sign", Method::Access::kSigner},
    {"ListKeys", Method::Access::kReader},
    {"GetKey", Method::Access::kReader},
    {"MakeKey", Method::Access::kKeeper},
    {"GetIntake", Method::Access::kKeeper},
    {"ImportKey", Method::Access::kKeeper},
    {"ChangeKey", Method::Access::kKeeper},
    {"DestroyKey", Method::Access::kOnRequest},
};

// What a caller's table must have for the method. Empty if `methods` can list it.
std::string_view SettingFor(std::string_view method);

// How many signatures one caller may have of one held key.
struct Allowance {
  uint64_t per_minute = UINT64_MAX;
  uint64_t total = UINT64_MAX;

  bool operator==(const Allowance&) const = default;
};
using Allowances = std::map<std::string, Allowance, std::less<>>;  // By the key's name.

struct Grant {
  std::vector<std::string> methods;
  std::vector<std::string> params;      // Names, with * for any part of one level's.
  std::vector<std::string> recipients;  // Fingerprints, or "*".
  uint64_t max_batch = 0;
  uint64_t max_operations = 0;
  double compressions_per_day = 0;
  bool supply_seeds = false;
  // May list and cancel every caller's operations, and see their quotas. It gives no one's keys.
  bool admin = false;
  // May have keys of the experimental sets that `params` matches. No pattern implies it.
  bool experimental = false;
  // May make, import, list, disable and adopt held keys. It lets no one sign.
  bool keeper = false;
  Allowances sign = {};

  // For a process that calls itself.
  static Grant Everything();

  bool AllowsMethod(std::string_view method) const;
  bool AllowsParams(std::string_view name) const;
  bool AllowsRecipient(std::string_view fingerprint) const;
};

struct Policy {
  std::map<std::string, Grant, std::less<>> callers;

  // Refuses an unknown key, a wrong type, and a value that could match nothing.
  static absl::StatusOr<Policy> Parse(std::string_view text);
};

// What a new caller is for. With neither, it generates keys for itself.
struct Role {
  bool keeper = false;
  Allowances sign = {};
};

// A policy file with no callers, and the tables that `keygroved add-caller` appends to it.
std::string EmptyPolicyText();
std::string NewCallerText(std::string_view name, const Role& role = {});

}  // namespace keygrove
