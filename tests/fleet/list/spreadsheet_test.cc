// An id that a spreadsheet has rewritten is traced to its original, and no other id is.
#include "fleet/list/spreadsheet.h"

#include <algorithm>

#include "tests/support/testing.h"

namespace keygrove {
namespace {

using IdPairs = std::vector<std::pair<std::string, std::string>>;

bool MayBecome(std::string_view original, std::string_view resaved) {
  const std::vector<std::string> forms = ResavedForms(original);
  return std::ranges::find_first_of(forms, FormsOfOriginals(resaved)) != forms.end();
}

TEST(ResavedIds, ARewrittenNumberDateOrTimeLeadsToItsOriginal) {
  for (const auto& [original, resaved] : IdPairs{{"00017", "17"},
                                                 {"17", "'17"},
                                                 {"17", "17.0"},
                                                 {"=\"007\"", "7"},
                                                 {"1-2", "02-Jan"},
                                                 {"1-2", "1/2/2031"},
                                                 {"MAR1", "1-Mar"},
                                                 {"SEPT2", "09/02/31"},
                                                 {"2031-05", "May-31"},
                                                 {"2031-05", "5/1/2031"},
                                                 {"10-1-3", "01.10.2003"},
                                                 {"2031-05-01T08:30:15", "5/1/2031 8:30"},
                                                 {"20:30", "08:30:00 PM"}}) {
    EXPECT_TRUE(MayBecome(original, resaved)) << original << " " << resaved;
  }
}

TEST(ResavedIds, AnIdThatOnlyLooksLikeAKnownOneIsAnother) {
  for (const auto& [known, added] : IdPairs{{"17", "170"},
                                            {"gw-01", "gw-1"},
                                            {"1-2", "2-1"},
                                            {"10-1-1", "10-1-2"},
                                            {"2031-05-01", "2031-05-02"},
                                            {"MAR1", "MAR2"},
                                            {"10.0.0.1", "10.0.1.0"},
                                            {"8949000000001234567", "8949000000001234568"}}) {
    EXPECT_FALSE(MayBecome(known, added)) << known << " " << added;
  }
}

}  // namespace
}  // namespace keygrove
