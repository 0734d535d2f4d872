// The way into every RPC: who is calling, whether they may, and the record of it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "keygrove/v1/key_service.pb.h"
#include "service/access/access_files.h"
#include "service/access/callers_seen.h"
#include "service/access/judge.h"
#include "service/audit/audit_log.h"
#include "service/generation/job.h"
#include "service/limits.h"
#include "service/metrics.h"
#include "service/room/disk_room.h"

namespace grpc {
class ServerContext;
}

namespace keygrove {

class Gate;

inline absl::Status CallEnded() { return absl::CancelledError("the call was cancelled"); }

// One call by a known caller who has the right to its method.
class Call {
 public:
  const std::string& caller() const { return claim_.caller; }
  const Claim& claim() const { return claim_; }
  const Grant& grant() const { return grant_; }
  // As it was when the call was last authorised. Empty in an embedded server.
  const Policy& policy() const { return *policy_; }
  // Also once the caller has lost a right that the call rests on.
  bool cancelled() const;
  absl::Status CheckGoesOn() const { return cancelled() ? CallEnded() : absl::OkStatus(); }

  // Adds to what the call's audit record will say.
  void Note(std::string name, Field value);

  // PermissionDenied unless the policy allows these keys. The call then lasts only while it does.
  absl::Status PermitKeys(KeysAsked keys);
  // The same for a job's keys, which it notes either way.
  absl::Status Permit(const Job& job);

  // The same for signing with a held key.
  absl::StatusOr<Allowance> PermitSigning(const std::string& key);

  // The same for this call's work on a fleet.
  absl::Status PermitFleet(const std::string& fleet);

  // Holds the call against the rules as they are now.
  absl::Status Authorize();

  // For a handler that writes the call's record itself, and then says so.
  Record DraftRecord() const;
  void CountAsRecorded() { allowed_ = true; }

  // Records that the call is allowed, and must succeed before a handler does anything. A handler
  // that returns without this is recorded as refused.
  absl::Status Allow();

  // A further record of an allowed call, with all that it has noted by now.
  absl::Status RecordEvent(std::string_view event, const Record& more = {}) const;

  // Must succeed before keys are sent: the caller still has the right, and the record is durable.
  // `progress` then names that record.
  absl::Status RecordRelease(const std::string& operation,
                             const google::protobuf::RepeatedPtrField<v1::Key>& keys,
                             v1::Progress& progress);

 private:
  friend class Gate;
  Call(Gate& gate, grpc::ServerContext& context, std::string_view method);

  absl::Status Enter();
  absl::Status Identify(ChainMemo& chains);
  absl::Status AuthorizeBy(const Judge& judge);
  Record RecordWith(const Record& details) const;
  absl::Status Audit(std::string_view event, const Record& details,
                     AuditHead* place = nullptr) const;

  // Whether its only effect is that keys are destroyed.
  bool frees_room() const { return claim_.method == "Acknowledge" || claim_.method == "Cancel"; }

  Gate& gate_;
  grpc::ServerContext& context_;
  // The gate's lock guards these two, but the call's own thread may read the claim without it.
  Claim claim_;
  absl::Status lost_right_;
  Grant grant_;
  std::shared_ptr<const Policy> policy_;
  Record notes_;
  bool allowed_ = false;
};

// Thread-safe.
class Gate {
 public:
  // An embedded server has no listener, and none of the first three.
  Gate(AccessFiles* access, AuditLog* audit, CallersSeen* seen, DiskRoom& disk, Metrics& metrics,
       const Limits& limits)
      : access_(access),
        audit_(audit),
        seen_(seen),
        disk_(disk),
        metrics_(metrics),
        limits_(limits) {}

  absl::Status Serve(grpc::ServerContext& context, std::string_view method,
                     const std::function<absl::Status(Call&)>& handler);

  // Ends the calls whose callers have lost a right. A handler has until the next review to say why.
  // One that is stuck, because its caller does not read, is then cut off.
  void Review(const Judge& judge);

  uint64_t calls_in_progress();

 private:
  friend class Call;

  absl::Status Admit(Call& call, const std::function<absl::Status(Call&)>& handler);

  AccessFiles* const access_;
  AuditLog* const audit_;
  CallersSeen* const seen_;
  DiskRoom& disk_;
  Metrics& metrics_;
  const Limits limits_;

  std::mutex mutex_;
  uint64_t calls_ever_ = 0;
  std::map<uint64_t, Call*> calls_;
  std::map<std::string, uint64_t> calls_by_caller_;
};

}  // namespace keygrove
