#include "service/access/changes.h"

#include <algorithm>
#include <iterator>

namespace keygrove {
namespace {

// A record must stay far below the longest line that the log's readers take.
constexpr size_t kMostListedChanges = 500;

void AddListOfChanges(const std::string& field, std::vector<std::string> items, Record& record) {
  if (items.size() > kMostListedChanges)
    record.emplace_back(field + "_count", uint64_t{items.size()});
  items.resize(std::min(items.size(), kMostListedChanges));
  if (!items.empty()) record.emplace_back(field, std::move(items));
}

template <class Tables>
void AddChangedTables(const std::string& kind, const Tables& before, const Tables& after,
                      Record& record) {
  std::vector<std::string> added;
  std::vector<std::string> changed;
  std::vector<std::string> removed;
  for (const auto& [name, table] : after) {
    const auto old = before.find(name);
    if (old == before.end() || old->second != table) {
      (old == before.end() ? added : changed).push_back(name);
    }
  }
  for (const auto& [name, table] : before) {
    if (!after.contains(name)) removed.push_back(name);
  }
  AddListOfChanges(kind + "_added", std::move(added), record);
  AddListOfChanges(kind + "_changed", std::move(changed), record);
  AddListOfChanges(kind + "_removed", std::move(removed), record);
}

}  // namespace

Record ChangesBetween(const Policy& before, const Policy& after) {
  Record record = {{"policy_sha256", after.sha256}};
  AddChangedTables("callers", before.callers, after.callers, record);
  AddChangedTables("fleets", before.fleets, after.fleets, record);
  return record;
}

std::vector<Record> ChangesBetween(const RevokedSet& before, const RevokedSet& after) {
  std::vector<std::string> added;
  std::ranges::set_difference(after.Lines(), before.Lines(), std::back_inserter(added));
  std::vector<Record> records;
  for (absl::Span<const std::string> rest = added; !rest.empty();) {
    const absl::Span<const std::string> some = rest.subspan(0, kMostListedChanges);
    AddListOfChanges(kRevokedField, {some.begin(), some.end()}, records.emplace_back());
    rest.remove_prefix(some.size());
  }
  return records;
}

Record KeysInUse(const std::string& server_key, const Authorities& authorities,
                 const AnchorList& issuers) {
  Record record = {{"server_key", server_key}};
  for (const auto& [field, list] : {std::pair("authorities", AnchorList(authorities.roots)),
                                    {"renewers", AnchorList(authorities.renewers)},
                                    {"issuers", issuers}}) {
    const Fingerprints all = list.fingerprints();
    AddListOfChanges(field, {all.begin(), all.end()}, record);
  }
  return record;
}

}  // namespace keygrove
