#include "service/held/scribe.h"

#include <utility>
#include <vector>

#include "base/status_macros.h"

namespace keygrove {

absl::StatusOr<AuditHead> Scribe::Enter(const Answer* answer, Record record) {
  Entry entry = {answer, std::move(record), {}};
  KG_RETURN_IF_ERROR(commits_.Commit(entry, [this](auto entries) { return Write(entries); }));
  return std::move(entry.place);
}

absl::Status Scribe::Write(absl::Span<Entry* const> entries) {
  std::vector<const Answer*> answers;
  std::vector<Record> records;
  for (Entry* entry : entries) {
    if (entry->answer != nullptr) answers.push_back(entry->answer);
    records.push_back(std::move(entry->record));
  }
  if (!answers.empty()) KG_RETURN_IF_ERROR(logbook_.Add(answers));
  return disk_.WithReserve(DiskRoom::Purpose::kOrdinary, [&]() -> absl::Status {
    KG_ASSIGN_OR_RETURN(std::vector<AuditHead> places, audit_.AppendAll("signed", records));
    for (size_t i = 0; i < entries.size(); ++i) entries[i]->place = std::move(places[i]);
    return absl::OkStatus();
  });
}

}  // namespace keygrove
