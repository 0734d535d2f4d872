#include "client/remote/seen_indexes.h"

#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "keys/marks/account.h"
#include "keys/marks/file_mark.h"

namespace keygrove {

absl::StatusOr<SeenIndexes> SeenIndexes::Read(ByteView public_key) {
  SeenIndexes seen;
  KG_ASSIGN_OR_RETURN(const std::optional<std::filesystem::path> account, OpenAccount());
  if (!account.has_value()) return seen;
  seen.folder_ = *account / "held" / Fingerprint(public_key);
  KG_ASSIGN_OR_RETURN(const bool has_seen_any, Exists(*seen.folder_));
  if (!has_seen_any) return seen;
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(*seen.folder_));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder.List());
  for (const std::string& name : names) {
    const auto first = SignatureIndex::FromDecimal(absl::StripSuffix(name, ".mark"));
    if (!first.ok()) continue;
    KG_ASSIGN_OR_RETURN(const std::optional<Mark> mark, PeekMarkFile(folder.path() / name));
    if (mark.has_value()) seen.sectors_[*first].reached = mark->index;
  }
  return seen;
}

std::vector<std::string> SeenIndexes::Reached() const {
  std::vector<std::string> all;
  for (const auto& [first, sector] : sectors_) {
    if (sector.reached > first) all.push_back(sector.reached.ToDecimal());
  }
  return all;
}

void SeenIndexes::Note(const SignatureIndex& first, const SignatureIndex& reached) {
  if (Sector& sector = sectors_[first]; reached > sector.reached) sector = {reached, false};
  if (absl::Now() - stored_ > absl::Seconds(1)) Store();
}

void SeenIndexes::Store() {
  for (auto& [first, sector] : sectors_) {
    sector.is_stored =
        sector.is_stored || !folder_.has_value() || Raise(first, sector.reached).ok();
  }
  stored_ = absl::Now();
}

absl::Status SeenIndexes::Raise(const SignatureIndex& first, const SignatureIndex& reached) const {
  KG_RETURN_IF_ERROR(Folder::Create(*folder_).status());
  KG_ASSIGN_OR_RETURN(
      const std::unique_ptr<MarkStore> store,
      OpenMarkFile(*folder_ / (first.ToDecimal() + ".mark"), first, MarkNeed::kEvenCopy, nullptr));
  KG_ASSIGN_OR_RETURN(Mark mark, ReadMark(*store));
  return RaiseMark(*store, mark, reached);
}

}  // namespace keygrove
