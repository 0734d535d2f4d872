// A request for keys, checked: what the engine makes, and how each key is encoded and sealed.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/order.h"
#include "keygrove/v1/key_service.pb.h"
#include "keys/formats/format.h"
#include "keys/sealing/seal.h"

namespace keygrove {

// The only way from a GeneratedKey to a message, so no key leaves the server open.
class Packer {
 public:
  struct Addressee {
    Sealer sealer;
    bool omit_trailer = false;
  };

  Packer(const KeyFormat& format, std::vector<std::string> suffixes, bool in_sectors,
         std::vector<Addressee> addressees);

  // `index` is the key's place in the request.
  absl::StatusOr<v1::Key> Pack(const GeneratedKey& key, uint64_t index,
                               const std::optional<KeyPair>& issuer) const;

  // The recipients' fingerprints, in the request's order.
  std::vector<std::string> Recipients() const;

  // The size of one key's private files, before they are sealed and at most after.
  uint64_t OpenBytes(const Order& order) const;
  uint64_t SealedBytes(const Order& order) const;

  // For all of the order's keys, from a trial on a blank one. Zero for so few that it does not
  // count.
  absl::Duration TimeToPack(const Order& order, const std::optional<KeyPair>& issuer) const;

 private:
  std::vector<SecretBytes> Encode(const GeneratedKey& key) const;

  const KeyFormat* format_;
  std::vector<std::string> suffixes_;
  bool in_sectors_;
  std::vector<Addressee> addressees_;
};

// The time of `parallel` work on `threads` cores, when one thread does `serial` work beside it.
inline absl::Duration WithSerialWork(absl::Duration parallel, int threads, absl::Duration serial) {
  return std::max(parallel + serial / threads, serial);
}

struct Job {
  // Wipes the seeds in `spec`, which gRPC hands over as const but discards after the call.
  static absl::StatusOr<Job> Take(const v1::KeySpec& spec);

  Order order;
  Packer packer;
  std::string caveat;
};

}  // namespace keygrove
