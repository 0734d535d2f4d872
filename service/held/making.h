// The MakeKey call: one key from the engine, of which the server keeps the first sector.
#pragma once

#include "service/gate.h"
#include "service/held/held_keys.h"
#include "service/operations/operations.h"

namespace keygrove {

absl::StatusOr<v1::MakeKeyResponse> MakeHeldKey(Call& call, const v1::MakeKeyRequest& request,
                                                Operations& operations, HeldKeys& keys);

// InvalidArgument for an experimental set.
absl::Status CheckCanBeHeld(const ParameterSet& params);

}  // namespace keygrove
