#include "fleet/list/table.h"

#include <algorithm>

#include "base/status_macros.h"

namespace keygrove {
namespace {

bool HasSpacedSeparators(std::string_view line, std::string_view separators) {
  line = line.substr(0, line.find_last_not_of(separators) + 1);
  size_t at = line.find_first_of(separators);
  if (at == std::string_view::npos) return false;
  for (; at != std::string_view::npos; at = line.find_first_of(separators, at + 1)) {
    if (line[at + 1] != ' ') return false;
  }
  return true;
}

}  // namespace

std::optional<Table> Table::WithHeader(std::string_view line, const ColumnNames& names) {
  std::optional<Table> best;
  for (size_t i = 0; i < kSeparators.size(); ++i) {
    const std::string_view separator = kSeparators.substr(i, 1);
    const CsvRow row(separator, line);
    if (row.is_open()) continue;
    Table table = {separator, row.cells(), {}, HasSpacedSeparators(line, separator), names};
    for (const std::string& name : table.header) table.columns.push_back(names.Find(name));
    if (table.id_position() < table.columns.size() &&
        (!best.has_value() || table.header.size() > best->header.size())) {
      best = std::move(table);
    }
  }
  if (best.has_value() && best->header.size() == 1) best->separators = kSeparators;
  return best;
}

absl::Status Table::CheckColumns() const {
  for (size_t i = 0; i < header.size(); ++i) {
    if (columns[i] == nullptr) {
      KG_RETURN_IF_ERROR(CheckUnreadColumn(header[i]));
    } else if (std::ranges::count(columns, columns[i]) > 1) {
      return absl::InvalidArgumentError("two of its columns mean the same");
    }
  }
  return absl::OkStatus();
}

size_t Table::id_position() const {
  return std::ranges::find(columns, &ListRow::device_id) - columns.begin();
}

bool Table::IsProse(std::string_view line) const {
  return !has_spaced_header && HasSpacedSeparators(line, separators);
}

}  // namespace keygrove
