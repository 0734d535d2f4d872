#include "client/client.h"

#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "keygrove/v1/key_service.grpc.pb.h"
#include "keys/key_file.h"
#include "schemes/status_macros.h"
#include "service/messages.h"
#include "service/server.h"

namespace keygrove {
namespace {

using Stub = v1::KeyService::Stub;

absl::Status CheckKey(const v1::Key& key, uint64_t index, const v1::KeySpec& spec) {
  const auto wrong = [&](std::string_view what) {
    return absl::InternalError(absl::StrCat("the server's key ", index, " is refused: ", what));
  };
  if (key.index() != index || index >= std::max<uint64_t>(spec.count(), 1)) {
    return wrong("it is out of sequence");
  }
  if (key.envelopes().empty()) return wrong("it has no private part");
  KG_ASSIGN_OR_RETURN(const ParameterSet params, FindParameterSet(spec.params()));
  for (const v1::Envelope& envelope : key.envelopes()) {
    if (envelope.protection() != v1::Envelope::PROTECTION_NONE) {
      return wrong("its envelope is of an unknown kind; upgrade this client");
    }
    const absl::StatusOr<PrivateKey> opened = DecodeKeyFile(AsBytes(envelope.content()));
    if (!opened.ok()) return wrong(opened.status().message());
    if (opened->params != params || key.params() != params.name) {
      return wrong("it has other parameters");
    }
    if (AsText(PublicKeyOf(*opened)) != key.public_key()) return wrong("its two halves differ");
  }
  return absl::OkStatus();
}

// A request that wipes its copy of the seeds.
template <class Request>
struct SpecRequest {
  explicit SpecRequest(const v1::KeySpec& spec) { *message.mutable_spec() = spec; }
  ~SpecRequest() { Wipe(*message.mutable_spec()->mutable_seeds()); }

  Request message;
};

class GrpcClient final : public Client {
 public:
  GrpcClient(std::unique_ptr<Server> embedded, const std::shared_ptr<grpc::Channel>& channel,
             std::string address)
      : embedded_(std::move(embedded)), stub_(channel), address_(std::move(address)) {}

  absl::Status Generate(const v1::KeySpec& spec, const Receiver& receive) override {
    return Call([&](grpc::ClientContext& context) {
      const SpecRequest<v1::GenerateRequest> request(spec);
      const auto reader = stub_.Generate(&context, request.message);
      absl::Status status;
      uint64_t received = 0;
      for (v1::GenerateResponse response; reader->Read(&response);) {
        for (const v1::Key& key : response.keys()) status.Update(CheckKey(key, received++, spec));
        if (status.ok()) status = receive(response);
        WipeEnvelopes(*response.mutable_keys());
        if (!status.ok()) context.TryCancel();
      }
      status.Update(Explain(reader->Finish()));
      if (status.ok() && received < std::max<uint64_t>(spec.count(), 1)) {
        return absl::InternalError("the server ended the call before the last key");
      }
      return status;
    });
  }

  absl::StatusOr<v1::EstimateResponse> Estimate(const v1::KeySpec& spec) override {
    return Unary(&Stub::Estimate, SpecRequest<v1::EstimateRequest>(spec).message);
  }

  absl::StatusOr<v1::ListParameterSetsResponse> ListParameterSets() override {
    return Unary(&Stub::ListParameterSets, v1::ListParameterSetsRequest());
  }

  absl::StatusOr<v1::ListDevicesResponse> ListDevices() override {
    return Unary(&Stub::ListDevices, v1::ListDevicesRequest());
  }

  void Interrupt() override {
    const std::scoped_lock lock(mutex_);
    interrupted_ = true;
    for (grpc::ClientContext* context : calls_) context->TryCancel();
  }

 private:
  template <class Body>
  absl::Status Call(Body body) {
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

  template <class Request, class Response>
  absl::StatusOr<Response> Unary(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                              Response*),
                                 const Request& request) {
    Response response;
    KG_RETURN_IF_ERROR(Call([&](grpc::ClientContext& context) {
      return Explain((stub_.*method)(&context, request, &response));
    }));
    return response;
  }

  absl::Status Explain(const grpc::Status& status) const {
    if (status.ok() || address_.empty()) return FromGrpc(status);
    return FromGrpc({status.error_code(), absl::StrCat(address_, ": ", status.error_message())});
  }

  const std::unique_ptr<Server> embedded_;
  Stub stub_;
  const std::string address_;

  std::mutex mutex_;
  std::set<grpc::ClientContext*> calls_;
  bool interrupted_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Client>> Client::Embedded(EngineOptions options) {
  ServerOptions server_options;
  server_options.engine = std::move(options);
  KG_ASSIGN_OR_RETURN(std::unique_ptr<Server> server, Server::Start(std::move(server_options)));
  const std::shared_ptr<grpc::Channel> channel = server->InProcessChannel();
  return std::make_unique<GrpcClient>(std::move(server), channel, "");
}

absl::StatusOr<std::unique_ptr<Client>> Client::Connect(std::string_view address) {
  KG_ASSIGN_OR_RETURN(const std::filesystem::path socket, SocketPathOf(address));
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxResponseBytes);
  // A fixed window: one that grows would park megabytes of keys in transit.
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  return std::make_unique<GrpcClient>(
      nullptr,
      grpc::CreateCustomChannel(GrpcTarget(socket), grpc::InsecureChannelCredentials(), arguments),
      Shown(address));
}

}  // namespace keygrove
