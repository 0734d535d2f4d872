#include "client/fleet/device_list.h"

#include <algorithm>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/file_io.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "client/fleet/list_reader.h"
#include "client/fleet/manifest.h"
#include "keys/formats/format.h"
#include "rpc/size_limits.h"

namespace keygrove {
namespace {

constexpr size_t kLongestId = 256;
// No path is this long, and every key is longer.
constexpr size_t kShortestInlineKey = 1000;
// What a crash may cost a worker: about a minute of two cores.
constexpr uint64_t kCompressionsPerPart = 10'000'000'000;

// 1.23E+11, 1,23E+11 or 1e+15, but not the hex digits 12E4.
bool IsScientific(std::string_view id) {
  const size_t at = absl::AsciiStrToUpper(id).find("E+");
  const auto is_number = [](std::string_view text) {
    return !text.empty() && absl::ascii_isdigit(text[0]) &&
           text.find_first_not_of("0123456789.,") == std::string_view::npos;
  };
  return at != std::string::npos && is_number(id.substr(0, at)) && is_number(id.substr(at + 2));
}

absl::Status CheckId(const std::string& id) {
  const auto wrong = [&](std::string_view what) {
    return absl::InvalidArgumentError(
        absl::StrCat("device_id \"", Shown(id.substr(0, kLongestId)), "\" ", what));
  };
  if (id.empty()) return absl::InvalidArgumentError("device_id is empty");
  if (id.size() > kLongestId) return wrong("is longer than 256 bytes");
  if (!IsUtf8(id)) {
    return absl::InvalidArgumentError(
        "device_id is in some other encoding than UTF-8 or UTF-16; save the list as \"CSV UTF-8\"");
  }
  if (std::ranges::any_of(id, absl::ascii_iscntrl)) return wrong("holds a control character");
  if (IsScientific(id)) {
    return wrong("looks like a number that a spreadsheet has rounded; format the column as text");
  }
  return absl::OkStatus();
}

absl::Status SpoolError() { return FileError("use", "a temporary file"); }

class PartMaker {
 public:
  PartMaker(const ListOptions& options, FILE* spool) : options_(options), spool_(spool) {}

  uint64_t size() const { return lines_.size(); }

  // InvalidArgument means that the row is at fault.
  absl::Status Add(const ListRow& row) {
    KG_RETURN_IF_ERROR(CheckId(row.device_id));
    const auto [earlier, is_new] = lines_.try_emplace(ShortDigest(row.device_id), row.line);
    if (!is_new) {
      return absl::InvalidArgumentError(absl::StrCat("device_id \"", Shown(row.device_id),
                                                     "\" is already on line ", earlier->second));
    }
    KG_ASSIGN_OR_RETURN(const std::optional<PublicHalf> recipient, RecipientOf(row));
    KG_RETURN_IF_ERROR(CheckAllAreSealedOrNone(row, recipient.has_value()));
    KG_ASSIGN_OR_RETURN(Group * group, GroupOf(row.params.empty() ? options_.params : row.params));
    v1::FleetPart& part = group->part;
    if (recipient.has_value() &&
        (part.recipients().empty() || *part.recipients().rbegin() != AsText(recipient->der()))) {
      part.add_recipients(AsText(recipient->der()));
    }
    v1::FleetDevice& device = *part.add_devices();
    device.set_id(row.device_id);
    device.set_line(row.line);
    device.set_recipient(std::max(part.recipients_size() - 1, 0));
    return std::cmp_less(part.devices_size(), group->size) ? absl::OkStatus() : Flush(part);
  }

  absl::Status Finish() {
    for (auto& [name, group] : groups_) KG_RETURN_IF_ERROR(Flush(group.part));
    return fflush(spool_) == 0 ? absl::OkStatus() : SpoolError();
  }

 private:
  struct Group {
    v1::FleetPart part;
    uint64_t size = 0;
  };

  absl::StatusOr<Group*> GroupOf(const std::string& name) {
    if (name.empty())
      return absl::InvalidArgumentError("it names no params, and --params is not given");
    if (const auto known = groups_.find(name); known != groups_.end()) return &known->second;
    KG_ASSIGN_OR_RETURN(const ParameterSet params, FindParameterSet(name));
    KG_ASSIGN_OR_RETURN(const KeyFormat* format, FindFormat(options_.format));
    KG_ASSIGN_OR_RETURN(const FormatPlan plan, format->Plan(params));
    if (plan.suffixes.size() > 1) {
      return absl::InvalidArgumentError("a device gets one key file, and this format has several");
    }
    Group& group = groups_[name];
    group.part.set_version(kFleetPartVersion);
    group.part.set_params(params.name);
    group.part.set_format(options_.format.empty() ? std::string(kOwnFormat) : options_.format);
    uint64_t cost = 0;
    for (const TreeParams& tree : params.levels) cost += CompressionsPerTree(tree);
    group.size = std::clamp<uint64_t>(
        options_.part_size > 0 ? options_.part_size : kCompressionsPerPart / cost, 1,
        kMaxRecipients);
    return &group;
  }

  absl::StatusOr<std::optional<PublicHalf>> RecipientOf(const ListRow& row) {
    if (row.recipient.empty()) return options_.recipient;
    if (row.recipient != last_recipient_cell_) {
      const absl::StatusOr<PublicHalf> key =
          row.recipient.size() >= kShortestInlineKey || row.recipient.starts_with("-----")
              ? PublicHalf::Parse(AsBytes(row.recipient), KeyUse::kRecipient)
              : PublicHalf::Read(options_.path.parent_path() / row.recipient, KeyUse::kRecipient);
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
    return absl::InvalidArgumentError(absl::StrCat("it has ", is_sealed ? "a" : "no",
                                                   " recipient, unlike line ", first_->first,
                                                   "; fill in the column, or give --recipient"));
  }

  absl::Status Flush(v1::FleetPart& part) {
    if (part.devices().empty()) return absl::OkStatus();
    const std::string bytes = part.SerializeAsString();
    const uint64_t size = bytes.size();
    part.clear_devices();
    part.clear_recipients();
    if (fwrite(&size, sizeof(size), 1, spool_) == 1 && fwrite(bytes.data(), size, 1, spool_) == 1) {
      return absl::OkStatus();
    }
    return SpoolError();
  }

  const ListOptions& options_;
  FILE* spool_;
  absl::flat_hash_map<Digest128, uint32_t> lines_;
  std::map<std::string, Group> groups_;
  std::optional<std::pair<uint64_t, bool>> first_;
  std::string last_recipient_cell_;
  std::optional<PublicHalf> last_recipient_;
};

}  // namespace

absl::StatusOr<DeviceList> DeviceList::Read(const ListOptions& options) {
  if (!options.params.empty()) KG_RETURN_IF_ERROR(FindParameterSet(options.params).status());
  Spool spool(tmpfile(), &fclose);
  if (spool == nullptr) return SpoolError();
  PartMaker maker(options, spool.get());
  ListProblems problems(options.path);
  KG_RETURN_IF_ERROR(ReadList(options.path, problems, [&](const ListRow& row) {
    if (maker.size() == kMaxDevices) {
      return AboutFile(options.path,
                       absl::InvalidArgumentError("a list holds up to 10,000,000 devices"));
    }
    absl::Status status = maker.Add(row);
    if (!absl::IsInvalidArgument(status)) return status;
    problems.Add(row.line, status.message());
    return absl::OkStatus();
  }));
  KG_RETURN_IF_ERROR(problems.status());
  if (maker.size() == 0)
    return AboutFile(options.path, absl::InvalidArgumentError("it lists no device"));
  KG_RETURN_IF_ERROR(maker.Finish());
  return DeviceList(std::move(spool), maker.size());
}

absl::Status DeviceList::ForEachPart(const std::function<absl::Status(v1::FleetPart&)>& use) const {
  if (fseek(spool_.get(), 0, SEEK_SET) != 0) return SpoolError();
  for (uint64_t size = 0; fread(&size, sizeof(size), 1, spool_.get()) == 1;) {
    std::string bytes(size, 0);
    v1::FleetPart part;
    if (fread(bytes.data(), size, 1, spool_.get()) != 1 || !part.ParseFromString(bytes)) {
      return SpoolError();
    }
    KG_RETURN_IF_ERROR(use(part));
  }
  return ferror(spool_.get()) == 0 ? absl::OkStatus() : SpoolError();
}

}  // namespace keygrove
