#include "client/fleet/json_reader.h"

#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/file_io.h"
#include "base/json_line.h"
#include "base/status_macros.h"
#include "client/fleet/columns.h"
#include "client/fleet/csv_row.h"

namespace keygrove {
namespace {

constexpr std::string_view kNotOneObject =
    "it is not one JSON object; JSON Lines has one on each line";

// Sees what a parsed object no longer shows: a name that comes twice, the names in inner objects,
// and a number as it was written. Its methods are RapidJSON's events, and false stops the parser.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): RapidJSON calls them by name.
class FieldWatcher : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, FieldWatcher> {
 public:
  explicit FieldWatcher(const ColumnNames& names) : names_(names) {}

  absl::Status Check(std::string_view line, const ListRow& row) {
    row_ = &row;
    depth_ = 0;
    column_ = nullptr;
    filled_.clear();
    status_ = absl::InvalidArgumentError(kNotOneObject);
    rapidjson::MemoryStream stream(line.data(), line.size());
    constexpr unsigned kFlags =
        rapidjson::kParseIterativeFlag | rapidjson::kParseNumbersAsStringsFlag;
    return rapidjson::Reader().Parse<kFlags>(stream, *this).IsError() ? status_ : absl::OkStatus();
  }

  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    const std::string_view name(text, size);
    column_ = depth_ == 1 ? names_.Find(name) : nullptr;
    if (column_ != nullptr || unread_.contains(name)) return true;
    if (const absl::Status near = CheckUnreadColumn(name); !near.ok()) {
      return Refuse(depth_ == 1
                        ? near.message()
                        : absl::StrCat("in an inner object, which is not read, ", near.message()));
    }
    if (unread_.size() < kMostNames && name.size() < kLongestName) unread_.emplace(name);
    return true;
  }

  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (column_ == nullptr) return true;
    const std::string_view value = Trim({text, size});
    if (value.empty()) return true;
    // The parsed object has only the last value of a name, even if that is empty.
    if (std::ranges::count(filled_, column_) > 0 || (row_->*column_).empty()) {
      return Refuse("two of its fields mean the same");
    }
    filled_.push_back(column_);
    return true;
  }

  bool RawNumber(const char* text, rapidjson::SizeType size, bool copy) {
    if (!String(text, size, copy)) return false;
    return column_ == nullptr || row_->*column_ == std::string_view(text, size) ||
           Refuse("reading its number would change it; put the number in quotes");
  }

  bool Bool(bool /*value*/) { return IsUnread(); }
  bool StartObject() { return Descend(); }
  bool StartArray() { return Descend(); }
  bool EndObject(rapidjson::SizeType /*size*/) { return --depth_ >= 0; }
  bool EndArray(rapidjson::SizeType /*size*/) { return --depth_ >= 0; }

 private:
  // Rows repeat their names, so those that passed are remembered, within these bounds.
  static constexpr size_t kMostNames = 1000;
  static constexpr size_t kLongestName = 100;

  bool Refuse(std::string_view why) {
    status_ = absl::InvalidArgumentError(why);
    return false;
  }
  bool IsUnread() {
    return column_ == nullptr || Refuse("device_id, params and recipient each take one string");
  }
  bool Descend() {
    ++depth_;
    return IsUnread();
  }

  const ColumnNames& names_;
  const ListRow* row_ = nullptr;
  int depth_ = 0;
  Column column_ = nullptr;  // Of the value that comes next.
  std::vector<Column> filled_;
  absl::Status status_;
  absl::flat_hash_set<std::string> unread_;
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

absl::StatusOr<ListRow> JsonRow(const TextLine& line, const ColumnNames& names,
                                FieldWatcher& watcher) {
  const std::string_view text = Trim(line.text);
  const std::optional<TextFields> fields = ParseJsonObject(text);
  // Both parsers take a zero byte for the end, and would miss an object after it.
  if (!fields.has_value() || absl::StrContains(text, '\0')) {
    return absl::InvalidArgumentError(kNotOneObject);
  }
  ListRow row = {line.number, "", "", ""};
  for (const auto& [name, value] : *fields) {
    const Column column = names.Find(name);
    if (column != nullptr && (row.*column).empty()) row.*column = Trim(value);
  }
  KG_RETURN_IF_ERROR(watcher.Check(text, row));
  if (row.device_id.empty() && !names.own_id_column().empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("it has no id in a field \"", Shown(names.own_id_column()), "\""));
  }
  return row;
}

}  // namespace

bool StartsJson(std::string_view line) {
  const bool is_array = absl::ConsumePrefix(&line, "[");
  line = Trim(line);
  if (!absl::ConsumePrefix(&line, "{")) return is_array && (line.empty() || line[0] == '"');
  return Trim(line).empty() || Trim(line).starts_with('"');  // Not an id such as {0A1B-...}.
}

absl::Status ReadJsonRows(TextLines& lines, const ColumnNames& names, ListProblems& problems,
                          const TakeRow& take) {
  FieldWatcher watcher(names);
  while (!problems.is_full()) {
    KG_ASSIGN_OR_RETURN(const std::optional<TextLine> line, lines.Next());
    if (!line.has_value()) break;
    if (Trim(line->text).empty()) continue;
    const absl::StatusOr<ListRow> row = JsonRow(*line, names, watcher);
    if (row.ok()) {
      KG_RETURN_IF_ERROR(take(*row));
    } else {
      problems.Add(line->number, row.status().message());
    }
  }
  return absl::OkStatus();
}

}  // namespace keygrove
