#include "fleet/list/list_row.h"

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/files/file_io.h"

namespace keygrove {
namespace {

constexpr uint64_t kProblemsShown = 20;

}  // namespace

void ListProblems::Add(uint64_t line, std::string_view problem) {
  if (++count_ > kProblemsShown) return;
  absl::StrAppend(&text_, text_.empty() ? "" : "\n", Shown(list_), " line ", line, ": ", problem);
}

void ListProblems::Add(uint64_t line, const absl::Status& problem) {
  Add(line, problem.message());
  problem.ForEachPayload(
      [&](std::string_view name, const absl::Cord& detail) { causes_.SetPayload(name, detail); });
}

bool ListProblems::is_full() const { return count_ > kProblemsShown; }

absl::Status ListProblems::status() const {
  if (count_ == 0) return absl::OkStatus();
  if (!is_full()) return Reworded(causes_, text_);
  return Reworded(causes_,
                  absl::StrCat(text_, "\nand more: a list is checked only as far as its first ",
                               kProblemsShown, " faults"));
}

}  // namespace keygrove
