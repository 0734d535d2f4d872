#include "service/messages.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "schemes/plain_hash.h"
#include "service/process.h"

namespace keygrove {

using google::protobuf::util::TimeUtil;

google::protobuf::Duration ToMessage(absl::Duration duration) {
  const absl::Duration longest = absl::Seconds(TimeUtil::kDurationMaxSeconds);
  return TimeUtil::MicrosecondsToDuration(
      absl::ToInt64Microseconds(std::clamp(duration, absl::ZeroDuration(), longest)));
}

absl::Duration FromMessage(const google::protobuf::Duration& duration) {
  return absl::Seconds(duration.seconds()) + absl::Nanoseconds(duration.nanos());
}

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

v1::Operation ToMessage(const OperationRecord& record) {
  v1::Operation message;
  message.set_id(record.id);
  message.set_request_id(record.request_id);
  message.set_params(record.params);
  message.set_state(record.state);
  message.set_error_code(record.error.raw_code());
  message.set_error_message(record.error.message());
  *message.mutable_submit_time() =
      TimeUtil::MicrosecondsToTimestamp(absl::ToUnixMicros(record.submitted));
  const double fraction =
      static_cast<double>(record.keys_ready) / static_cast<double>(record.keys_total);
  *message.mutable_progress() =
      ToMessage(Progress{record.error, record.keys_total, record.keys_ready,
                         record.keys_acknowledged, record.window, fraction, absl::ZeroDuration()});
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
  uint64_t compressions = 0;
  for (const TreeParams& tree : params.levels) compressions += CompressionsPerTree(tree);
  message.set_compressions(compressions);
  return message;
}

v1::Device ToMessage(const Device& device) {
  const DeviceInfo& info = device.info();
  const absl::Status health = device.health();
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
  message.set_ceiling_per_second(result.ceiling_per_second);
  message.set_share_of_ceiling(result.share_of_ceiling);
  return message;
}

}  // namespace keygrove
