#include "client/store_keys.h"

#include <vector>

namespace keygrove {

absl::Status StoreKeys(const KeyFolder& folder, uint64_t first_number,
                       const google::protobuf::RepeatedPtrField<v1::Key>& keys, uint64_t& stored) {
  std::vector<KeyFiles> all;
  for (const v1::Key& key : keys) {
    KeyFiles& files = all.emplace_back(first_number + key.index());
    files.public_key = AsBytes(key.public_key());
    for (const v1::Envelope& envelope : key.envelopes()) {
      files.private_files.push_back({".key", AsBytes(envelope.content())});
    }
  }
  return folder.Store(all, stored);
}

}  // namespace keygrove
