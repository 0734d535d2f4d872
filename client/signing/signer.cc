#include "client/signing/signer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "client/signing/rebuild.h"
#include "client/signing/sign_stateless.h"
#include "schemes/signing.h"
#include "schemes/table.h"

namespace keygrove {
namespace {

absl::StatusOr<StoredKey> DecodeAndUnlock(ByteView file, const Passphrase* passphrase,
                                          std::optional<SeedLock>& kept_lock) {
  KG_ASSIGN_OR_RETURN(StoredKey stored, DecodeKeyFile(file));
  if (stored.locked_seeds.has_value() != (passphrase != nullptr)) {
    return absl::InvalidArgumentError(passphrase == nullptr
                                          ? "the key has a passphrase; give --passphrase-file"
                                          : "the key has no passphrase, but one was given");
  }
  if (passphrase == nullptr) return stored;
  PrivateKey& key = stored.key;
  KG_ASSIGN_OR_RETURN(SeedLock lock, passphrase->LockOf(*stored.locked_seeds));
  KG_ASSIGN_OR_RETURN(key.seeds, lock.Unlock(*stored.locked_seeds, PublicKeyOf(key)));
  KG_RETURN_IF_ERROR(CheckSeedsFit(key));
  if (RowOf(key.params).is_forward_secure) kept_lock = std::move(lock);
  return stored;
}

// A key that counts nothing may be on a read-only volume, and in use by any number of signers.
absl::StatusOr<SecretBytes> ReadAndLockIfItCounts(const std::filesystem::path& path,
                                                  const SignerOptions& options,
                                                  std::optional<StateFile>& file) {
  // Whatever keeps this first look from succeeding, StateFile::Open meets and reports.
  std::error_code error;
  if (std::filesystem::is_regular_file(path, error)) {
    absl::StatusOr<SecretBytes> content = ReadFile(path, kMaxKeyFileSize);
    if (content.ok() && IsKeyThatCountsNothing(content->Reveal())) return content;
  }
  KG_ASSIGN_OR_RETURN(file, StateFile::Open(path, options.on_wait));
  return file->Read(kMaxKeyFileSize);
}

}  // namespace

Signer::Signer(std::filesystem::path path, SignerOptions options, std::optional<StateFile> file,
               StoredKey stored)
    : path_(std::move(path)),
      options_(std::move(options)),
      file_(std::move(file)),
      stored_(std::move(stored)),
      usable_from_(stored_.spent) {}

absl::StatusOr<std::unique_ptr<Signer>> Signer::Open(const std::filesystem::path& path,
                                                     SignerOptions options) {
  std::optional<StateFile> file;
  KG_ASSIGN_OR_RETURN(const SecretBytes content, ReadAndLockIfItCounts(path, options, file));
  std::optional<SeedLock> lock;
  absl::StatusOr<StoredKey> stored = DecodeAndUnlock(content.Reveal(), options.passphrase, lock);
  if (!stored.ok()) return AboutFile(path, stored.status());
  std::unique_ptr<Signer> signer(new Signer(path, options, std::move(file), *std::move(stored)));
  signer->seed_lock_ = std::move(lock);
  if (!options.state_folder.has_value()) {
    if (!signer->bound()) return signer;
    return AboutFile(
        path,
        absl::FailedPreconditionError(
            "the key is bound to its high-water mark; name that mark's folder with --state-dir"));
  }
  KG_RETURN_IF_ERROR(signer->CheckCounts("high-water mark"));
  // The file keeps its old binding until Bind has made the new mark.
  PrivateKey& key = signer->stored_.key;
  const std::string mark_id = key.mark_id;
  signer->awaits_new_mark_ = options.mark_is_lost && signer->bound();
  if (signer->awaits_new_mark_) key.mark_id.clear();
  KG_ASSIGN_OR_RETURN(signer->mark_,
                      HighWaterMark::Open(*options.state_folder, key, options.on_wait));
  key.mark_id = mark_id;
  return signer;
}

Signer::~Signer() {
  if (!state_is_stored_ && failure_.ok()) Store(stored_.spent).IgnoreError();
}

absl::Status Signer::CheckMaySign() const {
  KG_RETURN_IF_ERROR(failure_);
  if (awaits_new_mark_) {
    return AboutFile(path_, absl::FailedPreconditionError("the key has not been given a new mark"));
  }
  if (mark_.has_value() && mark_->value() > stored_.spent) {
    return AboutFile(path_,
                     absl::FailedPreconditionError(absl::StrCat(
                         "this is an older copy of the key: it is at index ", stored_.spent,
                         ", but another has reached ", mark_->value(),
                         "; use that one, or `keygrove advance --to ", mark_->value(), "`")));
  }
  if (remaining() == 0) return AboutFile(path_, NoSignaturesLeft(range()));
  return absl::OkStatus();
}

absl::Status Signer::CheckOptions(const SigningOptions& options) const {
  KG_RETURN_IF_ERROR(CheckOptionsFit(public_key(), options.message));
  if (params().stateless) return options.trials > 1 ? NoTrials() : absl::OkStatus();
  const SigningOptions usual;
  if (options.backend == usual.backend && (options.threads == 0 || RowOf(params()).has_counter) &&
      !options.computes_twice) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "only SLH-DSA signs on a chosen back end or number of threads, or with a full check");
}

absl::StatusOr<SignedMessage> Signer::Sign(const MessageSource& message,
                                           const SigningOptions& options) {
  KG_ASSIGN_OR_RETURN(std::vector<SignedMessage> results, SignAll({&message, 1}, options));
  return std::move(results.front());
}

absl::StatusOr<std::vector<SignedMessage>> Signer::SignAll(absl::Span<const MessageSource> messages,
                                                           const SigningOptions& options) {
  KG_RETURN_IF_ERROR(CheckMaySign());
  KG_RETURN_IF_ERROR(CheckOptions(options));
  if (messages.size() > 1 && remaining() < messages.size()) {
    return TooFewSignaturesLeft(remaining(), messages.size());
  }
  std::vector<SignedMessage> results;
  if (!params().stateless) {
    for (const MessageSource& message : messages) {
      KG_ASSIGN_OR_RETURN(results.emplace_back(), SignWithNextLeaf(message, options));
    }
    return results;
  }

  KG_ASSIGN_OR_RETURN(std::vector<Bytes> signatures,
                      SignStateless(stored_.key, messages, options, options_));
  for (Bytes& signature : signatures) {
    results.push_back({usable_from_, std::move(signature)});
    if (counts_signatures()) usable_from_ = usable_from_ + 1;
  }
  KG_RETURN_IF_ERROR(CatchUp(usable_from_));
  if (usable_from_ > stored_.spent) KG_RETURN_IF_ERROR(Store(usable_from_));
  return results;
}

absl::StatusOr<SignedMessage> Signer::SignWithNextLeaf(const MessageSource& message,
                                                       const SigningOptions& options) {
  KG_RETURN_IF_ERROR(CatchUp(usable_from_));
  const LoopRunner on_all_cores = [&](size_t count, absl::FunctionRef<void(size_t)> body) {
    const auto never_fails = [&](size_t index) {
      body(index);
      return absl::OkStatus();
    };
    ParallelFor(Stage::kKernels, count, never_fails, options.threads).IgnoreError();
  };
  absl::StatusOr<Bytes> signature =
      keygrove::Sign(*options_.hasher, stored_.key, message, options.trials, on_all_cores);
  if (absl::IsInternal(signature.status())) return StopIfFailed(signature.status());
  KG_RETURN_IF_ERROR(signature.status());
  const SignatureIndex index = std::exchange(usable_from_, stored_.key.next_index);
  state_is_stored_ = false;
  if (usable_from_ > stored_.spent) KG_RETURN_IF_ERROR(Store(usable_from_));
  return SignedMessage{index, *std::move(signature)};
}

absl::Status Signer::Reserve(uint64_t count) {
  KG_RETURN_IF_ERROR(CheckMaySign());
  if (!counts_signatures()) return absl::OkStatus();
  KG_RETURN_IF_ERROR(CatchUp(usable_from_));
  const SignatureIndex end =
      std::min(usable_from_ + std::min(count, MaxReservation(params())), range().end);
  return end > stored_.spent ? Store(end) : absl::OkStatus();
}

absl::Status Signer::Advance(const SignatureIndex& index) {
  KG_RETURN_IF_ERROR(failure_);
  KG_RETURN_IF_ERROR(CheckCounts("index to advance"));
  if (index < usable_from_ || index > range().end) {
    return AboutFile(path_, absl::InvalidArgumentError(absl::StrCat(
                                "a key moves only forward: this one is at index ", usable_from_,
                                " and ends at ", range().end, ", so it cannot go to ", index)));
  }
  KG_RETURN_IF_ERROR(CatchUp(index));
  usable_from_ = index;
  return Store(std::max(index, stored_.spent));
}

// The mark goes first: a crash in between then leaves the key as it was.
absl::Status Signer::Bind() {
  KG_RETURN_IF_ERROR(failure_);
  KG_RETURN_IF_ERROR(CheckCounts("high-water mark"));
  if (!mark_.has_value()) return absl::InvalidArgumentError("binding a key needs --state-dir");
  absl::StatusOr<std::string> id = mark_->Bind(stored_.spent);
  KG_RETURN_IF_ERROR(StopIfFailed(id.status()));
  stored_.key.mark_id = *std::move(id);
  awaits_new_mark_ = false;
  return Store(stored_.spent);
}

absl::Status Signer::CheckCounts(std::string_view what) const {
  return counts_signatures() ? absl::OkStatus() : AboutFile(path_, HasNoState(params(), what));
}

absl::Status Signer::CatchUp(const SignatureIndex& index) {
  if (stored_.key.next_index == index) return absl::OkStatus();
  state_is_stored_ = false;
  const auto devices = options_.devices != nullptr ? options_.devices : &DeviceSources::CpuOnly;
  return StopIfFailed(MoveForward(*options_.hasher, devices, stored_.key, index));
}

// The key goes first: a crash in between then leaves it ahead of its mark, which does no harm.
absl::Status Signer::Store(const SignatureIndex& spent) {
  stored_.spent = spent;
  if (seed_lock_.has_value()) {
    absl::StatusOr<LockedSeeds> locked =
        seed_lock_->Lock(stored_.key.seeds, PublicKeyOf(stored_.key));
    KG_RETURN_IF_ERROR(StopIfFailed(locked.status()));
    stored_.locked_seeds = *std::move(locked);
  }
  KG_RETURN_IF_ERROR(StopIfFailed(file_->Replace(EncodeKeyFile(stored_).Reveal())));
  state_is_stored_ = true;
  return mark_.has_value() ? StopIfFailed(mark_->Raise(spent)) : absl::OkStatus();
}

absl::Status Signer::StopIfFailed(absl::Status status) {
  failure_.Update(status);
  return status;
}

}  // namespace keygrove
