// Parameter sets that are too many to list, and are spelt out by their names instead.
#pragma once

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "schemes/core/parameter_set.h"

namespace keygrove {

struct SetFamily {
  // Nothing if the name, which is in upper case, does not start as the family's do. An error says
  // what is wrong with the rest.
  std::optional<absl::StatusOr<ParameterSet>> (*named)(std::string_view name);

  // The set whose top tree this is.
  std::optional<ParameterSet> (*with_top)(const TreeParams& top);
};

// Takes a number of up to four digits from the front of `text`.
std::optional<int> TakeNumber(std::string_view& text);

}  // namespace keygrove
