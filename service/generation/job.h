// A request for keys, checked: what the engine makes, and how each key is encoded and sealed.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "engine/order.h"
#include "keygrove/v1/key_service.pb.h"
#include "service/generation/packer.h"

namespace keygrove {

// A newer client's field might ask for a protection that this server would silently omit.
absl::Status CheckAllKnown(const google::protobuf::Message& message);

absl::StatusOr<Sealer> SealerFor(const v1::Recipient& recipient);

struct Job {
  // Wipes the seeds in `spec`, which gRPC hands over as const but discards after the call.
  static absl::StatusOr<Job> Take(const v1::KeySpec& spec);

  Order order;
  Packer packer;
  std::string caveat;
};

}  // namespace keygrove
