// Cuts a list that is one JSON array into its elements, however its lines fall, so that it is never
// in memory whole.
#pragma once

#include <functional>

#include "absl/status/status.h"
#include "fleet/list/list_row.h"
#include "fleet/list/text_lines.h"

namespace keygrove {

// The first of `lines` opens the array. Each element has the number of the line on which it starts,
// and is still to be parsed.
absl::Status ForEachArrayElement(TextLines& lines, ListProblems& problems,
                                 const std::function<absl::Status(const TextLine&)>& take);

}  // namespace keygrove
