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

inline constexpr int kPolicyVersion = 1;
inline constexpr uint64_t kMostCertificateDays = 3650;

struct Method {
  enum class Access : uint8_t {
    kUsual,      // `methods` grants it, and `keygroved add-caller` lists it there.
    kOnRequest,  // `methods` grants it.
    kAdmin,      // Only `admin = true` grants it.
    kKeeper,     // Only `keeper = true` grants it.
    kSigner,     // Only a `sign` table grants it.
    kReader,     // Either of those two grants it.
    kStation,    // Only a `station` table grants it.
    kManager,    // Only `manages` grants it.
    kEveryone,   // Each caller in the policy has it.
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
    {"Take", Method::Access::kStation},
    {"Confirm", Method::Access::kStation},
    {"Retire", Method::Access::kManager},
    {"Export", Method::Access::kManager},
    {"Renew", Method::Access::kEveryone},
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

// By each fleet's name, the most keys that a station may take of it.
using StationLimits = std::map<std::string, uint64_t, std::less<>>;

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
  // NOLINTBEGIN(readability-redundant-member-init): so that an initializer may leave them out.
  Allowances sign = {};
  StationLimits station = {};
  // The fleets that it may export, and whose devices it may retire.
  std::vector<std::string> manages = {};
  // NOLINTEND(readability-redundant-member-init)
  // How far ahead a renewal may move the expiry of its certificate.
  uint64_t renew_days = 0;
  // Its calls over TLS must have the hybrid key exchange.
  bool require_hybrid = false;

  // For a process that calls itself.
  static Grant Everything();

  bool AllowsMethod(std::string_view method) const;
  bool AllowsParams(std::string_view name) const;
  bool AllowsRecipient(std::string_view fingerprint) const;

  bool operator==(const Grant&) const = default;
};

// The keys that a fleet's devices get.
struct FleetRules {
  std::string params;
  std::string format;
  std::string profile;
  uint64_t max_devices = UINT64_MAX;
  bool listed = false;  // Only the devices on its roster get one.

  // Fills in the defaults and spells each name as the tables do. Refuses what no device could get.
  absl::Status Settle();

  bool operator==(const FleetRules&) const = default;
};

absl::Status CheckFleetName(std::string_view name);

struct Policy {
  std::map<std::string, Grant, std::less<>> callers;
  std::map<std::string, FleetRules, std::less<>> fleets;
  std::string sha256;  // Of the text, in hex.
  // The first setting that is valid, but grants nothing where it seems to.
  absl::Status likely_mistake;

  // Refuses an unknown key, a wrong type, and a value that could match nothing.
  static absl::StatusOr<Policy> Parse(std::string_view text);
};

}  // namespace keygrove
