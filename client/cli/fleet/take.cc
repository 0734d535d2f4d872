// keygrove take
#include "fleet/handout/take.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cli/advice.h"
#include "client/cli/commands.h"
#include "client/cli/fleet/fleet_flags.h"
#include "client/cli/output.h"
#include "fleet/devices/device.h"
#include "fleet/devices/refusal.h"
#include "fleet/station/station.h"

namespace keygrove {
namespace {

struct TakeFlags {
  FleetFlags fleet;
  std::optional<std::string> device;
  std::optional<std::string> tray;
  std::string id_column;
  std::optional<std::string> recipient;
  bool any_recipient = false;
  std::string out;
  bool json = false;

  bool is_to_stdout() const { return out == "-" || out == "/dev/stdout"; }
};

Record TakenRecord(const v1::DeviceRecord& key, const std::string& file) {
  return {{"device_id", key.device_id()},
          {"params", key.params()},
          {"public_key", key.public_key()},
          {"file", file},
          {"sealed", false},
          {"generation", uint64_t{key.generation()}}};
}

absl::Status TakeFromFolder(const TakeFlags& flags) {
  TakeOptions options = {flags.fleet.folder, *flags.device, flags.out, &Note};
  options.takes_for_any_recipient = flags.any_recipient;
  if (flags.recipient.has_value()) {
    KG_ASSIGN_OR_RETURN(const PublicHalf own,
                        PublicHalf::Read(*flags.recipient, KeyUse::kRecipient));
    options.recipient = own.fingerprint();
  }
  KG_ASSIGN_OR_RETURN(const ManifestEntry entry, TakeKey(options));
  Record record = {{"device_id", entry.device_id},
                   {"params", entry.params},
                   {"public_key", entry.public_key},
                   {"file", flags.out},
                   {"sealed", !entry.recipient.empty()}};
  if (!entry.recipient.empty()) record.emplace_back("recipient", entry.recipient);
  PrintRecord(record, flags.json);
  return absl::OkStatus();
}

// Nothing if --out names a file.
absl::StatusOr<std::optional<Descriptor>> OpenPipe(const TakeFlags& flags) {
  struct stat facts = {};
  const bool to_stdout = flags.is_to_stdout();
  const int found = to_stdout ? fstat(STDOUT_FILENO, &facts) : stat(flags.out.c_str(), &facts);
  if (found != 0 || (!S_ISFIFO(facts.st_mode) && !S_ISSOCK(facts.st_mode))) {
    if (!to_stdout) return std::nullopt;
    return absl::InvalidArgumentError(
        "a private key goes to standard output only if that is a pipe; name a file for it");
  }
  Descriptor pipe(to_stdout ? dup(STDOUT_FILENO) : open(flags.out.c_str(), O_WRONLY | O_CLOEXEC));
  if (!pipe.valid()) return FileError("write", flags.out);
  if (pollfd reader = {pipe.get(), 0, 0}; poll(&reader, 1, 0) != 0) {
    return FileError("write", flags.out, EPIPE);
  }
  return pipe;
}

absl::Status TakeFromServer(FleetClient& server, const TakeFlags& flags) {
  KG_ASSIGN_OR_RETURN(const std::string id, CanonicalId(*flags.device));
  KG_ASSIGN_OR_RETURN(const std::optional<Descriptor> pipe, OpenPipe(flags));
  if (!pipe.has_value()) {
    KG_ASSIGN_OR_RETURN(const v1::DeviceRecord record, TakeIntoFile(server, id, flags.out));
    PrintRecord(TakenRecord(record, flags.out), flags.json);
    return absl::OkStatus();
  }
  KG_ASSIGN_OR_RETURN(const KeyInMemory key, TakeIntoMemory(server, id));
  if (const absl::Status written = WriteAll(pipe->get(), flags.out, key.file.Reveal());
      !written.ok()) {
    return absl::UnavailableError(absl::StrCat(
        written.message(), "; the key is lost, and `keygrove retire --replace` allows another"));
  }
  if (!flags.is_to_stdout()) PrintRecord(TakenRecord(key.record, flags.out), flags.json);
  return absl::OkStatus();
}

// One board that is refused does not hold up the others.
absl::Status TakeTray(FleetClient& server, const TakeFlags& flags) {
  std::vector<std::string> ids;
  absl::flat_hash_set<std::string> seen;
  KG_RETURN_IF_ERROR(ForEachListedId(*flags.tray, flags.id_column, [&](std::string id) {
    if (seen.insert(id).second) ids.push_back(std::move(id));
  }));
  if (flags.is_to_stdout()) return absl::InvalidArgumentError("a tray's keys need a folder");
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Create(flags.out));
  uint64_t refused = 0;
  for (const std::string& id : ids) {
    const std::filesystem::path file = folder.path() / (FileStemFor(id) + ".key");
    KG_ASSIGN_OR_RETURN(const bool is_there, Exists(file));
    const absl::StatusOr<v1::DeviceRecord> record =
        is_there ? ConfirmFile(server, id, file) : TakeIntoFile(server, id, file);
    const absl::Status status = ReportRefusal(id, record.status(), flags.json);
    if (status.ok() && flags.json) PrintJson(TakenRecord(*record, file));
    if (status.ok()) continue;
    const std::string why = ReasonOf(status);
    if (why.empty() || why == reason::kUnknownFleet || absl::IsResourceExhausted(status)) {
      return status;
    }
    Warn(MessageWithAdvice(status, kCommandAdvice));
    ++refused;
  }
  Note(absl::StrCat(Shown(folder.path()), " has the keys of ",
                    Counted(ids.size() - refused, "device")));
  if (refused == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(Counted(refused, "device"), " got no key"));
}

absl::Status RunTake(const TakeFlags& flags) {
  if (flags.device.has_value() == flags.tray.has_value()) {
    return absl::InvalidArgumentError("give either --device or --tray");
  }
  if (flags.recipient.has_value() && flags.any_recipient) {
    return absl::InvalidArgumentError("give --recipient or --any-recipient, not both");
  }
  if (flags.fleet.name.empty() ? flags.tray.has_value()
                               : flags.recipient.has_value() || flags.any_recipient) {
    return absl::InvalidArgumentError("--tray goes with --fleet, and --recipient with a folder");
  }
  const auto report = [&](const absl::Status& status) {
    // The reader of a key must not take a refusal for one.
    return ReportRefusal(flags.device.value_or(""), status, flags.json && !flags.is_to_stdout());
  };
  const absl::StatusOr<std::unique_ptr<FleetClient>> server = flags.fleet.Connect();
  if (!server.ok()) return report(server.status());
  if (flags.tray.has_value()) return TakeTray(**server, flags);
  return report(*server == nullptr ? TakeFromFolder(flags) : TakeFromServer(**server, flags));
}

}  // namespace

void AddTakeCommand(CommandLine& line) {
  Command take = line.AddCommand("take", "Get one device's key from a fleet, exactly once",
                                 "take fleet --device A1 --out station.key");
  auto& flags = take.Keep<TakeFlags>();
  flags.fleet.Add(take);
  take.Add("--device", flags.device, "The device's id");
  take.Add("--tray", flags.tray, "Instead, from a server: a list of devices");
  take.Add("--id-column", flags.id_column, "The list's column of ids (default: device_id)");
  take.Switch("--distinct-ids", flags.fleet.distinct_ids,
              "From a server: count ids such as 17 and 00017 as different devices");
  take.Add("--recipient", flags.recipient,
           "From a folder: take the key only if it is sealed to this public key");
  take.Switch("--any-recipient", flags.any_recipient,
              "From a folder: take the key whoever it is sealed to");
  take.Add("-o,--out", flags.out, "The new file. From a server also a pipe, or a tray's folder")
      .Required();
  AddJsonFlag(take, flags.json);
  take.Runs([&] { return RunTake(flags); });
}

}  // namespace keygrove
