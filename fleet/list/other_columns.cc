#include "fleet/list/other_columns.h"

#include <algorithm>

#include <nlohmann/json.hpp>
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/files/file_io.h"
#include "base/json_line.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "fleet/list/columns.h"
#include "fleet/list/csv_row.h"

namespace keygrove {
namespace {

// In CSV each row of an export has a cell for every one of them.
constexpr size_t kMostOtherColumns = 1000;

// Besides those that a list has too.
constexpr std::string_view kExportFields[] = {"generation",  "public_key", "state",
                                              "taken",       "take_time",  "station",
                                              "retire_time", "reason",     "replace"};

bool IsExportField(std::string_view name) { return std::ranges::count(kExportFields, name) > 0; }

// JSON allows any name, but a header of CSV is one line, and its cells are trimmed.
std::string AsHeaderCell(std::string name) {
  std::ranges::replace_if(name, absl::ascii_iscntrl, ' ');
  return std::string(Trim(name));
}

absl::Status TooMuchToKeep(std::string_view what) {
  return WithCause(absl::InvalidArgumentError(what), Cause::kColumnsTooLarge);
}

}  // namespace

absl::StatusOr<bool> ColumnKeeper::IsKept(const std::string& name) {
  if (!choice_.only.empty()) {
    const auto is_meant = [&](const std::string& chosen) { return IsSameColumn(chosen, name); };
    std::erase_if(unseen_, is_meant);
    return std::ranges::any_of(choice_.only, is_meant);
  }
  if (const auto known = is_kept_.find(name); known != is_kept_.end()) return known->second;
  if (is_kept_.size() == kMostOtherColumns) {
    return TooMuchToKeep("a fleet keeps up to 1,000 other columns");
  }
  const bool is_kept = !MayNameSecret(name);
  if (!is_kept) {
    notices_.push_back(absl::StrCat("the column \"", Shown(name),
                                    "\" is not kept, since its name suggests a secret"));
  }
  return is_kept_[name] = is_kept;
}

absl::StatusOr<std::string> ColumnKeeper::Keep(const ListRow& row) {
  if (choice_.none || row.others.empty()) return "";
  Record kept;
  absl::flat_hash_set<std::string> names;
  size_t size = 0;
  for (const auto& [name, cell] : row.others) {
    KG_ASSIGN_OR_RETURN(const bool is_kept, IsKept(name));
    if (!is_kept) continue;
    const std::string plain = AsHeaderCell(name);
    std::string own_name = plain;
    for (int number = 2; !names.insert(own_name).second; ++number) {
      own_name = absl::StrCat(plain, "_", number);
    }
    if (!(IsUtf8(name) && IsUtf8(cell)) && !std::exchange(has_told_of_encoding_, true)) {
      notices_.push_back(absl::StrCat(
          "line ", row.line,
          " has text in some other encoding than UTF-8 or UTF-16, whose letters beyond ASCII are "
          "kept as U+FFFD; to keep them whole, save the list as \"CSV UTF-8\""));
    }
    size += own_name.size() + cell.size();
    kept.emplace_back(std::move(own_name), cell);
    if (size > kLargestColumns) break;
  }
  std::string text = kept.empty() ? "" : ToJson(kept);
  if (text.size() <= kLargestColumns) return text;
  return TooMuchToKeep("a fleet keeps up to 16 KiB of a row's other columns");
}

absl::Status ColumnKeeper::Finish() const {
  if (unseen_.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("it has no other column \"", Shown(unseen_.front()), "\" to keep"));
}

std::optional<NamedCells> ParseColumns(std::string_view kept) {
  NamedCells cells;
  if (kept.empty()) return cells;
  if (kept.size() > kLargestColumns) return std::nullopt;
  const auto object = nlohmann::ordered_json::parse(kept, nullptr, /*allow_exceptions=*/false);
  if (!object.is_object()) return std::nullopt;
  for (const auto& [name, value] : object.items()) {
    if (!value.is_string()) return std::nullopt;
    cells.emplace_back(name, value.get<std::string>());
  }
  return cells;
}

NamedCells NamedForExport(NamedCells cells) {
  for (auto& [name, cell] : cells) {
    if (!IsExportField(name) && ColumnNames().Find(name) == nullptr) continue;
    std::string other = name;
    while (std::ranges::count(cells, other, &NamedCell::first) > 0) other.insert(0, "list_");
    name = std::move(other);
  }
  return cells;
}

std::optional<std::string> TakeExportFields(NamedCells& cells) {
  const auto find = [&](std::string_view name) {
    return std::ranges::find(cells, name, &NamedCell::first);
  };
  if (std::ranges::any_of(kExportFields, [&](auto name) { return find(name) == cells.end(); })) {
    return std::nullopt;
  }
  std::string state = find("state")->second;
  std::erase_if(cells, [](const NamedCell& cell) { return IsExportField(cell.first); });
  return state;
}

}  // namespace keygrove
