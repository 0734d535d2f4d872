// Translates between the API's messages and the engine's types.
#pragma once

#include <grpcpp/support/status.h>

#include "absl/status/statusor.h"
#include "engine/engine.h"
#include "keygrove/v1/key_service.pb.h"

namespace keygrove {

// Wipes the seeds in `spec`, which gRPC hands over as const but discards after the call.
absl::StatusOr<Order> TakeOrder(const v1::KeySpec& spec);

v1::Key ToMessage(const GeneratedKey& key);
v1::Progress ToMessage(const Progress& progress);
v1::ParameterSet ToMessage(const ParameterSet& params);
v1::Device ToMessage(const Device& device);
v1::EstimateResponse ToMessage(const Order& order, const Estimate& estimate);
v1::Operation ToMessage(const std::string& id, const Progress& progress);

absl::Duration FromMessage(const google::protobuf::Duration& duration);

void WipeEnvelopes(google::protobuf::RepeatedPtrField<v1::Key>& keys);

inline grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}
inline absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace keygrove
