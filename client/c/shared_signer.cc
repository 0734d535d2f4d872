#include "client/c/shared_signer.h"

#include <pthread.h>
#include <unistd.h>

#include <map>
#include <new>
#include <tuple>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "base/threads/fork_gate.h"
#include "client/c/public_key.h"
#include "client/c/waiting.h"
#include "signing/file_key_store.h"

namespace keygrove::c {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<fs::path> Resolved(const fs::path& path) {
  std::error_code error;
  fs::path resolved = fs::canonical(path, error);
  if (error) return FileError("examine", path, error.value());
  return resolved;
}

SignerOptions OptionsFor(const Protection& protection) {
  SignerOptions options;
  options.state_folder = protection.state_folder;
  options.passphrase = protection.passphrase;
  options.on_wait = &Busy;
  return options;
}

}  // namespace

// The keys that this process has open, by what names their marks: the public key and the sector.
class SharedSigner::Registry {
 public:
  static Registry& Get() {
    static auto* const kRegistry = new Registry;
    return *kRegistry;
  }

  std::shared_ptr<SharedSigner> FindOrAdd(const PrivateKey& key) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(signers_, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<SharedSigner>& entry = signers_[{PublicKeyOf(key), key.range.first}];
    std::shared_ptr<SharedSigner> signer = entry.lock();
    if (signer == nullptr) entry = signer = std::make_shared<SharedSigner>(key);
    return signer;
  }

 private:
  // As the library is loaded: to register under the gate could wait for a fork that waits for it.
  [[gnu::constructor]] static void Install() {
    Get();
    pthread_atfork(nullptr, nullptr, [] { Get().StartChild(); });
  }

  // An entry that stays makes opening that key an error, where it would otherwise wait for ever.
  // Only a fork in a signal handler can find the mutex taken, since its users hold the gate.
  void StartChild() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock.owns_lock()) return;
    std::erase_if(signers_, [](const auto& entry) {
      const std::shared_ptr<SharedSigner> signer = entry.second.lock();
      return signer == nullptr || signer->LeaveToParent();
    });
  }

  std::mutex mutex_;
  std::map<std::pair<Bytes, SignatureIndex>, std::weak_ptr<SharedSigner>> signers_;
};

SharedSigner::SharedSigner(const PrivateKey& key, bool is_held)
    : public_key_(key.public_key),
      params_(key.params),
      profile_(key.profile),
      range_(key.range),
      signature_size_(WireFor(key.params.top()).SignatureSize(key.params)),
      takes_turns_(is_held || CountsSignatures(key.params)),
      process_(getpid()) {}

SharedSigner::~SharedSigner() {
  if (signer_ == nullptr || !takes_turns_) return;
  // A child must not store the state, and its copy may have been taken in the middle of a change.
  if (forked_ || getpid() != process_) {
    std::ignore = signer_.release();
    return;
  }
  // Storing the state only saves the next signer time, so it may fail. It must not end the process.
  try {
    signer_->Flush().IgnoreError();
  } catch (const std::bad_alloc&) {
    signer_->Abandon();
  }
}

absl::StatusOr<std::shared_ptr<SharedSigner>> SharedSigner::Open(const fs::path& path,
                                                                 const Protection& protection,
                                                                 bool may_wait) {
  KG_ASSIGN_OR_RETURN(const StoredKey stored, PreviewKeyFile(path));
  KG_RETURN_IF_ERROR(CheckIsStandard(stored.key.params.top()));
  const SignerOptions options = OptionsFor(protection);
  if (const absl::Status fits = options.Access().CheckFits(stored); !fits.ok()) {
    return AboutFile(path, fits);
  }
  std::shared_ptr<SharedSigner> self;
  KG_RETURN_IF_ERROR(WhenFree(may_wait, [&] {
    self = CountsSignatures(stored.key.params) ? Registry::Get().FindOrAdd(stored.key)
                                               : std::make_shared<SharedSigner>(stored.key);
    return self->InTurn([&] {
      return self->signer_ != nullptr ? self->CheckMayShare(path, protection, stored)
                                      : self->OpenFirst(path, options);
    });
  }));
  return self;
}

absl::StatusOr<std::shared_ptr<SharedSigner>> SharedSigner::OpenPkcs8(
    ByteView file, const std::string& name, const Protection& protection) {
  KG_ASSIGN_OR_RETURN(std::unique_ptr<Signer> signer,
                      Signer::OpenPkcs8(file, name, OptionsFor(protection)));
  return Around(std::move(signer), /*is_held=*/false);
}

absl::StatusOr<std::shared_ptr<SharedSigner>> SharedSigner::Follow(const Link& link,
                                                                   const Protection& protection,
                                                                   bool may_wait) {
  KG_RETURN_IF_ERROR(CheckIsStandard(link.params.top()));
  if (link.is_held()) {
    KG_ASSIGN_OR_RETURN(auto signer, OpenHeldKey(link, OptionsFor(protection)));
    return Around(std::move(signer), /*is_held=*/true);
  }
  Protection linked = protection;
  linked.state_folder = link.FolderOfMark(linked.state_folder);
  KG_ASSIGN_OR_RETURN(std::shared_ptr<SharedSigner> self, Open(link.path, linked, may_wait));
  KG_RETURN_IF_ERROR(CheckLeadsTo(link, self->public_key()));
  return self;
}

std::shared_ptr<SharedSigner> SharedSigner::Around(std::unique_ptr<AnySigner> signer,
                                                   bool is_held) {
  PrivateKey facts;
  facts.profile = signer->profile();
  facts.params = signer->params();
  facts.public_key = signer->public_key();
  auto self = std::make_shared<SharedSigner>(facts, is_held);
  self->signer_ = std::move(signer);
  return self;
}

absl::Status SharedSigner::OpenFirst(const fs::path& path, const SignerOptions& options) {
  KG_ASSIGN_OR_RETURN(std::unique_ptr<Signer> signer, Signer::Open(path, options));
  if (signer->public_key() != public_key_ || signer->range() != range_ ||
      signer->params() != params_ || signer->profile() != profile_) {
    return AboutFile(path, absl::FailedPreconditionError("it was replaced while being opened"));
  }
  KG_ASSIGN_OR_RETURN(path_, Resolved(path));
  state_folder_.reset();
  if (options.state_folder.has_value()) {
    KG_ASSIGN_OR_RETURN(state_folder_, Resolved(*options.state_folder));
  }
  signer_ = std::move(signer);
  return absl::OkStatus();
}

absl::Status SharedSigner::CheckMayShare(const fs::path& path, const Protection& protection,
                                         const StoredKey& stored) const {
  KG_ASSIGN_OR_RETURN(const fs::path resolved, Resolved(path));
  if (resolved != path_) {
    return AboutFile(path, absl::FailedPreconditionError(absl::StrCat(
                               "this process has another copy of the key open: ", Shown(path_))));
  }
  std::optional<fs::path> folder;
  if (protection.state_folder.has_value()) {
    KG_ASSIGN_OR_RETURN(folder, Resolved(*protection.state_folder));
  }
  if (folder != state_folder_) {
    return AboutFile(path, absl::FailedPreconditionError(
                               "this process has the key open with another folder for its mark"));
  }
  if (protection.passphrase == nullptr) return absl::OkStatus();
  const absl::Status unlocked =
      protection.passphrase->Unlock(*stored.locked_seeds, PublicKeyOf(stored.key)).status();
  return unlocked.ok() ? unlocked : AboutFile(path, unlocked);
}

absl::Status SharedSigner::Use(absl::FunctionRef<absl::Status(AnySigner&)> work) {
  if (!takes_turns_) return work(*signer_);
  return InTurn([&] {
    if (abandoned_) {
      return absl::InternalError("an earlier call broke off; close the key and open it again");
    }
    AnySigner& signer = *signer_;
    // An exception may leave the state half changed.
    absl::Cleanup abandon = [&] {
      signer.Abandon();
      abandoned_ = true;
    };
    absl::Status status = work(signer);
    std::move(abandon).Cancel();
    return status;
  });
}

// The process id catches a child that was made without fork's handlers. The flag catches a later
// descendant that has been given the same id again.
absl::Status SharedSigner::CheckNotForked() const {
  if (!takes_turns_ || (!forked_ && getpid() == process_)) return absl::OkStatus();
  return Failure(KEYGROVE_FORKED,
                 "the key was opened before fork, and stays with the parent process");
}

absl::Status SharedSigner::InTurn(absl::FunctionRef<absl::Status()> work) {
  KG_RETURN_IF_ERROR(CheckNotForked());
  if (user_ == std::this_thread::get_id()) {
    return absl::InvalidArgumentError("a callback must not use the key that it was called for");
  }
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock.owns_lock()) {
    const ForkGate gate = ForkGate::LetGo();
    lock.lock();
  }
  user_ = std::this_thread::get_id();
  const absl::Cleanup leave = [&] { user_ = std::thread::id(); };
  return work();
}

// The child's descriptors would keep the key locked after the parent has closed it. fork does not
// wait for a signer that is in use, because its callback may be waiting for the thread that forks.
bool SharedSigner::LeaveToParent() {
  forked_ = true;
  if (user_ != std::thread::id() || !mutex_.try_lock()) return false;
  if (signer_ != nullptr) signer_->Abandon();
  signer_.reset();
  mutex_.unlock();
  return true;
}

}  // namespace keygrove::c
