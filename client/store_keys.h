// Puts the keys of a response into a folder.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "keygrove/v1/key_service.pb.h"
#include "keys/key_folder.h"

namespace keygrove {

// Key i becomes number first_number + i. Adds to `stored` how many are durable.
absl::Status StoreKeys(const KeyFolder& folder, uint64_t first_number,
                       const google::protobuf::RepeatedPtrField<v1::Key>& keys, uint64_t& stored);

}  // namespace keygrove
