// Flat JSON objects, one to a line: command output, logs, audit records and manifests.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace keygrove {

using Field = std::variant<std::string, bool, uint64_t, double, std::vector<std::string>>;
using Record = std::vector<std::pair<std::string, Field>>;

// Without a newline. Bytes that are not UTF-8 become U+FFFD.
std::string ToJson(const Record& record);

// Each field as text: a string as it is, null as nothing, and any other value as JSON.
using TextFields = std::map<std::string, std::string, std::less<>>;
std::optional<TextFields> ParseJsonObject(std::string_view line);

// Such a field, if it is a list of strings.
std::optional<std::vector<std::string>> ParseJsonStrings(std::string_view field);

}  // namespace keygrove
