// Translates the engine's and the store's types into the API's messages.
#pragma once

#include "engine/benchmark.h"
#include "engine/engine.h"
#include "keygrove/v1/key_service.pb.h"
#include "service/job.h"
#include "service/operations/store.h"

namespace keygrove {

v1::Progress ToMessage(const Progress& progress);
v1::ParameterSet ToMessage(const ParameterSet& params);
v1::Device ToMessage(const Device& device);
v1::EstimateResponse ToMessage(const Job& job, const Estimate& estimate);
v1::Operation ToMessage(const OperationRecord& record);
v1::BenchmarkResponse ToMessage(const BenchmarkResult& result);
v1::Figure ToMessage(const Figure& figure);

google::protobuf::Duration ToMessage(absl::Duration duration);
absl::Duration FromMessage(const google::protobuf::Duration& duration);

}  // namespace keygrove
