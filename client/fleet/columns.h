// What the name of a list's column, or of a JSON field, stands for.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "client/fleet/list_row.h"

namespace keygrove {

using Column = std::string ListRow::*;

// Only its ASCII letters and digits, in lower case.
std::string Letters(std::string_view name);

// Null for a column that Keygrove does not read.
Column ColumnNamed(std::string_view name);

// An error if a column that is not read may have been meant as `params` or `recipient`. To ignore
// it would give keys of another set, or open keys in place of sealed ones.
absl::Status CheckUnreadColumn(std::string_view name);

// Whether people call a column of ids so, as with "Serial number".
bool IsNameForIds(std::string_view text);

}  // namespace keygrove
