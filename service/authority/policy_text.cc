#include "service/authority/policy_text.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace keygrove {
namespace {

std::string LimitLine(std::string_view setting, uint64_t most) {
  return most == UINT64_MAX ? "" : absl::StrCat(setting, " = ", most, "\n");
}

std::string ListLine(std::string_view setting, const std::vector<std::string>& names) {
  return absl::StrCat(setting, " = [\"", absl::StrJoin(names, "\", \""), "\"]\n");
}

std::string ParamsLine(const Bounds& bounds) {
  return ListLine("params", bounds.params.empty() ? std::vector<std::string>{"*"} : bounds.params);
}

std::string TextForRole(std::string_view name, const Role& role, const Bounds& bounds) {
  std::string text = role.admin ? "admin = true\n" : "";
  if (role.keeper) {
    absl::StrAppend(&text, "keeper = true\n", ParamsLine(bounds),
                    "recipients = [\"*\"]\nmax_batch = 1\n");
  }
  if (role.keeper || !role.station.empty()) text += "compressions_per_day = 1e14\n";
  if (!role.manages.empty()) text += ListLine("manages", role.manages);
  for (const auto& [key, allowance] : role.sign) {
    absl::StrAppend(&text, "[callers.\"", name, "\".sign.\"", key, "\"]\n",
                    LimitLine("per_minute", allowance.per_minute),
                    LimitLine("total", allowance.total));
  }
  for (const auto& [fleet, most] : role.station) {
    absl::StrAppend(&text, "[callers.\"", name, "\".station.\"", fleet, "\"]\n",
                    LimitLine("max_devices", most));
  }
  return text;
}

std::string TextForGenerating(const Bounds& bounds) {
  std::string methods;
  for (const Method& method : kMethods) {
    if (method.access != Method::Access::kUsual) continue;
    absl::StrAppend(&methods, "  \"", method.name, "\",\n");
  }
  return absl::StrCat("methods = [\n", methods, "]\n", ParamsLine(bounds), "recipients = [\"*\"]\n",
                      bounds.max_batch.has_value() ? LimitLine("max_batch", *bounds.max_batch)
                                                   : "max_batch = 1_000_000\n",
                      "compressions_per_day = 1e14\n"
                      "supply_seeds = false\n");
}

}  // namespace

std::string EmptyPolicyText() {
  return absl::StrCat(
      "# Who may do what. Whatever is not granted here is denied. Changes apply at once.\n"
      "# A caller's name is its certificate's SPIFFE ID, or else its common name.\n"
      "version = ",
      kPolicyVersion, "\n");
}

std::string NewCallerText(std::string_view name, const Role& role, const Bounds& bounds) {
  return absl::StrCat("\n[callers.\"", name, "\"]\n",
                      LimitLine("renew_days", bounds.renew_days.value_or(UINT64_MAX)),
                      role == Role() ? TextForGenerating(bounds) : TextForRole(name, role, bounds));
}

std::string NewFleetText(std::string_view name, const FleetRules& rules) {
  return absl::StrCat(
      "\n[fleets.\"", name, "\"]\nparams = \"", rules.params, "\"\nformat = \"", rules.format,
      "\"\n", rules.profile.empty() ? "" : "profile = \"" + rules.profile + "\"\n",
      LimitLine("max_devices", rules.max_devices), rules.listed ? "listed = true\n" : "");
}

}  // namespace keygrove
