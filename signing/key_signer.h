// Signs over a store for the key and a store for its mark, so that no index is ever used twice.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "signing/engine_tools.h"
#include "signing/key_guard.h"
#include "signing/purpose.h"

namespace keygrove {

struct SignedMessage {
  SignatureIndex index;  // For SLH-DSA: how many the key has counted before it.
  // The RFC's raw bytes. LMS comes as HSS with one level, unless its purpose wants it bare.
  Bytes signature;
};

// What opens a key besides its store.
struct KeyAccess {
  const Passphrase* passphrase = nullptr;
  Guarding guarding;

  // Why it cannot open that key. This looks at neither the passphrase's text nor the mark.
  absl::Status CheckFits(const StoredKey& stored) const;
};

// If the key counts its signatures, a signer is not thread-safe, and not to be used after a fork.
// With any other key, signing changes nothing in it.
class KeySigner {
 public:
  static absl::StatusOr<std::unique_ptr<KeySigner>> Open(std::unique_ptr<KeyStore> store,
                                                         const KeyAccess& access,
                                                         const Computing& computing = {});

  // Stores the tree state of a reserved range, which spares the next signer from recomputing it.
  virtual ~KeySigner() { Flush().IgnoreError(); }

  const ParameterSet& params() const { return stored_.key.params; }
  const PublicKey& public_key() const { return stored_.key.public_key; }
  const std::string& profile() const { return stored_.key.profile; }
  const IndexRange& range() const { return stored_.key.range; }
  SignatureIndex next_index() const { return usable_from_; }
  SignatureIndex remaining() const { return range().end - usable_from_; }
  // False for the sets of FIPS 205. Their stores are never written, and they have no mark.
  bool counts_signatures() const { return CountsSignatures(params()); }
  bool bound() const { return !stored_.key.mark_id.empty(); }
  // As this signer last saw or set it.
  std::optional<Mark> mark() const { return guard_.has_value() ? guard_->mark() : std::nullopt; }
  // The highest index that any copy of the key is known to have reached.
  SignatureIndex reached() const;

  // Why Sign would refuse any message: the key is exhausted or behind its mark.
  absl::Status CheckMaySign() const;

  // The signature has been verified and its index is durably spent. OutOfRange if none is left.
  absl::StatusOr<SignedMessage> Sign(const MessageSource& message,
                                     const SigningOptions& options = {},
                                     const Purpose& purpose = {});

  // All or none. An SLH-DSA key computes them side by side.
  absl::StatusOr<std::vector<SignedMessage>> SignAll(absl::Span<const MessageSource> messages,
                                                     const SigningOptions& options = {},
                                                     const Purpose& purpose = {});

  // Whether the bytes seem to be one of this key's signatures, of whatever message. That guards
  // against a mistake, and not against a forger.
  bool SeemsToHaveSigned(ByteView signature) const;

  // Why Sign would refuse these options.
  absl::Status CheckOptions(const SigningOptions& options) const;

  // Spends the next `count` indexes now, up to kMaxReservation or the key's end, so that as many
  // calls of Sign need no store. Those that this signer does not use are skipped for good. An MSS
  // or GMSS key reserves nothing, so that its store never keeps a secret that has signed.
  absl::Status Reserve(uint64_t count);

  // Gives up all indexes below `index`. A long way computes some subtrees again.
  absl::Status Advance(const SignatureIndex& index);

  // Binds the key to its mark. From then on it, and every later copy of it, signs only with that
  // one.
  absl::Status Bind();

  // Makes a copy the original, from `index` on. Only a key that is not known to have signed can do
  // without one.
  absl::Status Adopt(const std::optional<SignatureIndex>& index);

  // Does now what the destructor would do.
  absl::Status Flush() {
    return state_is_stored_ || !failure_.ok() ? failure_ : Store(stored_.spent);
  }

  // From now on this signer signs and writes nothing, so a forked child can destroy its copy.
  void Abandon() { failure_.Update(absl::AbortedError("")); }

 protected:
  KeySigner(std::unique_ptr<KeyStore> store, const Computing& computing)
      : store_(std::move(store)), tools_(computing) {}

  absl::Status Load(const KeyAccess& access);
  // A key file does not say which identifier its key came under.
  void SetMode(KeyMode mode) { stored_.key.public_key.mode = mode; }

 private:
  absl::Status Unlock(ByteView file, const KeyAccess& access);
  absl::StatusOr<std::vector<Bytes>> SignSome(absl::Span<const MessageSource> messages,
                                              const SigningOptions& options);
  absl::Status CheckCounts(std::string_view what) const;
  absl::Status CatchUp(const SignatureIndex& index);
  // `signs` tells that the indexes which it adds are to sign, and not to be given up.
  absl::Status Store(const SignatureIndex& spent, bool signs = false);
  absl::Status AboutKey(const absl::Status& status) const;

  // After an error that leaves the state in memory unfit, refuses all further work.
  absl::Status StopIfFailed(absl::Status status);

  const std::unique_ptr<KeyStore> store_;
  const EngineTools tools_;
  StoredKey stored_;
  std::optional<SeedLock> seed_lock_;  // For a key whose locked seeds change.
  std::optional<KeyGuard> guard_;      // For a key that counts its signatures.
  SignatureIndex usable_from_;         // Ahead of the key after an earlier signer's reservation.
  bool state_is_stored_ = true;
  absl::Status failure_;
};

}  // namespace keygrove
