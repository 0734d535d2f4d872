#include "fleet/list/json_reader.h"

#include <istream>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "fleet/list/columns.h"
#include "fleet/list/csv_row.h"
#include "fleet/list/list_stream.h"
#include "fleet/list/other_columns.h"

namespace keygrove {
namespace {

constexpr std::string_view kTwice = "two of its fields mean the same";

// Reads rows from the parser's events. They show what a parsed object does not: a name that comes
// twice, the names in inner objects, and a number as it was written. False stops the parser.
class RowReader final : public nlohmann::json::json_sax_t {
 public:
  RowReader(const ColumnNames& names, ListProblems& problems, const TakeRow& take)
      : names_(names), problems_(problems), take_(take) {}

  absl::Status ReadLine(const TextLine& line) {
    const std::string_view text = Trim(line.text);
    BeginRow(line.number);
    // The parser takes a zero byte for the end, and would miss an object after it.
    if (!text.starts_with('{') || absl::StrContains(text, '\0') ||
        !nlohmann::json::sax_parse(text, this)) {
      Refuse("it is not one JSON object; JSON Lines has one on each line");
    }
    return EndRow();
  }

  absl::Status ReadArray(ListStream& text) {
    array_ = &text;
    std::istream stream(&text);
    const bool is_json = nlohmann::json::sax_parse(stream, this);
    KG_RETURN_IF_ERROR(text.status());
    KG_RETURN_IF_ERROR(taken_);
    if (problems_.is_full() || (is_json && text.has_reached_end())) return absl::OkStatus();
    problems_.Add(text.line(), WhyArrayEndsEarly());
    return absl::OkStatus();
  }

  bool key(std::string& name) override {
    NameNext(name);
    column_ = levels_.size() == 1 ? names_.Find(name) : nullptr;
    if (column_ != nullptr) {
      name_ = name;
      // Other programs would take the last value of a name, even if that is empty.
      if (filled_by_.contains(name)) Refuse(kTwice);
      return true;
    }
    if (!refusal_.empty() || unread_.contains(name)) return true;
    if (const absl::Status near = CheckUnreadColumn(name); !near.ok()) {
      Refuse(absl::StrCat(levels_.size() == 1 ? "" : "in an inner object, which is not read, ",
                          near.message()));
    } else if (unread_.size() < kMostNames && name.size() < kLongestName) {
      unread_.emplace(name);
    }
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
  bool boolean(bool value) override {
    BeginValue();
    CheckIsUnread();
    return Store(value ? "true" : "false");
  }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return Descend(std::nullopt); }
  bool start_array(size_t /*size*/) override {
    const bool is_list = array_ != nullptr && !std::exchange(is_opened_, true);
    return is_list || Descend(0);
  }
  bool end_object() override { return Ascend(); }
  bool end_array() override {
    is_closed_ = levels_.empty();
    return is_closed_ || Ascend();
  }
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

  void BeginRow(uint64_t line) {
    row_ = {line, "", "", "", {}};
    filled_by_.clear();
    levels_.clear();
    path_.clear();
    refusal_.clear();
    column_ = &ListRow::device_id;  // An element that is not an object can only be an id.
  }

  absl::Status EndRow() {
    if (row_.device_id.empty() && !names_.own_id_column().empty()) {
      Refuse(absl::StrCat("it has no id in a field \"", Shown(names_.own_id_column()), "\""));
    }
    if (!refusal_.empty()) {
      problems_.Add(row_.line, refusal_);
      return absl::OkStatus();
    }
    // An export has a line for each of a device's keys, and only the current one stands for it.
    const std::optional<std::string> state = TakeExportFields(row_.others);
    row_.is_exported = state.has_value();
    return state == "retired" ? absl::OkStatus() : take_(row_);
  }

  std::string_view WhyArrayEndsEarly() const {
    if (array_->has_long_element()) return "an element is longer than 1 MiB";
    if (is_closed_) return "text follows the end of the array; give all devices in one";
    return array_->has_reached_end()
               ? "the array is never closed; the file may be cut short"
               : "the array is not valid JSON here; check its commas and quotes";
  }

  // An inner value is a column of its own, such as "radio.macs.0".
  void NameNext(std::string_view name) {
    path_.resize(levels_.back().path_size);
    absl::StrAppend(&path_, levels_.size() == 1 ? "" : ".", name);
  }
  void BeginValue() {
    if (levels_.empty()) {
      if (array_ != nullptr) BeginRow(array_->line());
      return;
    }
    std::optional<uint64_t>& place = levels_.back().next_place;
    if (place.has_value()) NameNext(absl::StrCat((*place)++));
  }
  bool EndValue() {
    if (array_ == nullptr || !levels_.empty()) return true;
    if (array_->has_long_element()) return false;
    array_->EndElement();
    taken_ = EndRow();
    return taken_.ok() && !problems_.is_full();
  }

  // Other programs read the same list, so a number must be one that they would not change.
  bool Fill(std::string_view value, bool is_stable = true) {
    BeginValue();
    if (column_ != nullptr && !is_stable) {
      Refuse("reading its number would change it; put the number in quotes");
    }
    return Store(Trim(value));
  }
  bool Store(std::string_view value) {
    if (column_ == nullptr) {
      row_.others.emplace_back(path_.substr(0, kLongestName), value);
    } else if (!value.empty()) {
      if (!(row_.*column_).empty()) Refuse(kTwice);
      filled_by_.insert(name_);
      row_.*column_ = value;
    }
    return EndValue();
  }
  // The parser goes on, so that an array's later rows are read too.
  void Refuse(std::string_view why) {
    if (refusal_.empty()) refusal_ = why;
  }
  void CheckIsUnread() {
    if (column_ != nullptr) Refuse("device_id, params and recipient each take one string");
  }
  bool Descend(std::optional<uint64_t> first_place) {
    BeginValue();
    const bool is_row = levels_.empty() && !first_place.has_value();
    if (!is_row) CheckIsUnread();
    levels_.push_back({path_.size(), first_place});
    return true;
  }
  bool Ascend() {
    levels_.pop_back();
    return EndValue();
  }

  const ColumnNames& names_;
  ListProblems& problems_;
  const TakeRow& take_;
  absl::flat_hash_set<std::string> unread_;

  ListStream* array_ = nullptr;  // Null for JSON Lines.
  bool is_opened_ = false;
  bool is_closed_ = false;
  absl::Status taken_;

  ListRow row_;
  std::vector<Level> levels_;
  std::string path_;
  Column column_ = nullptr;  // Of the value that comes next.
  std::string name_;         // The same.
  absl::flat_hash_set<std::string> filled_by_;
  std::string refusal_;
};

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
  KG_ASSIGN_OR_RETURN(std::optional<TextLine> first, lines.NextPiece());
  if (!first.has_value()) return absl::OkStatus();
  const bool is_array = Trim(first->text).starts_with('[');
  // JSON allows fewer kinds of blank than a list does.
  if (is_array) first->text.erase(0, first->text.find('['));
  lines.PutBack({*std::move(first)});
  RowReader reader(names, problems, take);
  if (is_array) {
    ListStream text(lines);
    return reader.ReadArray(text);
  }
  while (!problems.is_full()) {
    KG_ASSIGN_OR_RETURN(const std::optional<TextLine> line, lines.Next());
    if (!line.has_value()) break;
    if (!Trim(line->text).empty()) KG_RETURN_IF_ERROR(reader.ReadLine(*line));
  }
  return absl::OkStatus();
}

}  // namespace keygrove
