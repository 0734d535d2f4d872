// What the name of a list's column, or of a JSON field, stands for.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "fleet/list/list_row.h"

namespace keygrove {

using Column = std::string ListRow::*;

// Only its ASCII letters and digits, in lower case.
std::string Letters(std::string_view name);

// Which names stand for the columns that Keygrove reads. Letter case, blanks and punctuation make
// no difference.
class ColumnNames {
 public:
  ColumnNames() = default;

  // The ids are in the column of this name, and a column device_id is then like any other. An empty
  // name leaves them in device_id.
  static absl::StatusOr<ColumnNames> WithIdColumn(std::string_view name);

  // Null for a column that Keygrove does not read.
  Column Find(std::string_view name) const;

  // As the user gave it; empty for device_id.
  const std::string& own_id_column() const { return own_id_column_; }

 private:
  std::string own_id_column_;
  std::string own_id_essence_;
};

// An error if a column that is not read may have been meant as `params` or `recipient`. To ignore
// it would give keys of another set, or open keys in place of sealed ones.
absl::Status CheckUnreadColumn(std::string_view name);

// Whether people call a column of ids so, as with "Serial number".
bool IsNameForIds(std::string_view text);
// The same for the other columns that lists often have, such as "Model".
bool IsNameForOtherColumn(std::string_view text);

// Whether a column of this name may hold passwords or private keys.
bool MayNameSecret(std::string_view name);

// Letter case, blanks and punctuation make no difference.
bool IsSameColumn(std::string_view name, std::string_view other);

}  // namespace keygrove
