// The flags that say which of a list's other columns go into the export.
#pragma once

#include "absl/status/status.h"
#include "base/program/flags.h"
#include "fleet/list/other_columns.h"

namespace keygrove {

inline void AddColumnFlags(Command& command, ColumnChoice& choice) {
  command
      .Add("--keep-column", choice.only,
           "Keep only these of the list's other columns (default: all but secrets)")
      .OneValueEach();
  command.Switch("--no-columns", choice.none, "Keep none of the list's other columns");
}

inline absl::Status CheckColumnFlags(const ColumnChoice& choice, bool has_list) {
  if (choice.only.empty() || (has_list && !choice.none)) return absl::OkStatus();
  return absl::InvalidArgumentError("--keep-column needs --devices, and excludes --no-columns");
}

}  // namespace keygrove
