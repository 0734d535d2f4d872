#include "service/generation/key_service.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/crypto/sha256.h"
#include "base/status_macros.h"
#include "engine/benchmark.h"
#include "keygrove/v1/key_service.grpc.pb.h"
#include "keys/public/link.h"
#include "rpc/grpc_status.h"
#include "service/generation/messages.h"

namespace keygrove {
namespace {

using grpc::ServerContext;
using grpc::ServerWriter;

// Counts a stream while it waits for news. Many at once report their progress less often, or the
// reports would take the time of the work.
class Waiter {
 public:
  explicit Waiter(std::atomic<int>& waiting) : waiting_(waiting), streams_(++waiting) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter() { --waiting_; }

  // How often it reports, and so how soon it notices that its caller has gone.
  absl::Duration interval() const {
    return absl::Milliseconds(std::clamp(60 * streams_, 100, 4000));
  }

 private:
  std::atomic<int>& waiting_;
  int streams_;
};

constexpr size_t kLongestNotedId = 128;
constexpr uint64_t kOperationsPerPage = 200;

// The job, if it names its recipients and the policy allows it.
template <class Request>
absl::StatusOr<Job> TakeJob(Call& call, const Request& request) {
  const v1::KeySpec& spec = request.spec();
  KG_ASSIGN_OR_RETURN(Job job, Job::Take(spec));
  if (request.share_encapsulation()) job.packer.ShareEncapsulation();
  job.packer.NameRequest(call.caller(), spec, job.order);
  KG_RETURN_IF_ERROR(call.Permit(job));
  call.Note("format", spec.format().empty() ? std::string(kOwnFormat) : spec.format());
  if (!spec.recipients().empty()) return job;
  return absl::InvalidArgumentError("keys leave the server only sealed, so name a recipient");
}

std::string DigestOf(const v1::KeySpec& spec) {
  std::string bytes = spec.SerializeAsString();
  std::string digest = Sha256Hex(AsBytes(bytes));
  Wipe(bytes);
  return digest;
}

v1::ListQuotasResponse QuotasOf(const Policy& policy, UsageByCaller usage) {
  for (const auto& [caller, grant] : policy.callers) usage.try_emplace(caller);
  v1::ListQuotasResponse list;
  for (const auto& [caller, used] : usage) {
    v1::Quota& quota = *list.add_quotas();
    quota.set_caller(caller);
    quota.set_compressions_spent(used.compressions);
    quota.set_operations(used.operations);
    if (const auto entry = policy.callers.find(caller); entry != policy.callers.end()) {
      quota.set_in_policy(true);
      quota.set_compressions_per_day(entry->second.compressions_per_day);
      quota.set_max_operations(entry->second.max_operations);
    }
  }
  return list;
}

class KeyService final : public v1::KeyService::Service {
 public:
  KeyService(Gate& gate, Engine& engine, Operations& operations)
      : gate_(gate), engine_(engine), operations_(operations) {}

  grpc::Status Generate(ServerContext* context, const v1::GenerateRequest* request,
                        ServerWriter<v1::GenerateResponse>* writer) override {
    return Serve(context, "Generate", [&](Call& call) -> absl::Status {
      KG_ASSIGN_OR_RETURN(Job job, TakeJob(call, *request));
      KG_ASSIGN_OR_RETURN(const std::string id, NewOperationId());
      call.Note("operation", id);
      return operations_.RunTransient(
          call.caller(), call.grant(), job, [&] { return call.Allow(); },
          [&](Generation& work, const Needs& needs) {
            return StreamFreshKeys(call, id, work, job.packer,
                                   KeysPerMessage(needs.memory.sealed_bytes), *writer);
          });
    });
  }

  grpc::Status Submit(ServerContext* context, const v1::SubmitRequest* request,
                      v1::Operation* response) override {
    return Serve(context, "Submit", [&](Call& call) -> absl::Status {
      const std::string digest = DigestOf(request->spec());
      KG_ASSIGN_OR_RETURN(Job job, TakeJob(call, *request));
      KG_RETURN_IF_ERROR(CheckRequestId(request->request_id()));
      call.Note("request_id", request->request_id());
      const auto allow = [&](const std::string& id) {
        call.Note("operation", id);
        return call.Allow();
      };
      KG_ASSIGN_OR_RETURN(
          const OperationRecord record,
          operations_.Submit(call.claim(), call.grant(), *request, digest, std::move(job), allow));
      *response = operations_.Describe(record);
      return absl::OkStatus();
    });
  }

  grpc::Status Watch(ServerContext* context, const v1::WatchRequest* request,
                     ServerWriter<v1::Operation>* writer) override {
    return Serve(context, "Watch", [&](Call& call) -> absl::Status {
      KG_ASSIGN_OR_RETURN(OperationRecord record, FindOwn(call, request->operation_id()));
      KG_RETURN_IF_ERROR(operations_.admission().AdmitLongCall());
      KG_RETURN_IF_ERROR(call.Allow());
      while (!call.cancelled() && writer->Write(operations_.Describe(record))) {
        if (!record.running()) return absl::OkStatus();
        operations_.Await(record.id, record.keys_total, Waiter(waiting_).interval());
        KG_ASSIGN_OR_RETURN(record, Reread(record));
      }
      return CallEnded();
    });
  }

  grpc::Status Fetch(ServerContext* context, const v1::FetchRequest* request,
                     ServerWriter<v1::FetchResponse>* writer) override {
    return Serve(context, "Fetch", [&](Call& call) -> absl::Status {
      KG_ASSIGN_OR_RETURN(const OperationRecord record, FindOwn(call, request->operation_id()));
      const uint64_t first =
          request->has_first_index() ? request->first_index() : record.keys_acknowledged;
      if (first > record.keys_total) {
        return absl::InvalidArgumentError(absl::StrCat(
            "first_index is ", first, ", but there are only ", record.keys_total, " keys"));
      }
      KG_ASSIGN_OR_RETURN(Claim claim, operations_.store().ClaimOf(record));
      KG_RETURN_IF_ERROR(call.PermitKeys(std::move(claim.keys)));
      KG_ASSIGN_OR_RETURN(const Admission::Lease memory,
                          operations_.admission().AdmitFetch(record));
      KG_RETURN_IF_ERROR(call.Allow());
      return StreamStoredKeys(call, record, first, memory->keys, *writer);
    });
  }

  grpc::Status Acknowledge(ServerContext* context, const v1::AcknowledgeRequest* request,
                           v1::Operation* response) override {
    return Serve(context, "Acknowledge", [&](Call& call) -> absl::Status {
      KG_ASSIGN_OR_RETURN(const OperationRecord record, FindOwn(call, request->operation_id()));
      call.Note("count", request->count());
      if (request->count() > record.keys_ready) {
        return absl::InvalidArgumentError(absl::StrCat("cannot acknowledge ", request->count(),
                                                       " keys: only ", record.keys_ready,
                                                       " are ready"));
      }
      KG_RETURN_IF_ERROR(call.Allow());
      KG_RETURN_IF_ERROR(operations_.Acknowledge(record.id, request->count()));
      return Report(record, *response);
    });
  }

  grpc::Status Cancel(ServerContext* context, const v1::CancelRequest* request,
                      v1::Operation* response) override {
    return Serve(context, "Cancel", [&](Call& call) -> absl::Status {
      KG_ASSIGN_OR_RETURN(const OperationRecord record,
                          call.grant().admin ? FindAny(call, request->operation_id())
                                             : FindOwn(call, request->operation_id()));
      const bool is_own = record.caller == call.caller();
      if (!is_own) call.Note("owner", record.caller);
      KG_RETURN_IF_ERROR(call.Allow());
      KG_RETURN_IF_ERROR(
          is_own ? operations_.Cancel(record.id)
                 : operations_.Cancel(record.id,
                                      absl::StrCat("the operation was cancelled by the admin \"",
                                                   call.caller(), "\"")));
      return Report(record, *response);
    });
  }

  grpc::Status ListOperations(ServerContext* context, const v1::ListOperationsRequest* request,
                              v1::ListOperationsResponse* response) override {
    return Serve(context, "ListOperations", [&](Call& call) {
      return ListPage(call, request->page_token(), /*of_all_callers=*/false, *response);
    });
  }

  grpc::Status ListAllOperations(ServerContext* context, const v1::ListOperationsRequest* request,
                                 v1::ListOperationsResponse* response) override {
    return Serve(context, "ListAllOperations", [&](Call& call) {
      return ListPage(call, request->page_token(), /*of_all_callers=*/true, *response);
    });
  }

  grpc::Status ListQuotas(ServerContext* context, const v1::ListQuotasRequest* /*request*/,
                          v1::ListQuotasResponse* response) override {
    return Serve(context, "ListQuotas", [&](Call& call) -> absl::Status {
      KG_RETURN_IF_ERROR(call.Allow());
      KG_ASSIGN_OR_RETURN(UsageByCaller usage, operations_.admission().UsageOfAllCallers());
      *response = QuotasOf(call.policy(), std::move(usage));
      return absl::OkStatus();
    });
  }

  grpc::Status Estimate(ServerContext* context, const v1::EstimateRequest* request,
                        v1::EstimateResponse* response) override {
    return Serve(context, "Estimate", [&](Call& call) -> absl::Status {
      KG_ASSIGN_OR_RETURN(Job job, Job::Take(request->spec()));
      job.packer.ShareEncapsulation();
      KG_RETURN_IF_ERROR(call.Permit(job));
      KG_RETURN_IF_ERROR(call.Allow());
      const std::unique_lock turn = operations_.admission().TakeTurnToMeasure(job.order);
      const Wait wait = request->promptly() ? Wait::kForFewest : Wait::kForAllCards;
      KG_ASSIGN_OR_RETURN(auto estimate, engine_.EstimateFor(job.order, wait));
      const absl::Duration sealing = job.packer.TimeToPack(job.order);
      estimate.duration += sealing / estimate.threads;
      *response = ToMessage(job, estimate);
      return absl::OkStatus();
    });
  }

  grpc::Status ListParameterSets(ServerContext* context,
                                 const v1::ListParameterSetsRequest* request,
                                 v1::ListParameterSetsResponse* response) override {
    return Serve(context, "ListParameterSets", [&](Call& call) -> absl::Status {
      KG_RETURN_IF_ERROR(call.Allow());
      for (const ParameterSet& set : AllParameterSets()) {
        *response->add_parameter_sets() = ToMessage(set);
      }
      for (const ParameterSet& set : ExperimentalSets()) {
        if (request->experimental() && CheckLeafKinds(set).ok()) {
          *response->add_parameter_sets() = ToMessage(set);
        }
      }
      return absl::OkStatus();
    });
  }

  grpc::Status ListDevices(ServerContext* context, const v1::ListDevicesRequest* /*request*/,
                           v1::ListDevicesResponse* response) override {
    return Serve(context, "ListDevices", [&](Call& call) -> absl::Status {
      KG_RETURN_IF_ERROR(call.Allow());
      for (const Device* device : engine_.TestedDevices()) {
        *response->add_devices() = ToMessage(*device);
      }
      return absl::OkStatus();
    });
  }

  grpc::Status Benchmark(ServerContext* context, const v1::BenchmarkRequest* request,
                         v1::BenchmarkResponse* response) override {
    return Serve(context, "Benchmark", [&](Call& call) -> absl::Status {
      BenchmarkCase test;
      KG_ASSIGN_OR_RETURN(test.params, FindParameterSet(request->params()));
      call.Note("params", test.params.name);
      KG_RETURN_IF_ERROR(call.PermitKeys({.params = test.params.name, .recipients = {}}));
      if (!request->backend().empty()) test.backend = request->backend();
      test.threads = static_cast<int>(std::min<uint32_t>(request->threads(), kMaxThreads));
      test.cancelled = [&] { return call.cancelled(); };
      KG_RETURN_IF_ERROR(operations_.admission().AdmitLongCall());
      KG_RETURN_IF_ERROR(call.Allow());
      KG_ASSIGN_OR_RETURN(const BenchmarkResult result, RunBenchmark(engine_, test));
      *response = ToMessage(result);
      return absl::OkStatus();
    });
  }

 private:
  grpc::Status Serve(ServerContext* context, std::string_view method,
                     const std::function<absl::Status(Call&)>& handler) {
    return ToGrpc(gate_.Serve(*context, method, handler));
  }

  absl::StatusOr<OperationRecord> FindOwn(Call& call, const std::string& id) {
    call.Note("operation", id.substr(0, kLongestNotedId));
    return operations_.store().Find(call.caller(), id);
  }

  // Only for an admin, and never on the way to an operation's keys.
  absl::StatusOr<OperationRecord> FindAny(Call& call, const std::string& id) {
    call.Note("operation", id.substr(0, kLongestNotedId));
    return operations_.store().FindOfAnyCaller(id);
  }

  absl::Status ListPage(Call& call, const std::string& token, bool of_all_callers,
                        v1::ListOperationsResponse& page) {
    int64_t before = INT64_MAX;
    if (!token.empty()) {
      KG_ASSIGN_OR_RETURN(const OperationRecord last,
                          of_all_callers ? FindAny(call, token) : FindOwn(call, token));
      before = last.serial;
    }
    KG_RETURN_IF_ERROR(call.Allow());
    OperationStore& store = operations_.store();
    KG_ASSIGN_OR_RETURN(const auto records,
                        of_all_callers ? store.ListOfAllCallers(before, kOperationsPerPage)
                                       : store.List(call.caller(), before, kOperationsPerPage));
    for (const OperationRecord& record : records)
      *page.add_operations() = operations_.Describe(record);
    if (records.size() == kOperationsPerPage) page.set_next_page_token(records.back().id);
    return absl::OkStatus();
  }

  absl::StatusOr<OperationRecord> Reread(const OperationRecord& record) {
    return operations_.store().Find(record.caller, record.id);
  }

  absl::Status Report(const OperationRecord& record, v1::Operation& response) {
    KG_ASSIGN_OR_RETURN(const OperationRecord current, Reread(record));
    response = operations_.Describe(current);
    return absl::OkStatus();
  }

  absl::Status StreamFreshKeys(Call& call, const std::string& id, Generation& work,
                               const Packer& packer, uint64_t most,
                               ServerWriter<v1::GenerateResponse>& writer) {
    // An issuer's signatures vary much in their time, so the cores would wait for each message's
    // slowest, and then for the sending. They begin the next message instead. The stream's memory
    // has room for three copies of one message, and that one makes a fourth.
    const bool overlaps = packer.GainsFromOverlap() && most >= 4;
    if (overlaps) most = most / 4 * 3;
    const auto begin_packing = [&](uint64_t first) {
      return packer.BeginPacking(work.TakeKeys(first, most), 0, operations_.issuer());
    };
    std::unique_ptr<Packer::Packing> following;
    for (uint64_t next = 0; !call.cancelled();) {
      std::unique_ptr<Packer::Packing> packing = std::exchange(following, nullptr);
      // This stream's work stops when its caller goes, so it must notice that soon.
      const Progress progress =
          packing != nullptr
              ? work.progress()
              : work.AwaitSeveral(next, most,
                                  std::min(Waiter(waiting_).interval(), absl::Seconds(1)));
      if (packing == nullptr) {
        KG_ASSIGN_OR_RETURN(packing, begin_packing(next));
      }
      const uint64_t end = next + packing->size();
      const uint64_t following_end = std::min(end + most, progress.keys_total);
      if (overlaps && end < following_end && following_end <= progress.keys_ready) {
        KG_ASSIGN_OR_RETURN(following, begin_packing(end));
      }
      KG_ASSIGN_OR_RETURN(std::vector<v1::Key> keys, packing->Finish());
      v1::GenerateResponse response;
      *response.mutable_progress() = ToMessage(progress);
      for (v1::Key& key : keys) *response.add_keys() = std::move(key);
      KG_RETURN_IF_ERROR(call.RecordRelease(id, response.keys(), *response.mutable_progress()));
      if (!writer.Write(response)) break;
      next += response.keys_size();
      work.Release(next);
      if (next >= progress.keys_total) return absl::OkStatus();
      if (next >= progress.keys_ready) KG_RETURN_IF_ERROR(progress.status);
    }
    return CallEnded();
  }

  absl::Status StreamStoredKeys(Call& call, OperationRecord record, uint64_t next, uint64_t most,
                                ServerWriter<v1::FetchResponse>& writer) {
    while (!call.cancelled()) {
      operations_.Await(record.id, next, Waiter(waiting_).interval());
      v1::FetchResponse response;
      KG_RETURN_IF_ERROR(
          operations_.store().ReadResults(record.id, next, most, *response.mutable_keys()));
      KG_ASSIGN_OR_RETURN(record, Reread(record));
      if (next < record.keys_acknowledged) {
        return absl::FailedPreconditionError(
            absl::StrCat("keys below ", record.keys_acknowledged,
                         " were acknowledged, and the server has no copy"));
      }
      *response.mutable_progress() = operations_.Describe(record).progress();
      KG_RETURN_IF_ERROR(
          call.RecordRelease(record.id, response.keys(), *response.mutable_progress()));
      if (!writer.Write(response)) break;
      next += response.keys_size();
      if (next >= record.keys_total) return absl::OkStatus();
      if (next >= record.keys_ready) KG_RETURN_IF_ERROR(record.error);
      if (next >= record.keys_acknowledged + record.window) return absl::OkStatus();
    }
    return CallEnded();
  }

  Gate& gate_;
  Engine& engine_;
  Operations& operations_;
  std::atomic<int> waiting_ = 0;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeKeyService(Gate& gate, Engine& engine, Operations& operations) {
  return std::make_unique<KeyService>(gate, engine, operations);
}

}  // namespace keygrove
