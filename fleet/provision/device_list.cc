#include "fleet/provision/device_list.h"

#include <algorithm>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "fleet/list/device_id.h"
#include "fleet/list/list_reader.h"
#include "fleet/list/unicode.h"
#include "fleet/manifest/manifest.h"
#include "fleet/provision/job.h"
#include "keys/formats/format.h"
#include "keys/formats/profile.h"
#include "rpc/size_limits.h"

namespace keygrove {
namespace {

// Each has a part in memory, and HSS has more names than a list has rows.
constexpr size_t kMostSets = 10'000;
// No path is this long, and every key is longer.
constexpr size_t kShortestInlineKey = 1000;
// What a crash may cost a worker: about a minute of two cores.
constexpr uint64_t kCompressionsPerPart = 10'000'000'000;
// Between two requests the card and the cores wait some milliseconds for each other. A card makes
// this many keys of height 10 in over half a second.
constexpr uint64_t kLongestPart = 8192;
// Keeps a planned part within what a worker reads.
constexpr size_t kColumnBytesPerPart = 1 << 20;

class PartMaker {
 public:
  PartMaker(const ListOptions& options, const Profile& profile, Spool& spool)
      : options_(options),
        profile_(profile),
        params_(options.params.empty() ? profile.default_params : options.params),
        format_(options.format.empty() ? profile.default_format : options.format),
        spool_(spool) {}

  uint64_t size() const { return lines_.size(); }

  // InvalidArgument means that the row is at fault.
  absl::Status Add(const ListRow& row, std::string columns) {
    KG_RETURN_IF_ERROR(CheckId(row.device_id));
    const auto [earlier, is_new] =
        lines_.try_emplace(ShortDigest(Composed(row.device_id)), row.line);
    if (!is_new) {
      return absl::InvalidArgumentError(absl::StrCat("device_id \"", Shown(row.device_id),
                                                     "\" is already on line ", earlier->second));
    }
    KG_ASSIGN_OR_RETURN(const std::optional<PublicHalf> recipient, RecipientOf(row));
    KG_RETURN_IF_ERROR(CheckAllAreSealedOrNone(row, recipient.has_value()));
    KG_ASSIGN_OR_RETURN(Group * group, GroupOf(row.params.empty() ? params_ : row.params));
    v1::FleetPart& part = group->part;
    // A request with several recipients names one for each key, and so cannot be long.
    const auto is_full_for_several = [&] {
      return std::cmp_greater_equal(part.devices_size(), kMaxRecipients);
    };
    if (recipient.has_value() &&
        (part.recipients().empty() || *part.recipients().rbegin() != AsText(recipient->der()))) {
      if (is_full_for_several()) KG_RETURN_IF_ERROR(Flush(*group));
      part.add_recipients(AsText(recipient->der()));
    }
    v1::FleetDevice& device = *part.add_devices();
    device.set_id(row.device_id);
    device.set_line(row.line);
    device.set_recipient(std::max(part.recipients_size() - 1, 0));
    group->column_bytes += columns.size();
    device.set_columns(std::move(columns));
    const bool is_full = group->column_bytes >= kColumnBytesPerPart ||
                         std::cmp_greater_equal(part.devices_size(), group->size) ||
                         (part.recipients_size() > 1 && is_full_for_several());
    return is_full ? Flush(*group) : absl::OkStatus();
  }

  absl::Status Finish() {
    for (auto& [name, group] : groups_) KG_RETURN_IF_ERROR(Flush(group));
    return absl::OkStatus();
  }

 private:
  struct Group {
    v1::FleetPart part;
    uint64_t size = 0;
    size_t column_bytes = 0;
  };

  absl::StatusOr<Group*> GroupOf(const std::string& name) {
    if (name.empty()) {
      return WithCause(absl::InvalidArgumentError("it names no params"), Cause::kRowNeedsSet);
    }
    if (const auto known = groups_.find(name); known != groups_.end()) return &known->second;
    if (groups_.size() == kMostSets) {
      return absl::InvalidArgumentError("a list names up to 10,000 different params");
    }
    KG_ASSIGN_OR_RETURN(const ParameterSet params, FindParameterSet(name));
    KG_RETURN_IF_ERROR(CheckNotExperimental(params, options_.experimental));
    KG_RETURN_IF_ERROR(profile_.check(params));
    KG_ASSIGN_OR_RETURN(const KeyFormat* format, FindFormat(format_));
    KG_ASSIGN_OR_RETURN(const FormatPlan plan, format->Plan(params));
    if (plan.suffixes.size() > 1) {
      return absl::InvalidArgumentError("a device gets one key file, and this format has several");
    }
    Group& group = groups_[name];
    group.part.set_params(params.name);
    group.part.set_format(format_);
    group.part.set_profile(profile_.name);
    group.part.set_version(VersionOf(group.part));
    const uint64_t cost = CompressionsPerKey(params);
    group.size = std::clamp<uint64_t>(
        options_.part_size > 0 ? options_.part_size : kCompressionsPerPart / cost, 1,
        options_.long_parts ? kLongestPart : kMaxRecipients);
    return &group;
  }

  absl::StatusOr<std::optional<PublicHalf>> RecipientOf(const ListRow& row) {
    if (row.recipient.empty()) return options_.recipient;
    if (row.recipient != last_recipient_cell_) {
      const absl::StatusOr<PublicHalf> key =
          row.recipient.size() >= kShortestInlineKey || row.recipient.starts_with("-----")
              ? PublicHalf::Parse(AsBytes(row.recipient), KeyUse::kRecipient)
              : PublicHalf::Read(options_.path.parent_path() / row.recipient, KeyUse::kRecipient);
      if (absl::IsUnavailable(key.status())) return key.status();
      if (!key.ok()) {
        return absl::InvalidArgumentError(absl::StrCat("its recipient: ", key.status().message()));
      }
      last_recipient_ = *key;
      last_recipient_cell_ = row.recipient;
    }
    return last_recipient_;
  }

  // A cell that was left empty by mistake must not lead to an open key among sealed ones.
  absl::Status CheckAllAreSealedOrNone(const ListRow& row, bool is_sealed) {
    if (!first_.has_value()) first_ = {row.line, is_sealed};
    if (first_->second == is_sealed) return absl::OkStatus();
    return WithCause(
        absl::InvalidArgumentError(absl::StrCat("it has ", is_sealed ? "a" : "no",
                                                " recipient, unlike line ", first_->first)),
        Cause::kNeedsRecipient);
  }

  absl::Status Flush(Group& group) {
    v1::FleetPart& part = group.part;
    if (part.devices().empty()) return absl::OkStatus();
    const std::string bytes = part.SerializeAsString();
    part.clear_devices();
    part.clear_recipients();
    group.column_bytes = 0;
    return spool_.Add(bytes);
  }

  const ListOptions& options_;
  const Profile& profile_;
  const std::string params_;
  const std::string format_;
  Spool& spool_;
  absl::flat_hash_map<Digest128, uint64_t> lines_;
  std::map<std::string, Group> groups_;
  std::optional<std::pair<uint64_t, bool>> first_;
  std::string last_recipient_cell_;
  std::optional<PublicHalf> last_recipient_;
};

}  // namespace

absl::StatusOr<DeviceList> DeviceList::Read(const ListOptions& options) {
  if (!options.params.empty()) KG_RETURN_IF_ERROR(FindParameterSet(options.params).status());
  KG_ASSIGN_OR_RETURN(const Profile profile, FindProfile(options.profile));
  KG_ASSIGN_OR_RETURN(const ColumnNames names, ColumnNames::WithIdColumn(options.id_column));
  KG_ASSIGN_OR_RETURN(Spool spool, Spool::Create());
  DeviceList list(std::move(spool));
  PartMaker maker(options, profile, list.spool_);
  ColumnKeeper keeper(options.columns, list.notices_);
  ListProblems problems(options.path);
  const auto take = [&](const ListRow& row) {
    list.is_export_ = row.is_exported;
    absl::StatusOr<std::string> columns = keeper.Keep(row);
    absl::Status status = columns.ok() ? maker.Add(row, *std::move(columns)) : columns.status();
    if (!absl::IsInvalidArgument(status)) return status;
    problems.Add(row.line, status);
    return absl::OkStatus();
  };
  KG_ASSIGN_OR_RETURN(std::string assumed,
                      ReadList(options.path, options.limits, problems, take, names));
  KG_RETURN_IF_ERROR(problems.status());
  if (maker.size() == 0)
    return AboutFile(options.path, absl::InvalidArgumentError("it lists no device"));
  if (const absl::Status kept = keeper.Finish(); !kept.ok()) return AboutFile(options.path, kept);
  KG_RETURN_IF_ERROR(maker.Finish());
  list.size_ = maker.size();
  if (!assumed.empty()) list.notices_.push_back(std::move(assumed));
  return list;
}

absl::StatusOr<DeviceList> DeviceList::Of(absl::Span<const KnownDevice> devices,
                                          const ListOptions& options) {
  KG_ASSIGN_OR_RETURN(Spool spool, Spool::Create());
  DeviceList list(std::move(spool));
  for (const auto& [last, recipient] : devices) {
    ListOptions own = options;
    own.recipient = recipient;
    if (own.params.empty()) {
      own.params = last.params;
      own.experimental = true;  // It was allowed for the last key.
    }
    if (own.profile.empty()) own.profile = last.profile;
    if (own.format.empty() && own.profile == last.profile) own.format = last.format;
    KG_ASSIGN_OR_RETURN(const Profile profile, FindProfile(own.profile));
    PartMaker maker(own, profile, list.spool_);
    KG_RETURN_IF_ERROR(maker.Add({++list.size_, last.device_id, "", "", {}}, ""));
    KG_RETURN_IF_ERROR(maker.Finish());
  }
  return list;
}

absl::Status DeviceList::ForEachPart(const std::function<absl::Status(v1::FleetPart&)>& use) const {
  return spool_.ForEach([&](const std::string& record) {
    v1::FleetPart part;
    if (!part.ParseFromString(record)) return absl::InternalError("a temporary file has changed");
    return use(part);
  });
}

}  // namespace keygrove
