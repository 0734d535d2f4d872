#include "service/messages.h"

#include <google/protobuf/unknown_field_set.h>
#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <climits>

#include "absl/strings/str_cat.h"
#include "keys/key_file.h"
#include "schemes/plain_hash.h"
#include "schemes/status_macros.h"

namespace keygrove {
namespace {

using google::protobuf::util::TimeUtil;

int Saturated(uint32_t value) { return static_cast<int>(std::min<uint32_t>(value, INT_MAX)); }

google::protobuf::Duration ToMessage(absl::Duration duration) {
  const absl::Duration longest = absl::Seconds(TimeUtil::kDurationMaxSeconds);
  return TimeUtil::MicrosecondsToDuration(
      absl::ToInt64Microseconds(std::clamp(duration, absl::ZeroDuration(), longest)));
}

}  // namespace

absl::Duration FromMessage(const google::protobuf::Duration& duration) {
  return absl::Seconds(duration.seconds()) + absl::Nanoseconds(duration.nanos());
}

absl::StatusOr<Order> TakeOrder(const v1::KeySpec& spec) {
  Order order;
  if (spec.has_seeds()) {
    order.seeds.emplace(AsBytes(spec.seeds()));
    Wipe(*const_cast<v1::KeySpec&>(spec).mutable_seeds());
  }
  // A newer client's field might ask for a protection that this server would silently omit.
  if (!spec.unknown_fields().empty()) {
    return absl::InvalidArgumentError(absl::StrCat("this server does not know field ",
                                                   spec.unknown_fields().field(0).number(),
                                                   " of KeySpec; upgrade it"));
  }
  if (!v1::Verification_IsValid(spec.verification())) {
    return absl::InvalidArgumentError("this server does not know that kind of verification");
  }
  KG_ASSIGN_OR_RETURN(order.params, FindParameterSet(spec.params()));
  order.count = std::max<uint64_t>(spec.count(), 1);
  if (spec.has_bds_k()) order.bds_k = Saturated(spec.bds_k());
  if (!spec.backend().empty()) order.backend = spec.backend();
  order.threads = Saturated(spec.threads());
  if (spec.verification() == v1::VERIFICATION_FULL) order.verification = Verification::kFull;
  return order;
}

v1::Key ToMessage(const GeneratedKey& key) {
  v1::Key message;
  message.set_index(key.index);
  message.set_params(key.key.params.name);
  message.set_public_key(AsText(PublicKeyOf(key.key)));
  message.set_backend(key.backend);
  v1::Envelope& envelope = *message.add_envelopes();
  envelope.set_protection(v1::Envelope::PROTECTION_NONE);
  envelope.set_content(AsText(EncodeKeyFile(key.key).Reveal()));
  return message;
}

void WipeEnvelopes(google::protobuf::RepeatedPtrField<v1::Key>& keys) {
  for (v1::Key& key : keys) {
    for (v1::Envelope& envelope : *key.mutable_envelopes()) Wipe(*envelope.mutable_content());
  }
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

v1::Operation ToMessage(const std::string& id, const Progress& progress) {
  v1::Operation message;
  message.set_id(id);
  *message.mutable_progress() = ToMessage(progress);
  if (progress.status.ok()) {
    message.set_state(progress.keys_ready == progress.keys_total ? v1::Operation::STATE_SUCCEEDED
                                                                 : v1::Operation::STATE_RUNNING);
  } else {
    message.set_state(absl::IsCancelled(progress.status) ? v1::Operation::STATE_CANCELLED
                                                         : v1::Operation::STATE_FAILED);
    message.set_error_code(progress.status.raw_code());
    message.set_error_message(progress.status.message());
  }
  return message;
}

v1::ParameterSet ToMessage(const ParameterSet& params) {
  const TreeParams& tree = params.tree;
  const SchemeRules& rules = RulesFor(tree);
  v1::ParameterSet message;
  message.set_name(params.name);
  message.set_scheme(rules.name());
  message.set_hash(NameOf(tree.leaf.hash));
  message.set_n(tree.leaf.n);
  message.set_height(tree.height);
  message.set_signatures(absl::StrCat(SignatureCount(params)));
  message.set_public_key_bytes(rules.PublicKeySize(tree));
  message.set_signature_bytes(rules.SignatureSize(tree));
  message.set_compressions(CompressionsPerTree(tree));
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

v1::EstimateResponse ToMessage(const Order& order, const Estimate& estimate) {
  v1::EstimateResponse message;
  *message.mutable_params() = ToMessage(order.params);
  *message.mutable_duration() = ToMessage(estimate.duration);
  message.mutable_devices()->Assign(estimate.devices.begin(), estimate.devices.end());
  message.set_threads(estimate.threads);
  message.set_private_key_bytes(KeyFileSize(order.params, BdsK(order)));
  return message;
}

}  // namespace keygrove
