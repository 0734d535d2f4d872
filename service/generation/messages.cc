#include "service/generation/messages.h"

#include "base/program/process.h"
#include "rpc/durations.h"
#include "schemes/core/plain_hash.h"
#include "schemes/table.h"

namespace keygrove {

v1::Progress ToMessage(const Progress& progress) {
  v1::Progress message;
  message.set_keys_total(progress.keys_total);
  message.set_keys_ready(progress.keys_ready);
  message.set_keys_acknowledged(progress.keys_released);
  message.set_window(progress.window);
  message.set_fraction_done(progress.fraction_done);
  *message.mutable_time_left() = ToMessage(progress.time_left);
  return message;
}

v1::ParameterSet ToMessage(const ParameterSet& params) {
  const TreeParams& top = params.top();
  v1::ParameterSet message;
  message.set_name(params.name);
  message.set_scheme(SchemeName(params));
  message.set_hash(NameOf(top.leaf.hash));
  message.set_n(top.leaf.n);
  message.set_height(params.HeightFrom(0));
  message.set_levels(params.levels.size());
  message.set_signatures(SignatureCount(params).ToDecimal());
  message.set_public_key_bytes(WireFor(top).PublicKeySize(params));
  message.set_signature_bytes(WireFor(top).SignatureSize(params));
  message.set_compressions(CompressionsPerKey(params));
  message.set_experimental(RowOf(params).is_experimental);
  return message;
}

v1::Device ToMessage(const Device& device) {
  const DeviceInfo& info = device.info();
  const absl::Status health = device.availability();
  v1::Device message;
  message.set_backend(info.backend);
  message.set_name(info.name);
  message.set_description(info.description);
  message.set_available(health.ok());
  message.set_reason(health.message());
  message.set_threads(info.is_cpu ? info.workers : 0);
  return message;
}

v1::EstimateResponse ToMessage(const Job& job, const Estimate& estimate) {
  v1::EstimateResponse message;
  *message.mutable_params() = ToMessage(job.order.params);
  *message.mutable_duration() = ToMessage(estimate.duration);
  message.mutable_devices()->Assign(estimate.devices.begin(), estimate.devices.end());
  message.set_threads(estimate.threads);
  message.set_private_key_bytes(job.packer.OpenBytes(job.order));
  message.set_caveat(job.caveat);
  return message;
}

v1::Figure ToMessage(const Figure& figure) {
  v1::Figure message;
  message.set_median(figure.median);
  message.set_lowest(figure.lowest);
  message.set_highest(figure.highest);
  return message;
}

v1::BenchmarkResponse ToMessage(const BenchmarkResult& result) {
  v1::BenchmarkResponse message;
  message.set_version(kVersion);
  for (const Device* device : result.devices) *message.add_devices() = ToMessage(*device);
  message.set_threads(result.threads);
  *message.mutable_keys_per_second() = ToMessage(result.keys_per_second);
  *message.mutable_latency_seconds() = ToMessage(result.latency_seconds);
  message.set_compressions_per_second(result.compressions_per_second);
  message.set_share_of_instruction_ceiling(result.share_of_instruction_ceiling);
  message.set_ceiling_per_second(result.ceiling_per_second);
  message.set_share_of_ceiling(result.share_of_ceiling);
  return message;
}

}  // namespace keygrove
