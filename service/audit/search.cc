#include "service/audit/search.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "base/files/line_file.h"
#include "base/status_macros.h"
#include "service/audit/chain.h"

namespace keygrove {
namespace {

std::string AsJsonString(const std::string& text) {
  const std::string object = ToJson({{"", text}});
  constexpr size_t kStart = std::string_view(R"({"":)").size();
  return object.substr(kStart, object.size() - kStart - 1);
}

}  // namespace

absl::Status SearchAudit(
    const std::filesystem::path& folder, const std::vector<AuditCondition>& conditions,
    const std::function<absl::Status(std::string_view line, TextFields& fields)>& take,
    uint64_t first) {
  std::vector<std::string> quoted;
  quoted.reserve(conditions.size());
  for (const AuditCondition& wanted : conditions) {
    quoted.push_back(AsJsonString(wanted.value.value_or(wanted.fields.front())));
  }
  const auto examine = [&](std::string_view line) -> absl::Status {
    // Parsing takes far longer than this does.
    const auto is_in_line = [&](const std::string& text) { return absl::StrContains(line, text); };
    if (!std::ranges::all_of(quoted, is_in_line)) return absl::OkStatus();
    KG_RETURN_IF_ERROR(ParseAuditLine(line).status());
    TextFields fields = ParseJsonObject(line).value_or(TextFields());
    for (size_t i = 0; i < conditions.size(); ++i) {
      const auto has_value = [&](const std::string& name) {
        const auto field = fields.find(name);
        return field != fields.end() &&
               (!conditions[i].value.has_value() || field->second == conditions[i].value ||
                (field->second.starts_with('[') && absl::StrContains(field->second, quoted[i])));
      };
      if (std::ranges::none_of(conditions[i].fields, has_value)) return absl::OkStatus();
    }
    return take(line, fields);
  };
  KG_ASSIGN_OR_RETURN(const std::vector<std::filesystem::path> files, AuditFiles(folder));
  for (size_t i = 0; i < files.size(); ++i) {
    if (i + 1 < files.size() && files[i + 1].filename() <= AuditFileName(first)) continue;
    KG_RETURN_IF_ERROR(ForEachLine(files[i], examine).status());
  }
  return absl::OkStatus();
}

}  // namespace keygrove
