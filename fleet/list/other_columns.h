// The columns of a list that mean nothing to Keygrove, such as a model or a lot. A fleet keeps them
// for its export, as a JSON object of strings.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "fleet/list/list_row.h"

namespace keygrove {

inline constexpr size_t kLargestColumns = 16 << 10;

// By default all whose names do not suggest a secret.
struct ColumnChoice {
  bool none = false;
  std::vector<std::string> only;
};

class ColumnKeeper {
 public:
  // `notices` must outlive it.
  ColumnKeeper(ColumnChoice choice, std::vector<std::string>& notices)
      : choice_(std::move(choice)), unseen_(choice_.only), notices_(notices) {}

  // Empty if the row has no column to keep. InvalidArgument means that the row is at fault.
  absl::StatusOr<std::string> Keep(const ListRow& row);

  // An error if no row had a column that was asked for.
  absl::Status Finish() const;

 private:
  absl::StatusOr<bool> IsKept(const std::string& name);

  const ColumnChoice choice_;
  std::vector<std::string> unseen_;
  std::vector<std::string>& notices_;
  absl::flat_hash_map<std::string, bool> is_kept_;
  bool has_told_of_encoding_ = false;
};

// Undoes Keep. Nothing for a text that it cannot have written.
std::optional<NamedCells> ParseColumns(std::string_view kept);

// The same cells, under names that an export can have beside its own.
NamedCells NamedForExport(NamedCells cells);

// If these are from a line of an export in JSON Lines, takes out the export's own fields and gives
// the key's state.
std::optional<std::string> TakeExportFields(NamedCells& cells);

}  // namespace keygrove
