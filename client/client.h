// The C++ client of the key service, remote or hosted in this process.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/engine.h"
#include "keygrove/v1/key_service.pb.h"

namespace keygrove {

class Client {
 public:
  // Starts a server in this process, and calls it over an in-process channel.
  static absl::StatusOr<std::unique_ptr<Client>> Embedded(EngineOptions options);

  // `address` is "unix:PATH". The connection is made on the first call.
  static absl::StatusOr<std::unique_ptr<Client>> Connect(std::string_view address);

  virtual ~Client() = default;

  // Calls `receive` with progress and with keys, in order. Each key has been checked against its
  // public key, and is wiped afterwards. An error from `receive` cancels the call and is returned.
  using Receiver = std::function<absl::Status(const v1::GenerateResponse&)>;
  virtual absl::Status Generate(const v1::KeySpec& spec, const Receiver& receive) = 0;

  virtual absl::StatusOr<v1::EstimateResponse> Estimate(const v1::KeySpec& spec) = 0;
  virtual absl::StatusOr<v1::ListParameterSetsResponse> ListParameterSets() = 0;
  virtual absl::StatusOr<v1::ListDevicesResponse> ListDevices() = 0;

  // From any thread: cancels the calls in progress and all later ones.
  virtual void Interrupt() = 0;
};

}  // namespace keygrove
