#include "fleet/list/json_reader.h"

#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/files/file_io.h"
#include "base/json_line.h"
#include "base/status_macros.h"
#include "fleet/list/columns.h"
#include "fleet/list/csv_row.h"
#include "fleet/list/json_array.h"
#include "fleet/list/other_columns.h"

namespace keygrove {
namespace {

constexpr std::string_view kNotOneObject =
    "it is not one JSON object; JSON Lines has one on each line";
constexpr std::string_view kNotAnElement = "an element of the array is neither an object nor an id";
constexpr std::string_view kTwice = "two of its fields mean the same";

// Reads a row from the parser's events. They show what a parsed object does not: a name that comes
// twice, the names in inner objects, and a number as it was written. False stops the parser.
class RowReader final : public nlohmann::json::json_sax_t {
 public:
  RowReader(const ColumnNames& names, std::string_view not_a_row)
      : names_(names), not_a_row_(not_a_row) {}

  absl::StatusOr<ListRow> Read(const TextLine& line) {
    const std::string_view text = Trim(line.text);
    row_ = {line.number, "", "", "", {}};
    filled_by_.clear();
    levels_.clear();
    path_.clear();
    column_ = nullptr;
    status_ = absl::InvalidArgumentError(not_a_row_);
    // The parser takes a zero byte for the end, and would miss an object after it.
    if (!text.starts_with('{') || absl::StrContains(text, '\0') ||
        !nlohmann::json::sax_parse(text, this)) {
      return status_;
    }
    if (!row_.device_id.empty() || names_.own_id_column().empty()) return row_;
    return absl::InvalidArgumentError(
        absl::StrCat("it has no id in a field \"", Shown(names_.own_id_column()), "\""));
  }

  bool key(std::string& name) override {
    NameNext(name);
    column_ = levels_.size() == 1 ? names_.Find(name) : nullptr;
    if (column_ != nullptr) {
      name_ = name;
      // Other programs would take the last value of a name, even if that is empty.
      return !filled_by_.contains(name) || Refuse(kTwice);
    }
    if (unread_.contains(name)) return true;
    if (const absl::Status near = CheckUnreadColumn(name); !near.ok()) {
      return Refuse(absl::StrCat(
          levels_.size() == 1 ? "" : "in an inner object, which is not read, ", near.message()));
    }
    if (unread_.size() < kMostNames && name.size() < kLongestName) unread_.emplace(name);
    return true;
  }

  bool null() override { return Fill(""); }
  bool string(std::string& value) override { return Fill(value); }
  bool number_unsigned(uint64_t value) override { return Fill(absl::StrCat(value)); }
  // A number without a sign is the other event, so a zero here was "-0".
  bool number_integer(int64_t value) override { return Fill(absl::StrCat(value), value != 0); }
  bool number_float(double value, const std::string& text) override {
    return Fill(text, nlohmann::json(value).dump() == text);
  }
  bool boolean(bool value) override { return IsUnread() && Fill(value ? "true" : "false"); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return Descend(std::nullopt); }
  bool start_array(size_t /*size*/) override { return Descend(0); }
  bool end_object() override { return Ascend(); }
  bool end_array() override { return Ascend(); }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  // Rows repeat their names, so those that passed are remembered, within these bounds.
  static constexpr size_t kMostNames = 1000;
  static constexpr size_t kLongestName = 100;

  struct Level {
    size_t path_size;
    std::optional<uint64_t> next_place;  // In an array.
  };

  // An inner value is a column of its own, such as "radio.macs.0".
  void NameNext(std::string_view name) {
    path_.resize(levels_.back().path_size);
    absl::StrAppend(&path_, levels_.size() == 1 ? "" : ".", name);
  }
  void BeginValue() {
    if (levels_.empty()) return;
    std::optional<uint64_t>& place = levels_.back().next_place;
    if (place.has_value()) NameNext(absl::StrCat((*place)++));
  }

  // Other programs read the same list, so a number must be one that they would not change.
  bool Fill(std::string_view value, bool is_stable = true) {
    BeginValue();
    if (column_ == nullptr) row_.others.emplace_back(path_.substr(0, kLongestName), Trim(value));
    if (column_ == nullptr || Trim(value).empty()) return true;
    if (!(row_.*column_).empty()) return Refuse(kTwice);
    filled_by_.insert(name_);
    row_.*column_ = Trim(value);
    return is_stable || Refuse("reading its number would change it; put the number in quotes");
  }
  bool Refuse(std::string_view why) {
    status_ = absl::InvalidArgumentError(why);
    return false;
  }
  bool IsUnread() {
    return column_ == nullptr || Refuse("device_id, params and recipient each take one string");
  }
  bool Descend(std::optional<uint64_t> first_place) {
    BeginValue();
    levels_.push_back({path_.size(), first_place});
    return IsUnread();
  }
  bool Ascend() {
    levels_.pop_back();
    return true;
  }

  const ColumnNames& names_;
  const std::string_view not_a_row_;
  ListRow row_;
  std::vector<Level> levels_;
  std::string path_;
  Column column_ = nullptr;  // Of the value that comes next.
  std::string name_;         // The same.
  absl::flat_hash_set<std::string> filled_by_;
  absl::Status status_;
  absl::flat_hash_set<std::string> unread_;
};

// An element that is not an object can only be an id.
TextLine AsObject(const TextLine& element, const ColumnNames& names) {
  if (element.text.starts_with('{')) return element;
  const std::string name = names.own_id_column().empty() ? "device_id" : names.own_id_column();
  const std::string empty_row = ToJson({{name, std::string()}});
  return {element.number, absl::StrCat(absl::StripSuffix(empty_row, R"(""})"), element.text, "}")};
}

}  // namespace

bool StartsJson(std::string_view line) {
  const bool is_array = absl::ConsumePrefix(&line, "[");
  line = Trim(line);
  if (!absl::ConsumePrefix(&line, "{"))
    return is_array && (line.empty() || line[0] == '"' || line == "]");
  return Trim(line).empty() || Trim(line).starts_with('"');  // Not an id such as {0A1B-...}.
}

absl::Status ReadJsonRows(TextLines& lines, const ColumnNames& names, ListProblems& problems,
                          const TakeRow& take) {
  KG_ASSIGN_OR_RETURN(const std::optional<TextLine> first, lines.NextPiece());
  if (!first.has_value()) return absl::OkStatus();
  lines.PutBack({*first});
  const bool is_array = Trim(first->text).starts_with('[');
  RowReader reader(names, is_array ? kNotAnElement : kNotOneObject);
  const auto read = [&](const TextLine& line) {
    absl::StatusOr<ListRow> row = reader.Read(line);
    if (!row.ok()) {
      problems.Add(line.number, row.status().message());
      return absl::OkStatus();
    }
    // An export has a line for each of a device's keys, and only the current one stands for it.
    const std::optional<std::string> state = TakeExportFields(row->others);
    row->is_exported = state.has_value();
    return state == "retired" ? absl::OkStatus() : take(*row);
  };
  if (is_array) {
    return ForEachArrayElement(
        lines, problems, [&](const TextLine& element) { return read(AsObject(element, names)); });
  }
  while (!problems.is_full()) {
    KG_ASSIGN_OR_RETURN(const std::optional<TextLine> line, lines.Next());
    if (!line.has_value()) break;
    if (!Trim(line->text).empty()) KG_RETURN_IF_ERROR(read(*line));
  }
  return absl::OkStatus();
}

}  // namespace keygrove
