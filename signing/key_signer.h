// Signs over a store for the key and a store for its mark, so that no index is ever used twice.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "signing/any_signer.h"
#include "signing/engine_tools.h"
#include "signing/key_guard.h"

namespace keygrove {

// What opens a key besides its store.
struct KeyAccess {
  const Passphrase* passphrase = nullptr;
  Guarding guarding;

  // Why it cannot open that key. This looks at neither the passphrase's text nor the mark.
  absl::Status CheckFits(const StoredKey& stored) const;
};

// If the key counts its signatures, a signer is not thread-safe, and not to be used after a fork.
// With any other key, signing changes nothing in it.
class KeySigner : public AnySigner {
 public:
  static absl::StatusOr<std::unique_ptr<KeySigner>> Open(std::unique_ptr<KeyStore> store,
                                                         const KeyAccess& access,
                                                         const Computing& computing = {});

  // Stores the tree state of a reserved range, which spares the next signer from recomputing it.
  ~KeySigner() override { Flush().IgnoreError(); }

  const ParameterSet& params() const final { return stored_.key.params; }
  const PublicKey& public_key() const final { return stored_.key.public_key; }
  const std::string& profile() const final { return stored_.key.profile; }
  const IndexRange& range() const { return stored_.key.range; }
  SignatureIndex next_index() const { return usable_from_; }
  SignatureIndex remaining() const { return range().end - usable_from_; }
  bool bound() const { return !stored_.key.mark_id.empty(); }
  // As this signer last saw or set it.
  std::optional<Mark> mark() const { return guard_.has_value() ? guard_->mark() : std::nullopt; }
  // The highest index that any copy of the key is known to have reached.
  SignatureIndex reached() const;

  // Why Sign would refuse any message: the key is exhausted or behind its mark.
  absl::Status CheckMaySign() const;

  absl::StatusOr<Stock> TakeStock() override { return Stock{next_index(), remaining()}; }
  absl::Status CheckOptions(const SigningOptions& options) const override;
  absl::Status CheckHasRoom(size_t messages) override;
  absl::StatusOr<bool> SeemsToHaveSigned(ByteView signature) override;
  absl::Status Reserve(uint64_t count) override;

  // Before the signer goes: frees the indexes that it has reserved and not used. A mark never goes
  // back, so a key that has one keeps them spent.
  absl::Status ReturnReserved();

  // Gives up all indexes below `index`. A long way computes some subtrees again.
  absl::Status Advance(const SignatureIndex& index);

  // Binds the key to its mark. From then on it, and every later copy of it, signs only with that
  // one.
  absl::Status Bind();

  // Makes a copy the original, from `index` on. Only a key that is not known to have signed can do
  // without one.
  absl::Status Adopt(const std::optional<SignatureIndex>& index);

  absl::Status Flush() final {
    return state_is_stored_ || !failure_.ok() ? failure_ : Store(stored_.spent);
  }
  void Abandon() override { failure_.Update(absl::AbortedError("")); }

 protected:
  KeySigner(std::unique_ptr<KeyStore> store, const Computing& computing)
      : store_(std::move(store)), tools_(computing) {}

  absl::Status Load(const KeyAccess& access);
  // A key file does not say which identifier its key came under.
  void SetMode(KeyMode mode) { stored_.key.public_key.mode = mode; }

 private:
  absl::StatusOr<std::vector<SignedMessage>> SignMessages(absl::Span<const MessageSource> messages,
                                                          const SigningOptions& options,
                                                          const Purpose& purpose) override;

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
