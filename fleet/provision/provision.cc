#include "fleet/provision/provision.h"

#include <functional>
#include <future>
#include <map>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/cause.h"
#include "base/crypto/sha256.h"
#include "base/status_macros.h"
#include "fleet/list/list_row.h"
#include "fleet/list/spreadsheet.h"
#include "fleet/manifest/ownership.h"
#include "fleet/manifest/sealed_manifest.h"
#include "fleet/provision/attempt.h"
#include "fleet/provision/fleet_folder.h"
#include "fleet/provision/rework.h"
#include "keys/formats/profile.h"
#include "keys/sealing/sealed_file.h"
#include "rpc/durations.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;
using Mode = ProvisionOptions::Mode;

// A crash costs a single machine this much finished work, and that of a commit that has just begun.
constexpr absl::Duration kCommitInterval = absl::Milliseconds(250);
constexpr absl::Duration kPauseForServer = absl::Milliseconds(200);

struct KeyCost {
  absl::Duration time;
  uint64_t bytes = 0;
  uint64_t line_bytes = 0;
};

struct PartProgress {
  int keys_stored = 0;
  bool has_failed_here = false;  // A disk's errors have the same code as a server that is away.
};

class Provisioner {
 public:
  Provisioner(Client* client, const ProvisionOptions& options, ProvisionSummary& summary)
      : client_(client), options_(options), summary_(summary), rework_(options) {}

  absl::Status Run() {
    // A request that the server refuses should leave no folder behind.
    KG_RETURN_IF_ERROR(has_list() ? ReadListFile()
                                  : SealedManifest::Open(options_.folder).status());
    KG_ASSIGN_OR_RETURN(const std::set<std::string> watched, rework_.ReadRetirements());
    if (options_.mode == Mode::kDryRun) return DryRun(watched);
    if (options_.mode == Mode::kPlan && options_.trust.lacks_workers()) {
      return WithCause(absl::InvalidArgumentError(
                           "the issuer signs only keys from workers that it trusts, and has none"),
                       Cause::kNeedsWorkerTrust);
    }
    KG_ASSIGN_OR_RETURN(folder_, FleetFolder::Open(options_.folder, options_.trust, watched));
    KG_RETURN_IF_ERROR(Compare(folder_->ledger(), folder_->replaced()));
    KG_RETURN_IF_ERROR(list_->ForEachPart([&](const v1::FleetPart& part) {
      return folder_->KeepRecipients(
          std::vector<std::string>(part.recipients().begin(), part.recipients().end()));
    }));
    if (summary_.needed == 0) return folder_->FinishRun();
    KG_RETURN_IF_ERROR(rework_.RetireNamed(folder_->ledger()));
    keys_before_ = folder_->ledger().keys();
    absl::Status status = Work();
    if (options_.mode == Mode::kMake) status.Update(folder_->CloseJobs());
    summary_.made = folder_->ledger().keys() - keys_before_;
    return status.ok() ? folder_->FinishRun() : status;
  }

 private:
  bool has_list() const { return !options_.list.path.empty(); }

  void NotifyOfList(std::string_view notice) const {
    options_.notify(absl::StrCat(Shown(options_.list.path), ": ", notice));
  }

  absl::Status ReadListFile() {
    ListOptions list_options = options_.list;
    list_options.long_parts =
        options_.mode != Mode::kPlan && client_ != nullptr && client_->is_embedded();
    return UseList(DeviceList::Read(list_options));
  }

  absl::Status UseList(absl::StatusOr<DeviceList> list) {
    KG_ASSIGN_OR_RETURN(list_, std::move(list));
    summary_.listed = list_->size();
    for (const std::string& notice : list_->notices()) NotifyOfList(notice);
    return list_->ForEachPart([&](const v1::FleetPart& part) { return Survey(part); });
  }

  absl::Status DryRun(const std::set<std::string>& watched) {
    Ledger ledger(watched);
    KG_ASSIGN_OR_RETURN(ManifestState manifest,
                        ManifestState::Read(options_.folder, options_.trust.issuer, ledger));
    // It takes no lock, so a run in progress can make a sound folder look otherwise for a moment.
    absl::Status obstacle =
        Provenance::Establish(options_.folder, options_.trust, ledger, manifest).status();
    if (obstacle.ok()) obstacle = Ownership::Check(options_.folder).status();
    if (!obstacle.ok()) {
      options_.advise(Reworded(
          obstacle, absl::StrCat("unless a run is in progress, a real one would stop here: ",
                                 obstacle.message())));
    }
    return Compare(ledger, {});
  }

  absl::Status Survey(const v1::FleetPart& part) {
    if (options_.mode == Mode::kPlan && part.recipients().empty()) {
      return WithCause(absl::InvalidArgumentError(
                           "keys that workers make stay sealed, but these have no recipient"),
                       Cause::kNeedsRecipient);
    }
    if (client_ == nullptr || costs_.contains(part.params())) return absl::OkStatus();
    const v1::KeySpec spec = SpecFor(part, options_.base);
    const auto answer = client_->Estimate(spec, /*promptly=*/options_.mode == Mode::kMake);
    KG_RETURN_IF_ERROR(ExplainRefusal(*client_, spec, answer.status()));
    const v1::EstimateResponse& estimate = *answer;
    const size_t public_key_size = estimate.params().public_key_bytes();
    ManifestEntry sample = EntryFor(part, part.devices(0));
    sample.public_key = ToHex(Bytes(public_key_size));
    sample.key_sha256 = Sha256Hex({});
    KeyCost& cost = costs_[part.params()];
    cost = {FromMessage(estimate.duration()) / part.devices_size(), estimate.private_key_bytes(),
            sample.ToLine().size()};
    if (!part.recipients().empty()) {
      KG_ASSIGN_OR_RETURN(const PublicHalf recipient,
                          PublicHalf::Parse(AsBytes(part.recipients(0)), KeyUse::kRecipient));
      KG_ASSIGN_OR_RETURN(const uint64_t sealing,
                          SealingOverhead(recipient, public_key_size, options_.seal_signature_size,
                                          part.devices_size()));
      cost.bytes += sealing;
    }
    // As the user gave it, the set's name may hold the verifier's other settings.
    const std::string& given = options_.list.params;
    const bool is_given = FindParameterSet(given).value_or(ParameterSet()).name == part.params();
    const std::string settings = SettingsFor(part.profile(), is_given ? given : part.params());
    if (!settings.empty()) options_.notify(absl::StrCat("build the verifier with ", settings));
    if (!estimate.caveat().empty()) options_.notify(estimate.caveat());
    return absl::OkStatus();
  }

  // Settles which devices are to be replaced, counts the work, and refuses rows that have changed.
  absl::Status Compare(const Ledger& ledger, const std::set<std::string>& just_replaced) {
    KG_RETURN_IF_ERROR(rework_.Settle(ledger, just_replaced));
    if (!has_list()) KG_RETURN_IF_ERROR(UseList(rework_.ListOfNamed(ledger)));
    std::map<std::string, std::string> unlisted = rework_.replacing();
    uint64_t with_other_columns = 0;
    ListProblems problems(options_.list.path);
    KG_RETURN_IF_ERROR(FindLookalikes(ledger, problems));
    bool adds_open_keys = false;
    KG_RETURN_IF_ERROR(list_->ForEachPart([&](v1::FleetPart& part) {
      SpellAsStored(ledger, part);
      for (const v1::FleetDevice& device : part.devices()) {
        unlisted.erase(device.id());
        if (Needs(ledger, device)) continue;
        const ManifestEntry listed = EntryFor(part, device);
        if (!listed.columns.empty() && !ledger.HasSameColumns(listed)) ++with_other_columns;
        if (!ledger.HasSameRow(listed)) {
          const absl::Status changed = absl::InvalidArgumentError(
              absl::StrCat("device \"", Shown(device.id()),
                           "\" has a key with other parameters, format, profile or recipient"));
          problems.Add(device.line(), WithCause(changed, Cause::kRowChanged));
        }
      }
      KeepNeeded(ledger, part);
      adds_open_keys = adds_open_keys || (!part.devices().empty() && part.recipients().empty());
      summary_.needed += part.devices_size();
      summary_.replaced += std::ranges::count_if(part.devices(), &v1::FleetDevice::generation);
      const KeyCost& cost = costs_[part.params()];
      summary_.estimate += cost.time * part.devices_size();
      summary_.key_bytes += cost.bytes * part.devices_size();
      summary_.total_bytes += (cost.bytes + cost.line_bytes) * part.devices_size();
      return absl::OkStatus();
    }));
    if (std::ranges::any_of(rework_.named(),
                            [&](const auto& id) { return unlisted.contains(id); })) {
      return absl::InvalidArgumentError("a device that is to be replaced is not on the list");
    }
    KG_RETURN_IF_ERROR(problems.status());
    if (has_list() && !unlisted.empty()) {
      NotifyOfList(absl::StrCat("it lacks ", unlisted.size(),
                                " of the devices that wait for a new key, such as \"",
                                Shown(unlisted.begin()->first), "\""));
    }
    if (with_other_columns > 0 && !list_->is_export()) {
      NotifyOfList(
          absl::StrCat("in ", with_other_columns,
                       " of its rows the other columns are not those that the key was made "
                       "with; the export has them only if it is given this list"));
    }
    if (!adds_open_keys || !ledger.has_sealed_keys() || options_.mixes_open_keys)
      return absl::OkStatus();
    return WithCause(absl::InvalidArgumentError(
                         "the fleet has sealed keys, but these would be stored unencrypted"),
                     Cause::kOpenAmongSealed);
  }

  // A list that a spreadsheet has saved again has an id in another form in place of the known one.
  // One that has both forms means two devices.
  absl::Status FindLookalikes(const Ledger& ledger, ListProblems& problems) const {
    if (options_.takes_lookalikes || ledger.keys() == 0) return absl::OkStatus();
    struct Suspect {
      uint64_t line;
      Digest128 form;
      uint64_t known;
    };
    std::vector<Suspect> suspects;
    absl::flat_hash_map<Digest128, uint32_t> known_and_listed;
    KG_RETURN_IF_ERROR(list_->ForEachPart([&](const v1::FleetPart& part) {
      for (const v1::FleetDevice& device : part.devices()) {
        const std::string id = ledger.StoredId(device.id());
        if (ledger.KeysOf(id) > 0) {
          for (const std::string& form : ResavedForms(id)) ++known_and_listed[ShortDigest(form)];
          continue;
        }
        for (const std::string& form : FormsOfOriginals(id)) {
          const uint64_t known = ledger.DevicesResavedAs(form);
          if (known > 0) suspects.push_back({device.line(), ShortDigest(form), known});
        }
      }
      return absl::OkStatus();
    }));
    const absl::Status doubt = WithCause(
        absl::InvalidArgumentError("its id is that of a device with a key, but for leading zeros, "
                                   "an apostrophe, or how a spreadsheet writes a number or a date"),
        Cause::kLookalike);
    uint64_t named = 0;
    for (const Suspect& suspect : suspects) {
      if (suspect.line == named || known_and_listed[suspect.form] >= suspect.known) continue;
      named = suspect.line;
      problems.Add(suspect.line, doubt);
    }
    return absl::OkStatus();
  }

  static void SpellAsStored(const Ledger& ledger, v1::FleetPart& part) {
    for (v1::FleetDevice& device : *part.mutable_devices()) {
      device.set_id(ledger.StoredId(device.id()));
    }
  }

  bool Needs(const Ledger& ledger, const v1::FleetDevice& device) const {
    return ledger.KeysOf(device.id()) == 0 || rework_.replacing().contains(device.id());
  }

  void KeepNeeded(const Ledger& ledger, v1::FleetPart& part) const {
    google::protobuf::RepeatedPtrField<v1::FleetDevice> needed;
    for (v1::FleetDevice& device : *part.mutable_devices()) {
      if (!Needs(ledger, device)) continue;
      device.set_generation(ledger.KeysOf(device.id()));
      if (device.generation() > 0) {
        device.set_supersedes(rework_.replacing().at(device.id()));
        if (device.columns().empty() && !options_.list.columns.none) {
          device.set_columns(ledger.LastOfWatched(device.id()).columns);
        }
      }
      *needed.Add() = std::move(device);
    }
    *part.mutable_devices() = std::move(needed);
  }

  absl::Status Work() {
    KG_ASSIGN_OR_RETURN(summary_.job, folder_->StartJob());
    absl::Status status = list_->ForEachPart([&](v1::FleetPart& part) {
      std::unique_lock lock = folder_->HoldLedger();
      SpellAsStored(folder_->ledger(), part);
      KeepNeeded(folder_->ledger(), part);
      lock.unlock();
      if (part.devices().empty()) return absl::OkStatus();
      if (options_.mode == Mode::kMake) return Make(part);
      part.set_verifies_fully(options_.base.verification() == v1::VERIFICATION_FULL);
      part.set_version(VersionOf(part));
      return folder_->Plan(summary_.job, summary_.parts++, part);
    });
    status.Update(StartCommit());
    status.Update(FinishCommit());
    return status;
  }

  // Keys that were on their way when the server went have reached no one, so their devices simply
  // get others.
  absl::Status Make(v1::FleetPart& part) {
    std::optional<absl::Time> deadline;
    while (true) {
      const absl::Time start = absl::Now();
      PartProgress request;
      absl::Status status = Ask(part, request);
      time_done_ += costs_[part.params()].time * request.keys_stored;
      const bool is_away = absl::IsUnavailable(status) || absl::IsCancelled(status);
      if (!is_away || request.has_failed_here || client_->is_embedded() || client_->interrupted()) {
        return status;
      }
      part.mutable_devices()->DeleteSubrange(0, request.keys_stored);
      if (part.devices().empty()) return absl::OkStatus();
      // A tall key may take longer than the patience to make.
      if (request.keys_stored > 0 || absl::Now() - start > options_.patience) deadline.reset();
      const bool is_news = !deadline.has_value();
      if (is_news) deadline = absl::Now() + options_.patience;
      if (absl::Now() >= *deadline) return status;
      if (is_news) options_.notify(absl::StrCat(status.message(), "; waiting for the server"));
      KG_RETURN_IF_ERROR(StartCommit());
      absl::SleepFor(kPauseForServer);
    }
  }

  absl::Status Ask(const v1::FleetPart& part, PartProgress& request) {
    const absl::Duration part_time = costs_[part.params()].time * part.devices_size();
    return MakeDeviceKeys(*client_, part, options_.base,
                          [&](const v1::Progress& progress, absl::Span<const DeviceKey> keys) {
                            absl::Status stored = Store(keys);
                            request.has_failed_here = !stored.ok();
                            request.keys_stored += static_cast<int>(keys.size());
                            if (stored.ok()) ShowProgress(part_time * progress.fraction_done());
                            return stored;
                          });
  }

  absl::Status Store(absl::Span<const DeviceKey> keys) {
    if (attempt_ == nullptr) {
      KG_ASSIGN_OR_RETURN(attempt_, Attempt::Begin(summary_.job));
    }
    KG_RETURN_IF_ERROR(attempt_->Add(keys));
    uncommitted_ += keys.size();
    return absl::Now() > last_commit_ + kCommitInterval ? StartCommit() : absl::OkStatus();
  }

  void ShowProgress(absl::Duration done_of_part) const {
    if (!options_.on_progress) return;
    options_.on_progress(summary_.made, summary_.needed,
                         absl::FDivDuration(time_done_ + done_of_part, summary_.estimate));
  }

  // A commit takes many syncs, so it runs beside the making of the next keys. Where no thread can
  // be started, FinishCommit does its work.
  absl::Status StartCommit() {
    KG_RETURN_IF_ERROR(FinishCommit());
    if (uncommitted_ == 0) return absl::OkStatus();
    committing_ = std::exchange(uncommitted_, 0);
    last_commit_ = absl::Now();
    const std::shared_ptr<Attempt> attempt = std::move(attempt_);
    commit_ = std::async(std::launch::async | std::launch::deferred,
                         [this, attempt, number = summary_.parts++] {
                           return folder_->Take(*attempt, summary_.job, number);
                         });
    return absl::OkStatus();
  }

  absl::Status FinishCommit() {
    if (!commit_.valid()) return absl::OkStatus();
    absl::Status status = commit_.get();
    if (status.ok()) {
      summary_.made += committing_;
      if (folder_->ledger().keys() == keys_before_ + summary_.made) return status;
      status =
          AboutFile(summary_.job, absl::UnavailableError("a new key there is gone or damaged"));
    }
    // No voucher may follow a seal that is in doubt, so the keys made meanwhile are discarded.
    attempt_.reset();
    uncommitted_ = 0;
    return status;
  }

  Client* const client_;
  const ProvisionOptions& options_;
  ProvisionSummary& summary_;
  Rework rework_;
  std::optional<DeviceList> list_;

  std::map<std::string, KeyCost> costs_;
  std::unique_ptr<FleetFolder> folder_;
  std::unique_ptr<Attempt> attempt_;
  uint64_t keys_before_ = 0;
  uint64_t uncommitted_ = 0;
  absl::Time last_commit_ = absl::Now();
  absl::Duration time_done_;
  uint64_t committing_ = 0;
  std::future<absl::Status> commit_;  // Last, so that its destructor waits while the rest exists.
};

absl::Status MakeAndCommit(Client& client, const fs::path& job, uint64_t number,
                           const v1::KeySpec& base, const std::optional<KeyPair>& worker_key) {
  std::error_code error;
  const Voucher voucher = {Voucher::Claim::kMadeByWorker, JobName(fs::canonical(job, error)), "",
                           ""};
  if (error) return FileError("examine", job, error.value());
  KG_ASSIGN_OR_RETURN(const PlannedPart plan, PlannedPart::Read(PlanPath(job, number)));
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Attempt> attempt, Attempt::Begin(job));
  KG_RETURN_IF_ERROR(MakeDeviceKeys(
      client, plan.part, base,
      [&](const v1::Progress&, absl::Span<const DeviceKey> keys) { return attempt->Add(keys); }));
  return attempt->Commit(number, worker_key, voucher).status();
}

}  // namespace

absl::Status Provision(Client* client, const ProvisionOptions& options, ProvisionSummary& summary) {
  return Provisioner(client, options, summary).Run();
}

absl::StatusOr<bool> IsPlannedByIssuer(const fs::path& job, uint64_t number) {
  return Exists(PlanPath(job, number).native() + kVoucherSuffix);
}

absl::StatusOr<bool> ProvisionPart(Client& client, const fs::path& job, uint64_t number,
                                   const v1::KeySpec& base,
                                   const std::optional<KeyPair>& worker_key) {
  KG_ASSIGN_OR_RETURN(const bool was_committed, Exists(CommittedPath(job, number)));
  if (was_committed) return false;
  absl::Status status = MakeAndCommit(client, job, number, base, worker_key);
  if (status.ok()) return true;
  if (absl::IsAlreadyExists(status)) {
    KG_ASSIGN_OR_RETURN(const bool is_committed, Exists(CommittedPath(job, number)));
    if (is_committed) return false;
  }
  KG_ASSIGN_OR_RETURN(const bool is_open, Exists(job));
  if (is_open) return status;
  return AboutFile(
      job, absl::FailedPreconditionError(
               "a later run has closed this job, or this machine does not share its storage"));
}

}  // namespace keygrove
