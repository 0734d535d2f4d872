#include "service/stations/fleet_service.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/crypto/sha256.h"
#include "base/status_macros.h"
#include "fleet/devices/device.h"
#include "fleet/devices/refusal.h"
#include "fleet/devices/roster.h"
#include "keygrove/v1/fleet_service.grpc.pb.h"
#include "rpc/grpc_status.h"
#include "schemes/lms/wire.h"
#include "service/stations/offers.h"
#include "signing/key_recipe.h"

namespace keygrove {
namespace {

absl::StatusOr<FleetRules> RulesOfFleet(const Call& call, const std::string& fleet) {
  const auto found = call.policy().fleets.find(fleet);
  if (found != call.policy().fleets.end()) return found->second;
  return WithReason(absl::NotFoundError(absl::StrCat("the policy has no fleet \"", fleet, "\"")),
                    reason::kUnknownFleet);
}

absl::StatusOr<Seat> SeatOf(Call& call, const auto& request) {
  KG_RETURN_IF_ERROR(CheckAllKnown(request));
  KG_RETURN_IF_ERROR(call.PermitFleet(request.fleet()));
  KG_ASSIGN_OR_RETURN(std::string id, CanonicalId(request.device_id()));
  call.Note("device_id", id);
  KG_RETURN_IF_ERROR(RulesOfFleet(call, request.fleet()).status());
  return Seat{request.fleet(), std::move(id), call.caller()};
}

absl::Status CheckNeedsKey(const Standing& standing) {
  if (!standing.last.has_value() || standing.last->record.replace()) return absl::OkStatus();
  const v1::DeviceRecord& last = standing.last->record;
  if (!standing.last->is_current()) {
    return DeviceRefusal(last.device_id(), reason::kRetired,
                         absl::StrCat("was retired at ", last.retire_time(), ": ", last.reason()));
  }
  return DeviceRefusal(last.device_id(), reason::kAlreadyTaken,
                       absl::StrCat("had its key taken at ", last.take_time(), " by \"",
                                    Shown(last.station()), "\""));
}

absl::Status LimitOfDevices(std::string_view whose, uint64_t limit, std::string_view why) {
  return WithReason(absl::ResourceExhaustedError(absl::StrCat(
                        whose, " has reached its max_devices of ", limit, " in the policy")),
                    why);
}

absl::StatusOr<Job> JobForDevice(const Seat& seat, const FleetRules& rules,
                                 const v1::Recipient& recipient) {
  v1::KeySpec spec;
  spec.set_params(rules.params);
  spec.set_format(rules.format);
  spec.set_profile(rules.profile);
  spec.set_portable(true);
  *spec.add_recipients() = recipient;
  KG_ASSIGN_OR_RETURN(Job job, Job::Take(spec));
  job.packer.NameRequest(seat.station, spec, job.order);
  return job;
}

class FleetService final : public v1::FleetService::Service {
 public:
  FleetService(Gate& gate, Registry& keys, Operations& operations, ConfigFolder config)
      : gate_(gate), keys_(keys), operations_(operations), config_(std::move(config)) {}

  grpc::Status Take(grpc::ServerContext* context, const v1::TakeRequest* request,
                    v1::TakeResponse* response) override {
    return Serve(*context, "Take", [&](Call& call) { return Offer(call, *request, *response); });
  }

  grpc::Status Confirm(grpc::ServerContext* context, const v1::ConfirmRequest* request,
                       v1::DeviceRecord* response) override {
    return Serve(*context, "Confirm", [&](Call& call) -> absl::Status {
      KG_ASSIGN_OR_RETURN(const Seat seat, SeatOf(call, *request));
      KG_RETURN_IF_ERROR(Change(call, seat, *response, [&](const Standing& standing) {
        return Confirmed(call, seat, standing, request->key_sha256());
      }));
      offers_.Remove(seat);
      return absl::OkStatus();
    });
  }

  grpc::Status Retire(grpc::ServerContext* context, const v1::RetireRequest* request,
                      v1::DeviceRecord* response) override {
    return Serve(*context, "Retire", [&](Call& call) -> absl::Status {
      KG_ASSIGN_OR_RETURN(const Seat seat, SeatOf(call, *request));
      KG_RETURN_IF_ERROR(CheckRetireReason(request->reason()));
      return Change(call, seat, *response,
                    [&](const Standing& standing) { return Retired(seat, standing, *request); });
    });
  }

  grpc::Status Export(grpc::ServerContext* context, const v1::ExportRequest* request,
                      grpc::ServerWriter<v1::ExportResponse>* writer) override {
    return Serve(*context, "Export", [&](Call& call) -> absl::Status {
      KG_RETURN_IF_ERROR(CheckAllKnown(*request));
      KG_RETURN_IF_ERROR(call.PermitFleet(request->fleet()));
      KG_RETURN_IF_ERROR(RulesOfFleet(call, request->fleet()).status());
      KG_RETURN_IF_ERROR(operations_.admission().AdmitLongCall());
      KG_RETURN_IF_ERROR(call.Allow());
      for (std::string last; !call.cancelled();) {
        KG_ASSIGN_OR_RETURN(const v1::ExportResponse page, keys_.PageAfter(request->fleet(), last));
        if (page.keys().empty()) return absl::OkStatus();
        if (!writer->Write(page)) break;
        last = page.keys().rbegin()->device_id();
      }
      return CallEnded();
    });
  }

 private:
  grpc::Status Serve(grpc::ServerContext& context, std::string_view method,
                     const std::function<absl::Status(Call&)>& handler) {
    const absl::Status status = gate_.Serve(context, method, handler);
    if (const std::string why = ReasonOf(status); !why.empty()) {
      context.AddTrailingMetadata(kReasonKey, why);
    }
    return ToGrpc(status);
  }

  absl::Status CheckMayTake(const Call& call, const Seat& seat, const Standing& standing) const {
    KG_RETURN_IF_ERROR(CheckNeedsKey(standing));
    KG_ASSIGN_OR_RETURN(const FleetRules rules, RulesOfFleet(call, seat.fleet));
    if (rules.listed) {
      KG_ASSIGN_OR_RETURN(const bool is_on, IsOnRoster(config_.roster(seat.fleet), seat.device_id));
      if (!is_on) return DeviceRefusal(seat.device_id, reason::kNotListed, "is not on the list");
    }
    if (!standing.last.has_value() && standing.devices_of_fleet >= rules.max_devices) {
      return LimitOfDevices("the fleet", rules.max_devices, reason::kFleetFull);
    }
    const uint64_t own_limit = call.grant().station.at(seat.fleet);
    if (standing.takes_of_station < own_limit) return absl::OkStatus();
    return LimitOfDevices("this station", own_limit, reason::kStationFull);
  }

  absl::Status CheckIsNoLookalike(const Seat& seat) {
    KG_ASSIGN_OR_RETURN(const std::optional<std::string> original, keys_.FindOriginal(seat));
    if (!original.has_value()) return absl::OkStatus();
    return DeviceRefusal(seat.device_id, reason::kLookalike,
                         absl::StrCat("could be what a spreadsheet has made of \"",
                                      Shown(*original), "\", which has taken a key"));
  }

  absl::Status Offer(Call& call, const v1::TakeRequest& request, v1::TakeResponse& response) {
    KG_ASSIGN_OR_RETURN(const Seat seat, SeatOf(call, request));
    KG_ASSIGN_OR_RETURN(const Standing standing, keys_.Find(seat));
    KG_RETURN_IF_ERROR(CheckMayTake(call, seat, standing));
    KG_ASSIGN_OR_RETURN(const FleetRules rules, RulesOfFleet(call, seat.fleet));
    // A fleet's list tells its devices apart.
    if (!standing.last.has_value() && !rules.listed && !request.distinct_id()) {
      KG_RETURN_IF_ERROR(CheckIsNoLookalike(seat));
    }
    KG_ASSIGN_OR_RETURN(Job job, JobForDevice(seat, rules, request.recipient()));
    call.Note("recipients", job.packer.Recipients());
    const auto offer = [&](Generation& work, const Needs& /*needs*/) -> absl::Status {
      KG_ASSIGN_OR_RETURN(GeneratedKey made, TakeFirstKey(work, [&](double /*fraction*/) {
                            return call.CheckGoesOn();
                          }));
      KG_ASSIGN_OR_RETURN(const KeyFormat* format, FindFormat(rules.format));
      RegisteredKey key = {{},
                           Sha256Hex(EncodePrivateFiles(*format, made).front().Reveal()),
                           Fingerprint(PublicKeyOf(made.key()))};
      KG_ASSIGN_OR_RETURN(std::vector<v1::Key> packed,
                          job.packer.Pack({std::make_shared<const GeneratedKey>(std::move(made))},
                                          0, operations_.issuer()));
      const ByteView public_key = AsBytes(packed[0].public_key());
      key.record.set_device_id(seat.device_id);
      key.record.set_generation(standing.next_generation());
      key.record.set_params(rules.params);
      key.record.set_public_key(ToHex(packed[0].bare() ? WithoutHssCount(public_key) : public_key));
      key.record.set_station(seat.station);
      KG_RETURN_IF_ERROR(call.Authorize());
      call.Note("fingerprint", key.fingerprint);
      call.Note("backend", packed[0].backend());
      KG_RETURN_IF_ERROR(call.RecordEvent("offered"));
      offers_.Add(seat, std::move(key));
      *response.mutable_key() = std::move(packed[0]);
      response.set_format(rules.format);
      response.set_profile(rules.profile);
      return absl::OkStatus();
    };
    return operations_.RunTransient(
        call.caller(), call.grant(), job, [&] { return call.Allow(); }, offer);
  }

  // Only who has opened a key knows its digest. So a station that has got another identity since
  // can still finish.
  absl::StatusOr<RegisteredKey> Confirmed(const Call& call, const Seat& seat,
                                          const Standing& standing, const std::string& key_sha256) {
    const std::optional<RegisteredKey>& last = standing.last;
    if (last.has_value() && last->is_current() && last->key_sha256 == key_sha256) return *last;
    KG_RETURN_IF_ERROR(CheckMayTake(call, seat, standing));
    std::optional<RegisteredKey> offer = offers_.Find(seat);
    if (!offer.has_value() || offer->key_sha256 != key_sha256 ||
        offer->record.generation() != standing.next_generation()) {
      return DeviceRefusal(seat.device_id, reason::kNotOffered,
                           "has no such key on offer; destroy it, and take another");
    }
    offer->record.set_take_time(TimeOfRecord());
    return *std::move(offer);
  }

  static absl::StatusOr<RegisteredKey> Retired(const Seat& seat, const Standing& standing,
                                               const v1::RetireRequest& request) {
    if (!standing.last.has_value()) {
      return DeviceRefusal(seat.device_id, reason::kUnknownDevice, "has taken no key");
    }
    RegisteredKey key = *standing.last;
    KG_RETURN_IF_ERROR(
        CheckIsKeyMeant(seat.device_id, key.record.public_key(), request.public_key()));
    if (key.is_current()) key.record.set_retire_time(TimeOfRecord());
    key.record.set_reason(request.reason());
    key.record.set_replace(request.replace());
    return key;
  }

  absl::Status Change(Call& call, const Seat& seat, v1::DeviceRecord& response,
                      const std::function<absl::StatusOr<RegisteredKey>(const Standing&)>& decide) {
    bool is_recorded = false;
    const auto log = [&](const Record& fields) {
      is_recorded = true;
      call.CountAsRecorded();
      return call.RecordEvent(call.claim().method == "Retire" ? "retired" : "taken", fields);
    };
    KG_ASSIGN_OR_RETURN(response, keys_.Change(seat, decide, log));
    return is_recorded ? absl::OkStatus() : call.Allow();
  }

  Gate& gate_;
  Registry& keys_;
  Operations& operations_;
  const ConfigFolder config_;
  Offers offers_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeFleetService(Gate& gate, Registry& keys, Operations& operations,
                                                ConfigFolder config) {
  return std::make_unique<FleetService>(gate, keys, operations, std::move(config));
}

}  // namespace keygrove
