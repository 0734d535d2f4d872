#include "client/client.h"

#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "client/remote/channel.h"
#include "client/remote/in_process.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "keygrove/v1/key_service.grpc.pb.h"

namespace keygrove {
namespace {

using Stub = v1::KeyService::Stub;

constexpr absl::Duration kGreetingPause = absl::Milliseconds(200);

// A request that wipes its copy of the seeds.
template <class Request>
struct SpecRequest {
  explicit SpecRequest(const v1::KeySpec& spec) { *message.mutable_spec() = spec; }
  ~SpecRequest() { Wipe(*message.mutable_spec()->mutable_seeds()); }

  Request message;
};

template <class Request>
Request About(const std::string& operation) {
  Request request;
  request.set_operation_id(operation);
  return request;
}

class GrpcClient final : public Client {
 public:
  GrpcClient(std::shared_ptr<void> host, const std::shared_ptr<grpc::Channel>& channel,
             std::string address, const std::optional<IdentityFolder>& identity)
      : host_(std::move(host)),
        stub_(channel),
        health_(channel),
        explain_(std::move(address), identity) {}

  absl::Status Generate(const v1::KeySpec& spec, const Receiver& receive,
                        bool share_encapsulation) override {
    SpecRequest<v1::GenerateRequest> request(spec);
    request.message.set_share_encapsulation(share_encapsulation);
    uint64_t next = 0;
    KG_RETURN_IF_ERROR(Stream(&Stub::Generate, request.message, next, receive));
    if (next == std::max<uint64_t>(spec.count(), 1)) return absl::OkStatus();
    return absl::InternalError("the server sent the wrong number of keys");
  }

  absl::StatusOr<v1::Operation> Submit(const v1::KeySpec& spec, const std::string& request_id,
                                       bool share_encapsulation) override {
    SpecRequest<v1::SubmitRequest> request(spec);
    request.message.set_request_id(request_id);
    request.message.set_share_encapsulation(share_encapsulation);
    return Unary(&Stub::Submit, request.message);
  }

  absl::Status Fetch(const std::string& operation, uint64_t first,
                     const Receiver& receive) override {
    auto request = About<v1::FetchRequest>(operation);
    request.set_first_index(first);
    return Stream(&Stub::Fetch, request, first, receive);
  }

  absl::StatusOr<v1::Operation> Acknowledge(const std::string& operation, uint64_t count) override {
    auto request = About<v1::AcknowledgeRequest>(operation);
    request.set_count(count);
    return Unary(&Stub::Acknowledge, request);
  }

  absl::StatusOr<v1::Operation> Cancel(const std::string& operation) override {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(5));
    v1::Operation response;
    KG_RETURN_IF_ERROR(
        explain_(stub_.Cancel(&context, About<v1::CancelRequest>(operation), &response)));
    return response;
  }

  absl::StatusOr<v1::ListOperationsResponse> ListOperations(const std::string& page) override {
    v1::ListOperationsRequest request;
    request.set_page_token(page);
    return Unary(&Stub::ListOperations, request);
  }

  absl::StatusOr<v1::ListOperationsResponse> ListAllOperations(const std::string& page) override {
    v1::ListOperationsRequest request;
    request.set_page_token(page);
    return Unary(&Stub::ListAllOperations, request);
  }

  absl::StatusOr<v1::ListQuotasResponse> ListQuotas() override {
    return Unary(&Stub::ListQuotas, v1::ListQuotasRequest());
  }

  absl::StatusOr<v1::EstimateResponse> Estimate(const v1::KeySpec& spec, bool promptly) override {
    SpecRequest<v1::EstimateRequest> request(spec);
    request.message.set_promptly(promptly);
    return Unary(&Stub::Estimate, request.message);
  }

  absl::StatusOr<v1::ListParameterSetsResponse> ListParameterSets(bool experimental) override {
    v1::ListParameterSetsRequest request;
    request.set_experimental(experimental);
    return Unary(&Stub::ListParameterSets, request);
  }

  absl::StatusOr<v1::ListDevicesResponse> ListDevices() override {
    return Unary(&Stub::ListDevices, v1::ListDevicesRequest());
  }

  absl::StatusOr<v1::BenchmarkResponse> Benchmark(const v1::BenchmarkRequest& request) override {
    return Unary(&Stub::Benchmark, request);
  }

  absl::Status AwaitServer(absl::Duration patience) override {
    if (is_embedded()) return absl::OkStatus();
    const absl::Time deadline = absl::Now() + patience;
    while (true) {
      absl::Status status =
          Call([&](grpc::ClientContext& context) { return Greet(context, deadline); });
      if (!absl::IsUnavailable(status) || absl::Now() >= deadline) return status;
      absl::SleepFor(kGreetingPause);
    }
  }

  void Interrupt() override {
    const std::scoped_lock lock(mutex_);
    interrupted_ = true;
    for (grpc::ClientContext* context : calls_) context->TryCancel();
  }

  bool interrupted() const override { return interrupted_; }

  bool is_embedded() const override { return host_ != nullptr; }

 private:
  absl::Status Call(const std::function<absl::Status(grpc::ClientContext&)>& body) {
    grpc::ClientContext context;
    {
      const std::scoped_lock lock(mutex_);
      if (interrupted_) return absl::CancelledError("interrupted");
      calls_.insert(&context);
    }
    const absl::Cleanup forget = [&] {
      const std::scoped_lock lock(mutex_);
      calls_.erase(&context);
    };
    return body(context);
  }

  // The health service needs no right and writes no audit record. Any answer from it will do, since
  // a server that is not ready may still serve.
  absl::Status Greet(grpc::ClientContext& context, absl::Time deadline) {
    // Even the last try has time for a handshake.
    context.set_deadline(absl::ToChronoTime(deadline + absl::Seconds(5)));
    grpc::health::v1::HealthCheckResponse response;
    const grpc::Status outcome = health_.Check(&context, {}, &response);
    const bool is_silent = outcome.error_code() == grpc::DEADLINE_EXCEEDED;
    return explain_(is_silent ? grpc::Status(grpc::UNAVAILABLE, "the server does not answer")
                              : outcome);
  }

  template <class Request, class Response>
  absl::StatusOr<Response> Unary(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                              Response*),
                                 const Request& request) {
    Response response;
    KG_RETURN_IF_ERROR(Call([&](grpc::ClientContext& context) {
      return explain_((stub_.*method)(&context, request, &response));
    }));
    return response;
  }

  template <class Request, class Response>
  absl::Status Stream(std::unique_ptr<grpc::ClientReader<Response>> (Stub::*method)(
                          grpc::ClientContext*, const Request&),
                      const Request& request, uint64_t& next, const Receiver& receive) {
    return Call([&](grpc::ClientContext& context) {
      const auto reader = (stub_.*method)(&context, request);
      absl::Status status;
      for (Response response; reader->Read(&response);) {
        explain_.NoteAnswer();
        for (const v1::Key& key : response.keys()) {
          if (key.index() != next++) status.Update(absl::InternalError("a key is out of sequence"));
        }
        if (status.ok()) status = receive(response.progress(), response.keys());
        if (!status.ok()) context.TryCancel();
      }
      status.Update(explain_(reader->Finish()));
      return status;
    });
  }

  const std::shared_ptr<void> host_;
  Stub stub_;
  grpc::health::v1::Health::Stub health_;
  Explainer explain_;

  std::mutex mutex_;
  std::set<grpc::ClientContext*> calls_;
  std::atomic<bool> interrupted_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Client>> Client::Connect(
    std::string_view address, const std::optional<IdentityFolder>& identity) {
  KG_ASSIGN_OR_RETURN(const std::shared_ptr<grpc::Channel> channel, OpenChannel(address, identity));
  return std::make_unique<GrpcClient>(nullptr, channel, std::string(address), identity);
}

std::unique_ptr<Client> MakeInProcessClient(std::shared_ptr<void> host,
                                            const std::shared_ptr<grpc::Channel>& channel) {
  return std::make_unique<GrpcClient>(std::move(host), channel, "", std::nullopt);
}

}  // namespace keygrove
