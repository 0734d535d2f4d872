// The C++ client of the key service, remote or hosted in this process. Keys come sealed;
// client/remote/deliver.h opens and stores them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/status_macros.h"
#include "keygrove/v1/key_service.pb.h"
#include "keys/sealing/key_pair.h"
#include "rpc/identity_folder.h"

// Embedded takes the engine's options, but //client/remote has no engine.
#ifdef KEYGROVE_LINKS_SERVER
#include "engine/engine.h"
#endif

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

  // `share_encapsulation` is for a caller that can also open PROTECTION_BATCH, as Unpacker can.
  virtual absl::Status Generate(const v1::KeySpec& spec, const Receiver& receive,
                                bool share_encapsulation) = 0;
  absl::Status Generate(const v1::KeySpec& spec, const Receiver& receive) {
    return Generate(spec, receive, /*share_encapsulation=*/false);
  }

  virtual absl::StatusOr<v1::Operation> Submit(const v1::KeySpec& spec,
                                               const std::string& request_id,
                                               bool share_encapsulation) = 0;
  absl::StatusOr<v1::Operation> Submit(const v1::KeySpec& spec, const std::string& request_id) {
    return Submit(spec, request_id, /*share_encapsulation=*/false);
  }
  virtual absl::Status Fetch(const std::string& operation, uint64_t first,
                             const Receiver& receive) = 0;
  virtual absl::StatusOr<v1::Operation> Acknowledge(const std::string& operation,
                                                    uint64_t count) = 0;
  // Works after Interrupt too, and gives up after a few seconds.
  virtual absl::StatusOr<v1::Operation> Cancel(const std::string& operation) = 0;
  virtual absl::StatusOr<v1::ListOperationsResponse> ListOperations(const std::string& page) = 0;

  // These two are for a caller with `admin = true`.
  virtual absl::StatusOr<v1::ListOperationsResponse> ListAllOperations(const std::string& page) = 0;
  virtual absl::StatusOr<v1::ListQuotasResponse> ListQuotas() = 0;

  // `promptly` and `experimental` are as in the requests.
  virtual absl::StatusOr<v1::EstimateResponse> Estimate(const v1::KeySpec& spec, bool promptly) = 0;
  absl::StatusOr<v1::EstimateResponse> Estimate(const v1::KeySpec& spec) {
    return Estimate(spec, /*promptly=*/false);
  }
  virtual absl::StatusOr<v1::ListParameterSetsResponse> ListParameterSets(bool experimental) = 0;
  absl::StatusOr<v1::ListParameterSetsResponse> ListParameterSets() {
    return ListParameterSets(/*experimental=*/false);
  }
  virtual absl::StatusOr<v1::ListDevicesResponse> ListDevices() = 0;
  virtual absl::StatusOr<v1::BenchmarkResponse> Benchmark(const v1::BenchmarkRequest& request) = 0;

  // Cancels the calls in progress and all later ones.
  virtual void Interrupt() = 0;
  virtual bool interrupted() const = 0;

  // Returns once the server answers, or `patience` has passed and it is Unavailable. A server that
  // refuses this identity ends the wait at once.
  virtual absl::Status AwaitServer(absl::Duration patience) = 0;

  // Whether the server is in this process, where no policy limits the size of a request.
  virtual bool is_embedded() const = 0;
};

}  // namespace keygrove
