// Translates the engine's types into the API's messages.
#pragma once

#include "engine/benchmark.h"
#include "engine/engine.h"
#include "keygrove/v1/key_service.pb.h"
#include "service/generation/job.h"

namespace keygrove {

v1::Progress ToMessage(const Progress& progress);
v1::ParameterSet ToMessage(const ParameterSet& params);
v1::Device ToMessage(const Device& device);
v1::EstimateResponse ToMessage(const Job& job, const Estimate& estimate);
v1::BenchmarkResponse ToMessage(const BenchmarkResult& result);
v1::Figure ToMessage(const Figure& figure);

}  // namespace keygrove
