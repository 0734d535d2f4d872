#include "service/key_service.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "keygrove/v1/key_service.grpc.pb.h"
#include "schemes/status_macros.h"
#include "service/messages.h"

namespace keygrove {
namespace {

using grpc::ServerContext;
using grpc::ServerWriter;

// How often a stream reports progress, and so how soon it notices that its caller has gone.
constexpr absl::Duration kProgressInterval = absl::Milliseconds(100);

// A message takes keys until it has this many or this size, well below gRPC's default limit.
constexpr size_t kKeysPerMessage = 128;
constexpr size_t kBytesPerMessage = 1 << 20;

absl::Status CallEnded() { return absl::CancelledError("the call was cancelled"); }

enum class Delivery : uint8_t { kReleaseWhenSent, kKeepUntilAcknowledged };

template <class Response>
absl::Status StreamKeys(ServerContext& context, Generation& generation, uint64_t next,
                        Delivery delivery, ServerWriter<Response>& writer) {
  while (!context.IsCancelled()) {
    const Progress progress = generation.Await(next, kProgressInterval);
    if (next < progress.keys_released) {
      KG_RETURN_IF_ERROR(progress.status);
      return absl::FailedPreconditionError(absl::StrCat(
          "keys below ", progress.keys_released, " were acknowledged, and the server has no copy"));
    }
    Response response;
    *response.mutable_progress() = ToMessage(progress);
    size_t size = 0;
    for (const auto& key : generation.Keys(next, kKeysPerMessage)) {
      if (size >= kBytesPerMessage) break;
      size += (*response.add_keys() = ToMessage(*key)).ByteSizeLong();
      ++next;
    }
    const bool sent = writer.Write(response);
    WipeEnvelopes(*response.mutable_keys());
    if (!sent) break;
    if (delivery == Delivery::kReleaseWhenSent) generation.Release(next);

    if (next >= progress.keys_total) return absl::OkStatus();
    if (next >= progress.keys_ready) KG_RETURN_IF_ERROR(progress.status);
    if (delivery == Delivery::kKeepUntilAcknowledged &&
        next >= progress.keys_released + progress.window) {
      return absl::OkStatus();
    }
  }
  return CallEnded();
}

class KeyService final : public v1::KeyService::Service {
 public:
  KeyService(Engine& engine, OperationLimits limits)
      : engine_(engine), operations_(engine, limits) {}

  grpc::Status Generate(ServerContext* context, const v1::GenerateRequest* request,
                        ServerWriter<v1::GenerateResponse>* writer) override {
    return Handle([&]() -> absl::Status {
      KG_ASSIGN_OR_RETURN(Order order, TakeOrder(request->spec()));
      KG_ASSIGN_OR_RETURN(const Operation operation, operations_.Start(std::move(order)));
      const absl::Cleanup stop = [&] { operations_.Forget(operation.id); };
      return StreamKeys(*context, *operation.generation, 0, Delivery::kReleaseWhenSent, *writer);
    });
  }

  grpc::Status Submit(ServerContext* /*context*/, const v1::SubmitRequest* request,
                      v1::Operation* response) override {
    return Handle([&]() -> absl::Status {
      KG_ASSIGN_OR_RETURN(Order order, TakeOrder(request->spec()));
      if (request->has_timeout()) order.deadline = absl::Now() + FromMessage(request->timeout());
      KG_ASSIGN_OR_RETURN(const Operation operation, operations_.Start(std::move(order)));
      return Report(operation, *response);
    });
  }

  grpc::Status Watch(ServerContext* context, const v1::WatchRequest* request,
                     ServerWriter<v1::Operation>* writer) override {
    return Handle([&]() -> absl::Status {
      KG_ASSIGN_OR_RETURN(const Operation operation, operations_.Find(request->operation_id()));
      for (Progress progress = operation.generation->progress();;
           progress = operation.generation->Await(progress.keys_total, kProgressInterval)) {
        const v1::Operation state = ToMessage(operation.id, progress);
        if (context->IsCancelled() || !writer->Write(state)) return CallEnded();
        if (state.state() != v1::Operation::STATE_RUNNING) return absl::OkStatus();
      }
    });
  }

  grpc::Status Fetch(ServerContext* context, const v1::FetchRequest* request,
                     ServerWriter<v1::FetchResponse>* writer) override {
    return Handle([&]() -> absl::Status {
      KG_ASSIGN_OR_RETURN(const Operation operation, operations_.Find(request->operation_id()));
      const Progress progress = operation.generation->progress();
      const uint64_t first =
          request->has_first_index() ? request->first_index() : progress.keys_released;
      if (first > progress.keys_total) {
        return absl::InvalidArgumentError(absl::StrCat(
            "first_index is ", first, ", but there are only ", progress.keys_total, " keys"));
      }
      return StreamKeys(*context, *operation.generation, first, Delivery::kKeepUntilAcknowledged,
                        *writer);
    });
  }

  grpc::Status Acknowledge(ServerContext* /*context*/, const v1::AcknowledgeRequest* request,
                           v1::Operation* response) override {
    return Handle([&]() -> absl::Status {
      KG_ASSIGN_OR_RETURN(const Operation operation, operations_.Find(request->operation_id()));
      if (const uint64_t ready = operation.generation->progress().keys_ready;
          request->count() > ready) {
        return absl::InvalidArgumentError(absl::StrCat("cannot acknowledge ", request->count(),
                                                       " keys: only ", ready, " are ready"));
      }
      operation.generation->Release(request->count());
      return Report(operation, *response);
    });
  }

  grpc::Status Cancel(ServerContext* /*context*/, const v1::CancelRequest* request,
                      v1::Operation* response) override {
    return Handle([&]() -> absl::Status {
      KG_ASSIGN_OR_RETURN(const Operation operation, operations_.Find(request->operation_id()));
      operation.generation->Cancel();
      return Report(operation, *response);
    });
  }

  grpc::Status Estimate(ServerContext* /*context*/, const v1::EstimateRequest* request,
                        v1::EstimateResponse* response) override {
    return Handle([&]() -> absl::Status {
      KG_ASSIGN_OR_RETURN(const Order order, TakeOrder(request->spec()));
      KG_ASSIGN_OR_RETURN(const auto estimate, engine_.EstimateFor(order));
      *response = ToMessage(order, estimate);
      return absl::OkStatus();
    });
  }

  grpc::Status ListParameterSets(ServerContext* /*context*/,
                                 const v1::ListParameterSetsRequest* /*request*/,
                                 v1::ListParameterSetsResponse* response) override {
    for (const ParameterSet& set : AllParameterSets())
      *response->add_parameter_sets() = ToMessage(set);
    return grpc::Status::OK;
  }

  grpc::Status ListDevices(ServerContext* /*context*/, const v1::ListDevicesRequest* /*request*/,
                           v1::ListDevicesResponse* response) override {
    for (const Device* device : engine_.TestedDevices())
      *response->add_devices() = ToMessage(*device);
    return grpc::Status::OK;
  }

 private:
  template <class Body>
  static grpc::Status Handle(Body body) {
    return ToGrpc(body());
  }

  static absl::Status Report(const Operation& operation, v1::Operation& response) {
    response = ToMessage(operation.id, operation.generation->progress());
    return absl::OkStatus();
  }

  Engine& engine_;
  Operations operations_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeKeyService(Engine& engine, OperationLimits limits) {
  return std::make_unique<KeyService>(engine, limits);
}

}  // namespace keygrove
