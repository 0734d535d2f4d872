// Signs with a key file, so that no index is ever used twice. docs/signing.md is its manual.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "base/state_file.h"
#include "kernels/cpu/hasher.h"
#include "keys/private/high_water_mark.h"
#include "keys/private/key_file.h"
#include "schemes/verifying.h"

namespace keygrove {

struct DeviceSources;

struct SignerOptions {
  // Keeps a high-water mark here, and signs with no copy of the key that is behind it. A bound
  // key opens only with the folder that has its own mark.
  std::optional<std::filesystem::path> state_folder;
  const Passphrase* passphrase = nullptr;  // Used only by Open.
  // Called before Open waits for another signer.
  std::function<void()> on_wait;
  const Hasher* hasher = &FastHasher();
  // Where a long Advance computes its trees. Null means the CPU alone; &DeviceSources::ThisMachine,
  // from //engine, adds the cards.
  DeviceSources (*devices)() = nullptr;
  // Opens a bound key without its mark, for Advance and Bind to give it a new one in
  // `state_folder`. Until then it signs nothing.
  bool mark_is_lost = false;
};

struct SignedMessage {
  SignatureIndex index;
  Bytes signature;  // The RFC's raw bytes; LMS as HSS with one level.
};

// Holds the key's lock for as long as it lives. Not thread-safe, and not to be used after a fork.
class Signer {
 public:
  static absl::StatusOr<std::unique_ptr<Signer>> Open(const std::filesystem::path& path,
                                                      SignerOptions options = {});

  // Stores the tree state of a reserved range, which spares the next signer from recomputing it.
  ~Signer();

  const ParameterSet& params() const { return stored_.key.params; }
  const PublicKey& public_key() const { return stored_.key.public_key; }
  const std::string& profile() const { return stored_.key.profile; }
  const IndexRange& range() const { return stored_.key.range; }
  SignatureIndex next_index() const { return usable_from_; }
  SignatureIndex remaining() const { return range().end - usable_from_; }
  bool bound() const { return !stored_.key.mark_id.empty(); }
  const std::optional<HighWaterMark>& mark() const { return mark_; }

  // Why Sign would refuse any message: the key is exhausted or behind its mark.
  absl::Status CheckMaySign() const;

  // The signature has been verified and its index is durably spent. OutOfRange if none is left.
  // With several `trials`, an XMSS key tries that many randomizers to make verifying faster.
  absl::StatusOr<SignedMessage> Sign(const MessageSource& message, uint32_t trials = 1);

  // Spends the next `count` indexes now, up to kMaxReservation or the key's end, so that as many
  // calls of Sign need no disk. Those that this signer does not use are skipped for good.
  absl::Status Reserve(uint64_t count);

  // Gives up all indexes below `index`. A long way recomputes trees, as generating them did.
  absl::Status Advance(const SignatureIndex& index);

  // Binds the key to its mark in `state_folder`. From then on it, and every later copy of it, signs
  // only there.
  absl::Status Bind();

 private:
  Signer(std::filesystem::path path, SignerOptions options, StateFile file, StoredKey stored);

  absl::Status CatchUp(const SignatureIndex& index);
  absl::Status Store(const SignatureIndex& spent);

  // After an error that leaves the state in memory unfit, refuses all further work.
  absl::Status StopIfFailed(absl::Status status);

  const std::filesystem::path path_;
  const SignerOptions options_;
  StateFile file_;
  StoredKey stored_;
  std::optional<HighWaterMark> mark_;
  SignatureIndex usable_from_;  // Ahead of the key after an earlier signer's reservation.
  bool state_is_stored_ = true;
  bool awaits_new_mark_ = false;
  absl::Status failure_;
};

}  // namespace keygrove
