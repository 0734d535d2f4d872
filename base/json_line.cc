#include "base/json_line.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace keygrove {

using Json = nlohmann::ordered_json;

std::string ToJson(const Record& record) {
  Json object = Json::object();
  for (const auto& [name, field] : record) {
    object[name] = std::visit([](const auto& each) { return Json(each); }, field);
  }
  return object.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

std::optional<TextFields> ParseJsonObject(std::string_view line) {
  // Writing a value out again takes a stack frame for each level.
  const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth < 16; };
  const Json object = Json::parse(line, is_shallow, /*allow_exceptions=*/false);
  if (!object.is_object()) return std::nullopt;
  TextFields fields;
  for (const auto& [name, value] : object.items()) {
    std::string& text = fields[name];
    if (!value.is_null()) text = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return fields;
}

std::optional<std::vector<std::string>> ParseJsonStrings(std::string_view field) {
  const Json list = Json::parse(field, nullptr, /*allow_exceptions=*/false);
  if (!list.is_array() || !std::ranges::all_of(list, &Json::is_string)) return std::nullopt;
  return list.get<std::vector<std::string>>();
}

}  // namespace keygrove
