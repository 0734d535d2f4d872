// Encodes and seals finished keys.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/parallel_loop.h"
#include "engine/order.h"
#include "keygrove/v1/key_service.pb.h"
#include "keys/formats/format.h"
#include "keys/sealing/batch_key.h"
#include "keys/sealing/seal.h"

namespace keygrove {

// The only way from a GeneratedKey to a message, so no key leaves the server open.
class Packer {
 public:
  struct Addressee {
    Sealer sealer;
    bool omit_trailer = false;
  };

  // Keys that the pool's threads are sealing. Its packer must outlive it.
  class Packing {
   public:
    size_t size() const { return messages_.size(); }
    absl::StatusOr<std::vector<v1::Key>> Finish();

   private:
    friend class Packer;

    const Packer* packer_ = nullptr;
    std::optional<KeyPair> issuer_;
    std::vector<std::shared_ptr<const GeneratedKey>> keys_;
    std::optional<BatchKey> batch_key_;
    std::vector<v1::Key> messages_;
    std::optional<ParallelLoop> loop_;  // Last, since its threads use the rest.
  };

  // `threads` is the most that it may use, or zero for all.
  Packer(const KeyFormat& format, std::vector<std::string> suffixes, bool in_sectors,
         std::vector<Addressee> addressees, int threads);

  // From now on the keys of one call to Pack share an encapsulation, if all go to one recipient
  // that opens them at once.
  void ShareEncapsulation();

  // From now on the trailers say who has asked for the keys, and how.
  void NameRequest(std::string caller, const v1::KeySpec& spec, const Order& order);

  // On all cores, and in order. A key's place in the request is its index plus `offset`.
  absl::StatusOr<std::vector<v1::Key>> Pack(std::vector<std::shared_ptr<const GeneratedKey>> keys,
                                            uint64_t offset,
                                            const std::optional<KeyPair>& issuer) const;

  // The same in two steps.
  absl::StatusOr<std::unique_ptr<Packing>> BeginPacking(
      std::vector<std::shared_ptr<const GeneratedKey>> keys, uint64_t offset,
      const std::optional<KeyPair>& issuer) const;

  // Whether sealing is slow enough to begin one packing before another has finished, and two at
  // once keep within the request's threads.
  bool GainsFromOverlap() const;

  // The recipients' fingerprints, in the request's order.
  std::vector<std::string> Recipients() const;

  // The size of one key's private files, before they are sealed and at most after.
  uint64_t OpenBytes(const Order& order) const;
  uint64_t SealedBytes(const Order& order) const;

  // One thread's time for all of the order's keys, from a trial on a blank one. Zero for so few
  // that it does not count.
  absl::Duration TimeToPack(const Order& order) const;

 private:
  absl::StatusOr<std::optional<BatchKey>> DrawBatchKey() const;
  std::vector<std::string> HoldersWith(const std::string& recipient) const;
  const Addressee& AddresseeOf(uint64_t index, size_t file) const;
  // Without trailers.
  absl::StatusOr<v1::Key> PackOne(const GeneratedKey& key, uint64_t index,
                                  const std::optional<BatchKey>& batch_key) const;
  absl::Status AddTrailers(absl::Span<v1::Key> messages,
                           const std::optional<KeyPair>& issuer) const;

  const KeyFormat* format_;
  std::vector<std::string> suffixes_;
  bool in_sectors_;
  std::vector<Addressee> addressees_;
  int threads_;
  bool shares_encapsulation_ = false;
  std::string caller_;
  bool portable_ = false;
  bool caller_has_seeds_ = false;
};

}  // namespace keygrove
