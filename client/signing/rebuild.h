// Moves a key to a later index, by the quicker of two ways.
#pragma once

#include "absl/status/status.h"
#include "engine/device_pool.h"
#include "schemes/key.h"

namespace keygrove {

// Steps there if it is near, and otherwise has the engine compute the trees again. `index` lies
// within the key's range or at its end. After an error the key must be read again.
absl::Status MoveForward(const Hasher& hasher, DeviceSources (*devices)(), PrivateKey& key,
                         const SignatureIndex& index);

}  // namespace keygrove
