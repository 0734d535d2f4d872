// The C++ client of the key service, remote or hosted in this process. Keys come sealed; deliver.h
// opens and stores them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "keygrove/v1/key_service.pb.h"
#include "keys/sealing/key_pair.h"
#include "rpc/identity_folder.h"

namespace keygrove {

struct EngineOptions;

using KeyMessages = google::protobuf::RepeatedPtrField<v1::Key>;

// Thread-safe. key_service.proto describes the calls.
class Client {
 public:
  // Starts a server in this process, and calls it over an in-process channel. `issuer` signs the
  // keys that stay sealed. Only //client has this; //client/remote links no server.
  static absl::StatusOr<std::unique_ptr<Client>> Embedded(
      EngineOptions options, std::optional<KeyPair> issuer = std::nullopt);

  // "HOST:PORT", which needs an identity, or "unix:PATH". The first call makes the connection.
  static absl::StatusOr<std::unique_ptr<Client>> Connect(
      std::string_view address, const std::optional<IdentityFolder>& identity = std::nullopt);

  virtual ~Client() = default;

  // Gets progress, and keys in order. An error from it cancels the call and is returned.
  using Receiver = std::function<absl::Status(const v1::Progress&, const KeyMessages&)>;

  virtual absl::Status Generate(const v1::KeySpec& spec, const Receiver& receive) = 0;

  virtual absl::StatusOr<v1::Operation> Submit(const v1::KeySpec& spec,
                                               const std::string& request_id) = 0;
  virtual absl::Status Fetch(const std::string& operation, uint64_t first,
                             const Receiver& receive) = 0;
  virtual absl::StatusOr<v1::Operation> Acknowledge(const std::string& operation,
                                                    uint64_t count) = 0;
  // Works after Interrupt too, and gives up after a few seconds.
  virtual absl::StatusOr<v1::Operation> Cancel(const std::string& operation) = 0;
  virtual absl::StatusOr<v1::ListOperationsResponse> ListOperations(const std::string& page) = 0;

  // `promptly` is as in EstimateRequest.
  virtual absl::StatusOr<v1::EstimateResponse> Estimate(const v1::KeySpec& spec, bool promptly) = 0;
  absl::StatusOr<v1::EstimateResponse> Estimate(const v1::KeySpec& spec) {
    return Estimate(spec, /*promptly=*/false);
  }
  virtual absl::StatusOr<v1::ListParameterSetsResponse> ListParameterSets() = 0;
  // With the experimental sets, if the server has any.
  virtual absl::StatusOr<v1::ListParameterSetsResponse> ListAllParameterSets() {
    return ListParameterSets();
  }
  virtual absl::StatusOr<v1::ListDevicesResponse> ListDevices() = 0;
  virtual absl::StatusOr<v1::BenchmarkResponse> Benchmark(const v1::BenchmarkRequest& request) = 0;

  // Cancels the calls in progress and all later ones.
  virtual void Interrupt() = 0;
  virtual bool interrupted() const = 0;

  // For a caller with `admin = true`.
  virtual absl::StatusOr<v1::ListOperationsResponse> ListAllOperations(
      const std::string& /*page*/) {
    return absl::UnimplementedError("this client has no admin calls");
  }
  virtual absl::StatusOr<v1::ListQuotasResponse> ListQuotas() {
    return absl::UnimplementedError("this client has no admin calls");
  }

  // Returns once the server answers, or `patience` has passed and it is Unavailable. A server that
  // refuses this identity ends the wait at once.
  virtual absl::Status AwaitServer(absl::Duration /*patience*/) { return absl::OkStatus(); }

  // As Generate and Submit, for a caller that can also open PROTECTION_BATCH, as Unpacker can.
  virtual absl::Status GenerateInBatches(const v1::KeySpec& spec, const Receiver& receive) {
    return Generate(spec, receive);
  }
  virtual absl::StatusOr<v1::Operation> SubmitInBatches(const v1::KeySpec& spec,
                                                        const std::string& request_id) {
    return Submit(spec, request_id);
  }

  // Whether the server is in this process, where no policy limits the size of a request.
  virtual bool is_embedded() const { return false; }
};

}  // namespace keygrove
