#include "service/access/policy.h"

#include <fnmatch.h>

#include <algorithm>
#include <limits>

#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/crypto/sha256.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "keys/formats/profile.h"
#include "keys/public/link.h"
#include "schemes/params.h"
#include "schemes/table.h"
#include "signing/key_recipe.h"

namespace keygrove {
namespace {

using Names = std::vector<std::string>;

constexpr uint64_t kDefaultMaxOperations = 64;

absl::Status Wrong(const toml::node& node, std::string_view what) {
  return absl::InvalidArgumentError(absl::StrCat("line ", node.source().begin.line, ": ", what));
}

bool Matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
}

bool IsListableMethod(const std::string& name) {
  return std::ranges::count(kMethods, name, &Method::name) > 0 && SettingFor(name).empty();
}

// Some experimental families are too large to list, so a name of theirs, or a pattern that starts
// as theirs do, is taken on trust.
bool MayMatchExperimentalSet(const std::string& pattern) {
  const absl::StatusOr<ParameterSet> named = FindParameterSet(pattern);
  if (named.ok()) return RowOf(*named).is_experimental && Matches(pattern, named->name);
  return std::ranges::any_of(ExperimentalSets(), [&](const ParameterSet& set) {
    constexpr size_t kTellingLetters = 6;
    return Matches(pattern, set.name) ||
           (RowOf(set).family != nullptr && pattern.find_first_of("*?[") != std::string::npos &&
            absl::StartsWithIgnoreCase(pattern, set.name.substr(0, kTellingLetters)));
  });
}

bool MatchesSomeSet(const std::string& pattern) {
  if (MayMatchExperimentalSet(pattern)) return true;
  return std::ranges::all_of(Names(absl::StrSplit(pattern, ',')), [](const std::string& level) {
    return std::ranges::any_of(AllParameterSets(),
                               [&](const ParameterSet& set) { return Matches(level, set.name); });
  });
}

bool IsRecipient(const std::string& text) {
  return text == "*" || (text.size() == 64 && std::ranges::all_of(text, absl::ascii_isxdigit));
}

absl::Status ReadNames(const toml::node& node, bool (*is_valid)(const std::string&),
                       std::string_view expected, Names& names) {
  if (!node.is_array()) return Wrong(node, "this takes a list of strings");
  for (const toml::node& entry : *node.as_array()) {
    if (!entry.is_string()) return Wrong(entry, "this takes a list of strings");
    names.push_back(entry.as_string()->get());
    if (!is_valid(names.back())) {
      return Wrong(entry, absl::StrCat("\"", Shown(names.back()), "\" is not ", expected));
    }
  }
  return absl::OkStatus();
}

absl::Status ReadCount(const toml::node& node, uint64_t& count) {
  if (!node.is_integer() || node.as_integer()->get() < 0) {
    return Wrong(node, "this takes a whole number that is not negative");
  }
  count = node.as_integer()->get();
  return absl::OkStatus();
}

absl::Status ReadSwitch(const toml::node& node, bool& value) {
  if (!node.is_boolean()) return Wrong(node, "this takes true or false");
  value = node.as_boolean()->get();
  return absl::OkStatus();
}

absl::Status ReadAllowances(const toml::node& keys, Allowances& allowances) {
  constexpr std::string_view kForm = R"(each key is a table: [callers."NAME".sign."KEY"])";
  if (!keys.is_table()) return Wrong(keys, kForm);
  for (const auto& [name, limits] : *keys.as_table()) {
    if (!limits.is_table()) return Wrong(limits, kForm);
    if (const absl::Status named = CheckHeldKeyName(name.str()); !named.ok()) {
      return Wrong(limits, named.message());
    }
    Allowance& allowance = allowances[std::string(name.str())];
    for (const auto& [key, value] : *limits.as_table()) {
      if (key != "per_minute" && key != "total") {
        return Wrong(value, absl::StrCat("unknown key \"", Shown(key.str()),
                                         "\"; a right to sign has per_minute and total, and a "
                                         "key's name with a dot needs quotes"));
      }
      KG_RETURN_IF_ERROR(ReadCount(value, key == "total" ? allowance.total : allowance.per_minute));
    }
  }
  return absl::OkStatus();
}

bool IsFleetName(const std::string& name) { return CheckFleetName(name).ok(); }

// Gives each table within `tables`, whose names are those of fleets.
absl::Status ForEachFleet(
    const toml::node& tables, std::string_view form,
    const std::function<absl::Status(const std::string&, const toml::table&)>& read) {
  if (!tables.is_table()) return Wrong(tables, form);
  for (const auto& [name, table] : *tables.as_table()) {
    if (!table.is_table()) return Wrong(table, form);
    if (const absl::Status named = CheckFleetName(name.str()); !named.ok()) {
      return Wrong(table, named.message());
    }
    KG_RETURN_IF_ERROR(read(std::string(name.str()), *table.as_table()));
  }
  return absl::OkStatus();
}

absl::Status ReadStations(const toml::node& fleets, StationLimits& limits) {
  const auto read = [&](const std::string& fleet, const toml::table& table) -> absl::Status {
    limits[fleet] = UINT64_MAX;
    for (const auto& [key, value] : table) {
      if (key != "max_devices") {
        return Wrong(value, absl::StrCat("unknown key \"", Shown(key.str()),
                                         "\"; a station has max_devices, and a fleet's name with a "
                                         "dot needs quotes"));
      }
      KG_RETURN_IF_ERROR(ReadCount(value, limits[fleet]));
    }
    return absl::OkStatus();
  };
  return ForEachFleet(fleets, R"(each fleet is a table: [callers."NAME".station."FLEET"])", read);
}

absl::Status ReadFleetRule(std::string_view key, const toml::node& node, FleetRules& rules) {
  if (key == "max_devices") return ReadCount(node, rules.max_devices);
  if (key == "listed") return ReadSwitch(node, rules.listed);
  for (const auto& [name, text] : {std::pair("params", &rules.params),
                                   {"format", &rules.format},
                                   {"profile", &rules.profile}}) {
    if (key != name) continue;
    if (!node.is_string()) return Wrong(node, "this takes a string");
    *text = node.as_string()->get();
    return absl::OkStatus();
  }
  return Wrong(node,
               absl::StrCat("unknown key \"", Shown(key),
                            "\"; a fleet has params, format, profile, max_devices and listed"));
}

absl::Status ReadFleets(const toml::node& fleets, Policy& policy) {
  const auto read = [&](const std::string& name, const toml::table& table) -> absl::Status {
    FleetRules& rules = policy.fleets[name];
    for (const auto& [key, value] : table) {
      KG_RETURN_IF_ERROR(ReadFleetRule(key.str(), value, rules));
    }
    const absl::Status settled = rules.Settle();
    return settled.ok() ? settled : Wrong(table, settled.message());
  };
  return ForEachFleet(fleets, R"(each fleet is a table: [fleets."NAME"])", read);
}

// No one needs a list of methods to do the work of a role.
void AddImpliedMethods(Grant& grant) {
  using enum Method::Access;
  const bool signs = !grant.sign.empty();
  if (grant.admin) grant.methods.emplace_back("Cancel");
  for (const auto& [name, access] : kMethods) {
    if ((access == kAdmin && grant.admin) || (access == kKeeper && grant.keeper) ||
        (access == kSigner && signs) || (access == kReader && (signs || grant.keeper)) ||
        (access == kStation && !grant.station.empty()) ||
        (access == kManager && !grant.manages.empty()) || access == kEveryone) {
      grant.methods.emplace_back(name);
    }
  }
}

absl::Status ReadRight(std::string_view key, const toml::node& node, Grant& grant) {
  if (key == "methods") {
    return ReadNames(node, &IsListableMethod, "a method that this list can grant", grant.methods);
  }
  if (key == "params") {
    return ReadNames(node, &MatchesSomeSet, "a match for any parameter set", grant.params);
  }
  if (key == "recipients") {
    return ReadNames(node, &IsRecipient, "\"*\" or a fingerprint of 64 hex digits",
                     grant.recipients);
  }
  if (key == "max_batch") return ReadCount(node, grant.max_batch);
  if (key == "max_operations") return ReadCount(node, grant.max_operations);
  if (key == "compressions_per_day") {
    grant.compressions_per_day =
        node.is_integer() ? static_cast<double>(node.as_integer()->get()) : node.value_or(-1.0);
    if (grant.compressions_per_day >= 0) return absl::OkStatus();
    return Wrong(node, "this takes a number that is not negative");
  }
  if (key == "supply_seeds") return ReadSwitch(node, grant.supply_seeds);
  if (key == "experimental") return ReadSwitch(node, grant.experimental);
  if (key == "admin") return ReadSwitch(node, grant.admin);
  if (key == "keeper") return ReadSwitch(node, grant.keeper);
  if (key == "require_hybrid") return ReadSwitch(node, grant.require_hybrid);
  if (key == "renew_days") {
    KG_RETURN_IF_ERROR(ReadCount(node, grant.renew_days));
    if (grant.renew_days <= kMostCertificateDays) return absl::OkStatus();
    return Wrong(node, absl::StrCat("this takes up to ", kMostCertificateDays));
  }
  if (key == "sign") return ReadAllowances(node, grant.sign);
  if (key == "station") return ReadStations(node, grant.station);
  if (key == "manages") return ReadNames(node, &IsFleetName, "a fleet's name", grant.manages);
  return Wrong(
      node, absl::StrCat("unknown key \"", Shown(key),
                         "\"; a caller has methods, params, recipients, max_batch, "
                         "max_operations, compressions_per_day, supply_seeds, experimental, admin, "
                         "keeper, sign, station, manages, renew_days and require_hybrid"));
}

absl::Status LikelyMistakeIn(std::string_view name, const toml::table& rights, const Grant& grant) {
  if (absl::StrContains(name, '*')) {
    return Wrong(rights, "a caller's name is no pattern, so give each caller a table of its own");
  }
  if (!grant.AllowsMethod("Generate") && !grant.AllowsMethod("Submit")) return absl::OkStatus();
  for (const char* needed : {"params", "recipients", "max_batch", "compressions_per_day"}) {
    if (rights.contains(needed)) continue;
    return Wrong(rights, absl::StrCat("this caller gets no key without ", needed));
  }
  return absl::OkStatus();
}

absl::Status ReadCallers(const toml::node& callers, bool require_hybrid, Policy& policy) {
  constexpr std::string_view kForm = "each caller is a table: [callers.\"NAME\"]";
  if (!callers.is_table()) return Wrong(callers, kForm);
  for (const auto& [name, rights] : *callers.as_table()) {
    if (!rights.is_table()) return Wrong(rights, kForm);
    Grant& grant = policy.callers[std::string(name.str())];
    grant.max_operations = kDefaultMaxOperations;
    grant.require_hybrid = require_hybrid;
    for (const auto& [key, value] : *rights.as_table()) {
      KG_RETURN_IF_ERROR(ReadRight(key.str(), value, grant));
    }
    AddImpliedMethods(grant);
    policy.likely_mistake.Update(LikelyMistakeIn(name.str(), *rights.as_table(), grant));
  }
  return absl::OkStatus();
}

}  // namespace

std::string_view SettingFor(std::string_view method) {
  using enum Method::Access;
  const Method* found = std::ranges::find(kMethods, method, &Method::name);
  switch (found == std::end(kMethods) ? kUsual : found->access) {
    case kAdmin:
      return "admin = true";
    case kKeeper:
      return "keeper = true";
    case kSigner:
      return "a right to sign";
    case kReader:
      return "keeper = true or a right to sign";
    case kStation:
      return "a station table";
    case kManager:
      return "a fleet under manages";
    case kEveryone:
      return "a table";
    default:
      return "";
  }
}

Grant Grant::Everything() {
  Grant grant = {{},
                 {"*"},
                 {"*"},
                 UINT64_MAX,
                 UINT64_MAX,
                 std::numeric_limits<double>::infinity(),
                 /*supply_seeds=*/true,
                 /*admin=*/true,
                 /*experimental=*/true};
  for (const Method& method : kMethods) grant.methods.emplace_back(method.name);
  return grant;
}

bool Grant::AllowsMethod(std::string_view method) const {
  return std::ranges::count(methods, method) > 0;
}

// Level by level, so that a * in one level's pattern cannot stand for further levels.
bool Grant::AllowsParams(std::string_view name) const {
  const Names levels = absl::StrSplit(name, ',');
  return std::ranges::any_of(params, [&](const std::string& pattern) {
    return pattern == "*" ||
           std::ranges::equal(Names(absl::StrSplit(pattern, ',')), levels, Matches);
  });
}

bool Grant::AllowsRecipient(std::string_view fingerprint) const {
  return std::ranges::any_of(recipients, [&](const std::string& allowed) {
    return allowed == "*" || absl::AsciiStrToLower(allowed) == fingerprint;
  });
}

absl::Status CheckFleetName(std::string_view name) {
  if (CheckHeldKeyName(name).ok()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "a fleet's name has up to 64 letters, digits, dots, dashes and underscores, and starts with "
      "a letter or a digit");
}

absl::Status FleetRules::Settle() {
  KG_ASSIGN_OR_RETURN(const Profile found, FindProfile(profile));
  profile = found.name;
  if (params.empty()) params = found.default_params;
  if (format.empty()) format = found.default_format;
  if (params.empty()) return absl::InvalidArgumentError("a fleet needs params");
  KG_ASSIGN_OR_RETURN(const KeyRecipe recipe,
                      KeyRecipe::For({params, profile, format, 0, std::nullopt}, {}));
  params = recipe.order.params.name;
  format = absl::AsciiStrToLower(format.empty() ? kOwnFormat : format);
  if (RowOf(recipe.order.params).is_experimental) {
    return absl::InvalidArgumentError("a server's fleet has only keys of standard sets");
  }
  if (recipe.suffixes.size() == 1) return absl::OkStatus();
  return absl::InvalidArgumentError("a device gets one key file, and this format has several");
}

absl::StatusOr<Policy> Policy::Parse(std::string_view text) {
  const toml::parse_result parsed = toml::parse(text);
  if (!parsed) {
    return absl::InvalidArgumentError(absl::StrCat("line ", parsed.error().source().begin.line,
                                                   ": ", parsed.error().description()));
  }
  if (parsed["version"].value_exact<int64_t>() != kPolicyVersion) {
    return absl::InvalidArgumentError(
        absl::StrCat("it must start with version = ", kPolicyVersion,
                     parsed["version"].is_string() ? ", without quotes" : ""));
  }
  bool require_hybrid = false;
  if (const toml::node* node = parsed.table().get("require_hybrid"); node != nullptr) {
    KG_RETURN_IF_ERROR(ReadSwitch(*node, require_hybrid));
  }
  Policy policy;
  policy.sha256 = Sha256Hex(AsBytes(text));
  for (const auto& [key, value] : parsed.table()) {
    if (key == "callers") {
      KG_RETURN_IF_ERROR(ReadCallers(value, require_hybrid, policy));
    } else if (key == "fleets") {
      KG_RETURN_IF_ERROR(ReadFleets(value, policy));
    } else if (key != "version" && key != "require_hybrid") {
      return Wrong(value, absl::StrCat("unknown key \"", Shown(key.str()), "\""));
    }
  }
  return policy;
}

}  // namespace keygrove
