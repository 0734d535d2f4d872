// Signs with a key file, so that no index is ever used twice. docs/signing.md is its manual.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/state_file.h"
#include "base/status_macros.h"
#include "kernels/cpu/hasher.h"
#include "keys/private/high_water_mark.h"
#include "keys/private/key_file.h"
#include "schemes/verifying.h"

namespace keygrove {

struct DeviceSources;
class Engine;

struct SignerOptions {
  // Keeps a high-water mark here, and signs with no copy of the key that is behind it. A bound
  // key opens only with the folder that has its own mark.
  std::optional<std::filesystem::path> state_folder;
  // Opens a bound key without its mark, for Advance and Bind to give it a new one in
  // `state_folder`. Until then it signs nothing.
  bool mark_is_lost = false;
  const Passphrase* passphrase = nullptr;  // Used only by Open.
  // Called before Open waits for another signer.
  std::function<void()> on_wait;
  const Hasher* hasher = &FastHasher();
  // Where a long Advance and an SLH-DSA signature compute their trees. Null means the CPU alone;
  // &DeviceSources::ThisMachine, from //engine, adds the cards.
  DeviceSources (*devices)() = nullptr;
  // Takes the place of `devices` for SLH-DSA, and must outlive the signer. Without it, each call
  // that signs starts its own threads and self-tests the kernels again.
  Engine* engine = nullptr;
};

struct SigningOptions {
  // These are for SLH-DSA. Any other key refuses them, but for `deterministic`, which it always is.
  MessageOptions message;
  bool deterministic = false;  // Otherwise fresh randomness goes into each signature.
  std::string backend = "cpu";
  int threads = 0;  // Zero for all. WOTS-BR and WOTS+C take it too, to search for a counter.
  bool computes_twice = false;

  // With several, an XMSS key tries that many randomizers to make verifying faster, and a WOTS-BR
  // key that many counters.
  uint32_t trials = 1;
};

struct SignedMessage {
  SignatureIndex index;  // For SLH-DSA: how many the key has counted before it.
  Bytes signature;       // The RFC's raw bytes; LMS as HSS with one level.
};

// Holds the key's lock for as long as it lives, if the key counts its signatures. It is then not
// thread-safe, and not to be used after a fork. With any other key, signing changes nothing in it.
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
  // False for the sets of FIPS 205. Their files are never locked or written, and have no mark.
  bool counts_signatures() const { return CountsSignatures(params()); }
  bool bound() const { return !stored_.key.mark_id.empty(); }
  const std::optional<HighWaterMark>& mark() const { return mark_; }

  // Why Sign would refuse any message: the key is exhausted or behind its mark.
  absl::Status CheckMaySign() const;

  // The signature has been verified and its index is durably spent. OutOfRange if none is left.
  absl::StatusOr<SignedMessage> Sign(const MessageSource& message,
                                     const SigningOptions& options = {});

  // All or none. An SLH-DSA key computes them side by side.
  absl::StatusOr<std::vector<SignedMessage>> SignAll(absl::Span<const MessageSource> messages,
                                                     const SigningOptions& options = {});

  // Why Sign would refuse these options.
  absl::Status CheckOptions(const SigningOptions& options) const;

  // Spends the next `count` indexes now, up to kMaxReservation or the key's end, so that as many
  // calls of Sign need no disk. Those that this signer does not use are skipped for good. An MSS or
  // GMSS key reserves nothing, so that its file never keeps a secret that has signed.
  absl::Status Reserve(uint64_t count);

  // Gives up all indexes below `index`. A long way recomputes trees, as generating them did.
  absl::Status Advance(const SignatureIndex& index);

  // Binds the key to its mark in `state_folder`. From then on it, and every later copy of it, signs
  // only there.
  absl::Status Bind();

  // Does now what the destructor would do.
  absl::Status Flush() {
    return state_is_stored_ || !failure_.ok() ? failure_ : Store(stored_.spent);
  }

  // From now on this signer signs and writes nothing, so a forked child can destroy its copy.
  void Abandon() { failure_.Update(absl::AbortedError("")); }

 private:
  Signer(std::filesystem::path path, SignerOptions options, std::optional<StateFile> file,
         StoredKey stored);

  absl::StatusOr<SignedMessage> SignWithNextLeaf(const MessageSource& message,
                                                 const SigningOptions& options);
  absl::Status CheckCounts(std::string_view what) const;
  absl::Status CatchUp(const SignatureIndex& index);
  absl::Status Store(const SignatureIndex& spent);

  // After an error that leaves the state in memory unfit, refuses all further work.
  absl::Status StopIfFailed(absl::Status status);

  const std::filesystem::path path_;
  const SignerOptions options_;
  std::optional<StateFile> file_;
  StoredKey stored_;
  std::optional<SeedLock> seed_lock_;  // For a key whose locked seeds change.
  std::optional<HighWaterMark> mark_;
  SignatureIndex usable_from_;  // Ahead of the key after an earlier signer's reservation.
  bool state_is_stored_ = true;
  bool awaits_new_mark_ = false;
  absl::Status failure_;
};

}  // namespace keygrove
