// How the rows of a CSV list are laid out, as its header tells it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "fleet/list/columns.h"
#include "fleet/list/csv_row.h"

namespace keygrove {

// By default a bare list: one id a line, and no header.
struct Table {
  // Nothing unless one of the line's cells names the column of ids.
  static std::optional<Table> WithHeader(std::string_view line, const ColumnNames& names);

  absl::Status CheckColumns() const;

  bool is_bare() const { return header.empty(); }
  size_t id_position() const;

  // Whether the line's separators are punctuation: unlike the header's, each has a space after it.
  bool IsProse(std::string_view line) const;

  std::string_view separators = kSeparators;
  Cells header;
  std::vector<Column> columns = {&ListRow::device_id};
  bool has_spaced_header = false;
  ColumnNames names;
};

}  // namespace keygrove
