#include "service/housekeeper.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <algorithm>
#include <condition_variable>
#include <new>
#include <system_error>

#include "base/files/staged_file.h"
#include "base/status_macros.h"
#include "service/health_socket.h"
#include "service/log.h"
#include "service/outlook.h"
#include "service/room/spare.h"

namespace keygrove {
namespace {

void RepeatEverySecond(const std::stop_token& stop, const std::function<void()>& chore) {
  std::mutex mutex;
  std::condition_variable_any sleeper;
  std::unique_lock lock(mutex);
  while (!sleeper.wait_for(lock, stop, std::chrono::seconds(1),
                           [&] { return stop.stop_requested(); })) {
    try {
      chore();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next turn tries again.
    }
  }
}

// A key that a keeper has put aside should raise no alarm.
std::map<std::string, HeldStock> StockOf(const HeldKeys& held) {
  const auto number = [](const std::string& digits) { return std::stod(digits); };
  std::map<std::string, HeldStock> stock;
  for (const v1::HeldKey& key : held.DescribeAll()) {
    const v1::HeldKey::State state = key.state();
    if (state == v1::HeldKey::STATE_DISABLED || state == v1::HeldKey::STATE_DESTROYED) continue;
    stock[key.name()] = {number(key.remaining()),
                         number(key.end_index()) - number(key.first_index()),
                         state == v1::HeldKey::STATE_ACTIVE};
  }
  return stock;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Housekeeper>> Housekeeper::Start(Parts parts) {
  std::unique_ptr<Housekeeper> keeper(new Housekeeper(std::move(parts)));
  Housekeeper& self = *keeper;
  self.EndWorkWithoutRights();
  self.MakeRound();
  try {
    self.reviewer_ = std::jthread(&RepeatEverySecond, [&self] { self.EndWorkWithoutRights(); });
    self.rounds_ = std::jthread(&RepeatEverySecond, [&self] { self.MakeRound(); });
  } catch (const std::system_error&) {
    return absl::UnavailableError("cannot start a thread; raise the limit on processes");
  }
  return keeper;
}

void Housekeeper::MakeRound() {
  const std::scoped_lock lock(mutex_);
  const AccessRules rules = parts_.access.Current();
  const absl::Status chores = TendOperations(rules);
  absl::Status readiness = parts_.operations.Readiness();
  readiness.Update(chores);
  readiness.Update(rules.health);
  readiness.Update(CheckMachine());
  Publish(readiness, rules);
  // The next round tries again.
  parts_.disk.WithReserve(DiskRoom::Purpose::kOrdinary, [&] { return parts_.callers.Store(); })
      .IgnoreError();
}

void Housekeeper::EndWorkWithoutRights() {
  const Judge judge(parts_.access.Current());
  parts_.gate.Review(judge);
  std::vector<Record> records;
  parts_.operations.Review([&](const std::string& id, const Claim& claim) {
    absl::Status verdict = judge.GrantFor(claim).status();
    if (!IsLostRight(verdict)) return absl::OkStatus();
    records.push_back(
        {{"caller", claim.caller}, {"operation", id}, {"reason", std::string(verdict.message())}});
    return verdict;
  });
  // Unlike starting work, stopping it must not wait for the log.
  for (const Record& record : records) {
    Audit(DiskRoom::Purpose::kOrdinary, "withdrawn", record).IgnoreError();
  }
}

absl::Status Housekeeper::TendOperations(const AccessRules& rules) {
  absl::Status status = parts_.operations.Expire([&](const OperationRecord& record) {
    return Audit(DiskRoom::Purpose::kFreeing, "expired",
                 {{"caller", record.caller}, {"operation", record.id}});
  });
  status.Update(parts_.operations.Tidy());
  status.Update(parts_.held.Tidy(rules.issuers));
  if (rules.certainty.ok()) status.Update(parts_.operations.StartWaiting());
  return status;
}

absl::Status Housekeeper::CheckMachine() {
  // A server that is not ready gets no calls, so nothing else would find the log working again.
  if (!parts_.audit.health().ok()) {
    KG_RETURN_IF_ERROR(Audit(DiskRoom::Purpose::kOrdinary, "audit_resumed", {}));
  }
  KG_ASSIGN_OR_RETURN(const uint64_t descriptors, SpareDescriptors());
  if (descriptors <= kReservedDescriptors) {
    return absl::ResourceExhaustedError("the server has no descriptors for more connections");
  }
  if (!parts_.require_gpu) return absl::OkStatus();
  const auto works = [](const Device* card) { return card->availability().ok(); };
  if (std::ranges::any_of(Cards(), works)) return absl::OkStatus();
  return absl::UnavailableError("a GPU is required, and none is in use");
}

std::vector<const Device*> Housekeeper::Cards() const {
  std::vector<const Device*> cards = parts_.engine.TestedDevices(/*patience=*/{});
  std::erase_if(cards, [](const Device* device) { return device->info().backend != "cuda"; });
  return cards;
}

// Only a new process gets a card back that has crashed or hung. But it would also forget that a
// card has given wrong results, and it would find no GPU where there is none.
bool Housekeeper::NeedsRestart() const {
  const auto is_lost = [](const Device* card) { return absl::IsUnavailable(card->health()); };
  if (!parts_.require_gpu) return false;
  const std::vector<const Device*> cards = Cards();
  return !cards.empty() && std::ranges::all_of(cards, is_lost);
}

void Housekeeper::Publish(const absl::Status& readiness, const AccessRules& rules) {
  for (grpc::Server* server : parts_.servers) {
    for (const char* service : {"", "keygrove.v1.KeyService", "keygrove.v1.SigningService"}) {
      server->GetHealthCheckService()->SetServingStatus(service, readiness.ok());
    }
  }
  parts_.servers.back()->GetHealthCheckService()->SetServingStatus(kLiveness, !NeedsRestart());
  if (std::exchange(readiness_, readiness) != readiness) {
    readiness.ok() ? LogInfo("ready") : LogError("not_ready", readiness);
  }
  // Its own time stamp shows a reader that the file is stale, which is better than a false zero.
  const absl::StatusOr<Load> load = parts_.operations.load();
  const absl::StatusOr<UsageByCaller> usage = parts_.operations.admission().UsageOfAllCallers();
  if (!load.ok() || !usage.ok()) return;
  const absl::StatusOr<Outlook> outlook =
      LookAhead(rules, parts_.callers.All(), *usage, parts_.registry);
  if (!outlook.ok()) return;
  const std::string text = parts_.metrics.Render(
      {readiness.ok(), static_cast<double>(parts_.gate.calls_in_progress()),
       static_cast<double>(load->operations), static_cast<double>(load->stored_bytes),
       static_cast<double>(parts_.audit.head().number), rules.certificate_expiry,
       StockOf(parts_.held), *outlook});
  const auto write = [&] { return ReplaceFile(parts_.metrics_file, AsBytes(text), 0644); };
  parts_.disk.WithReserve(DiskRoom::Purpose::kOrdinary, write).IgnoreError();
}

absl::Status Housekeeper::Audit(DiskRoom::Purpose purpose, std::string_view event,
                                const Record& details) const {
  return parts_.disk.WithReserve(purpose, [&] { return parts_.audit.Append(event, details); });
}

}  // namespace keygrove
