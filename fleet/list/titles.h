// Tells a list's title from its rows. Where a line could be either, the list is refused.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>

#include "fleet/list/id_shapes.h"
#include "fleet/list/list_row.h"
#include "fleet/list/table.h"
#include "fleet/list/text_lines.h"

namespace keygrove {

bool IsComment(std::string_view cell);

// Names each of the lines above the header that could be a device's row, as sorting a sheet or
// joining two lists leaves them. `ids` are those below the header.
void CheckTitle(const std::deque<TextLine>& above, const Table& table, const IdShapes& ids,
                ListProblems& problems);

// Notices when a bare list starts with a few lines that are unlike all its ids.
class BareListStart {
 public:
  void Add(const ListRow& row);

  // The first of those lines.
  std::optional<uint64_t> OddLine() const;

 private:
  // Of one trait that titles and headers have.
  struct Tally {
    void Add(bool has_trait);
    bool IsOnlyAtStart() const;

    uint64_t leading = 0;
    uint64_t others = 0;
    bool recurs = false;
  };

  uint64_t first_line_ = 0;
  Tally without_digits_;
  Tally of_several_words_;
};

}  // namespace keygrove
