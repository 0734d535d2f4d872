// The way into every RPC: who is calling, whether they may, and the record of it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "keygrove/v1/key_service.pb.h"
#include "service/access/access_files.h"
#include "service/audit/audit_log.h"
#include "service/job.h"
#include "service/limits.h"
#include "service/metrics.h"

namespace grpc {
class ServerContext;
}

namespace keygrove {

class Gate;

// One call by a known caller who has the right to its method.
class Call {
 public:
  const std::string& caller() const { return caller_; }
  const Grant& grant() const { return grant_; }
  bool cancelled() const;

  // Adds to what the call's audit record will say.
  void Note(std::string name, Field value);

  // PermissionDenied unless the policy allows these keys. Notes them either way.
  absl::Status Permit(const Job& job);
  absl::Status PermitParams(const ParameterSet& params);

  // Records that the call is allowed. A handler that returns without this is recorded as refused.
  absl::Status Allow();

  // Must succeed before keys are sent: the caller still has the right, and the record is durable.
  absl::Status RecordRelease(const std::string& operation,
                             const google::protobuf::RepeatedPtrField<v1::Key>& keys);

 private:
  friend class Gate;
  Call(Gate& gate, grpc::ServerContext& context, std::string_view method);

  absl::Status Identify();
  absl::Status Authorize();
  absl::Status Audit(std::string_view event, const Record& details) const;

  Gate& gate_;
  grpc::ServerContext& context_;
  const std::string_view method_;
  std::vector<Certificate> chain_;
  std::string caller_;
  Grant grant_;
  Record notes_;
  bool allowed_ = false;
};

// Thread-safe.
class Gate {
 public:
  // An embedded server has no listener, and neither `access` nor `audit`.
  Gate(AccessFiles* access, AuditLog* audit, Metrics& metrics, const Limits& limits)
      : access_(access), audit_(audit), metrics_(metrics), limits_(limits) {}

  absl::Status Serve(grpc::ServerContext& context, std::string_view method,
                     const std::function<absl::Status(Call&)>& handler);

  uint64_t calls_in_progress();

 private:
  friend class Call;

  absl::Status Admit(Call& call, const std::function<absl::Status(Call&)>& handler);

  AccessFiles* const access_;
  AuditLog* const audit_;
  Metrics& metrics_;
  const Limits limits_;

  std::mutex mutex_;
  uint64_t calls_ = 0;
  std::map<std::string, uint64_t> calls_by_caller_;
};

}  // namespace keygrove
