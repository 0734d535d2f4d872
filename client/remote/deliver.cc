#include "client/remote/deliver.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/cause.h"
#include "base/crypto/sha256.h"
#include "base/status_macros.h"
#include "client/remote/journal.h"
#include "client/remote/unpacker.h"

namespace keygrove {
namespace {

constexpr absl::Duration kRetryPause = absl::Milliseconds(100);

absl::StatusOr<std::vector<KeyFiles>> UnpackAll(const Unpacker& unpacker, const KeyMessages& keys,
                                                uint64_t first_number) {
  KG_ASSIGN_OR_RETURN(std::vector<KeyFiles> all, unpacker.UnpackAll(keys));
  for (KeyFiles& files : all) files.number += first_number;
  return all;
}

uint64_t CountOf(const Delivery& delivery) { return std::max<uint64_t>(delivery.spec.count(), 1); }

bool MayPass(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status);
}

std::string DigestOf(const Delivery& delivery, v1::Verification verification) {
  v1::KeySpec spec = delivery.spec;
  spec.set_verification(verification);
  std::string bytes = spec.SerializeAsString();
  Wipe(*spec.mutable_seeds());
  const std::string digest = Sha256Hex(AsBytes(bytes));
  Wipe(bytes);
  return digest + (delivery.passphrase != nullptr ? " with a passphrase" : "") +
         (delivery.state_folder.has_value() ? " with a mark" : "");
}

absl::StatusOr<Unpacker> UnpackerFor(const Delivery& delivery, v1::KeySpec& spec, KeyPair own) {
  if (delivery.state_folder.has_value()) KG_RETURN_IF_ERROR(CheckCanBeBound(spec));
  KG_ASSIGN_OR_RETURN(Unpacker unpacker,
                      Unpacker::Create(spec, std::move(own), delivery.passphrase));
  if (delivery.state_folder.has_value())
    KG_RETURN_IF_ERROR(unpacker.BindTo(*delivery.state_folder));
  return unpacker;
}

// Each batch is staged sealed, acknowledged, opened, and then renamed into place.
class Run {
 public:
  Run(Client& client, const Delivery& delivery, const v1::KeySpec& spec, Journal& journal,
      Unpacker unpacker)
      : client_(client),
        delivery_(delivery),
        spec_(spec),
        journal_(journal),
        unpacker_(std::move(unpacker)) {}

  absl::Status ToTheEnd() {
    absl::Time last_contact = absl::Now();
    for (bool was_in_contact = true; !done();) {
      in_contact_ = false;
      absl::Status status = Attempt();
      if (in_contact_) last_contact = absl::Now();
      if (status.ok()) continue;
      if (client_.interrupted()) return Interrupted();
      // After any other error of a call that was under way, the next Submit tells what it meant.
      if (is_over_ || is_local_fault_ || (!MayPass(status) && !in_contact_) ||
          absl::Now() > last_contact + delivery_.patience) {
        return status;
      }
      if (std::exchange(was_in_contact, in_contact_) && !in_contact_) {
        delivery_.notify(absl::StrCat(status.message(), "; trying again"));
      }
      absl::SleepFor(kRetryPause);
    }
    return absl::OkStatus();
  }

  // Whether the request can give no more keys, so that its journal has no further use.
  bool is_over() const { return is_over_ || done(); }

 private:
  bool done() const { return journal_.opened() == CountOf(delivery_) && !journal_.has_batch(); }

  absl::Status Attempt() {
    // No copy can be ahead of the last batch, so the server has nothing to tell about that one.
    // Any other waits for Submit's answer, also if it is open already.
    const bool is_open = journal_.has_batch() && journal_.batch_end() <= journal_.opened();
    if (is_open && journal_.batch_end() == CountOf(delivery_)) return Publish({});
    const absl::StatusOr<v1::Operation> operation =
        client_.Submit(spec_, journal_.request_id(), /*share_encapsulation=*/true);
    const bool is_first_try = !std::exchange(was_sent_, true) && journal_.is_new();
    if (!operation.ok()) {
      is_over_ = is_first_try && !MayPass(operation.status());
      return operation.status();
    }
    operation_ = operation->id();
    const v1::Progress& progress = operation->progress();
    KG_RETURN_IF_ERROR(CheckIsNotBehind(progress.keys_acknowledged()));
    if (is_open) return Publish({});
    if (journal_.has_batch()) {
      return Settle(progress, std::min(journal_.batch_end(), progress.keys_ready()));
    }
    if (operation->error_code() != 0 && progress.keys_acknowledged() >= progress.keys_ready()) {
      is_over_ = true;
      return {static_cast<absl::StatusCode>(operation->error_code()), operation->error_message()};
    }
    return client_.Fetch(operation_, progress.keys_acknowledged(),
                         [&](const v1::Progress& now, const KeyMessages& keys) {
                           in_contact_ = true;
                           return Receive(now, keys);
                         });
  }

  // A journal that was copied or restored knows of fewer acknowledgements than the server does.
  absl::Status CheckIsNotBehind(uint64_t acknowledged) {
    if (acknowledged <= (journal_.has_batch() ? journal_.batch_end() : journal_.opened()))
      return absl::OkStatus();
    is_over_ = true;
    return absl::FailedPreconditionError("another copy of this folder has taken some of the keys");
  }

  absl::Status Receive(const v1::Progress& progress, const KeyMessages& keys) {
    if (keys.empty()) return Local(delivery_.observe(progress, keys));
    const uint64_t end = keys.rbegin()->index() + 1;
    if (end > CountOf(delivery_))
      return Local(absl::InternalError("the server sent too many keys"));
    // A server that has lost its state starts again from the first key.
    KeyMessages fresh;
    for (const v1::Key& key : keys) {
      if (key.index() >= journal_.opened()) *fresh.Add() = key;
    }
    if (fresh.empty()) return client_.Acknowledge(operation_, end).status();
    KG_RETURN_IF_ERROR(Local(journal_.Stage(std::move(fresh), progress)));
    return Settle(progress, end);
  }

  absl::Status Settle(const v1::Progress& progress, uint64_t acknowledged) {
    if (delivery_.witness != nullptr) {
      KG_RETURN_IF_ERROR(Local(journal_.Annotate(
          delivery_.witness->Describe(journal_.batch_progress(), journal_.batch()))));
    }
    KG_RETURN_IF_ERROR(client_.Acknowledge(operation_, acknowledged).status());
    const auto files = UnpackAll(unpacker_, journal_.batch(), delivery_.first_number);
    KG_RETURN_IF_ERROR(Local(files.ok() ? journal_.Open(*files) : files.status()));
    return Publish(progress);
  }

  absl::Status Publish(v1::Progress progress) {
    if (journal_.batch_progress().has_audit_record()) {
      *progress.mutable_audit_record() = journal_.batch_progress().audit_record();
    }
    KG_RETURN_IF_ERROR(Local(journal_.Publish()));
    absl::Status observed = delivery_.observe(progress, journal_.batch());
    observed.Update(journal_.DropBatch());
    return Local(observed);
  }

  absl::Status Interrupted() {
    is_over_ =
        delivery_.cancel_if_interrupted() && !operation_.empty() && client_.Cancel(operation_).ok();
    return absl::CancelledError("interrupted");
  }

  // Marks an error that no retry of a call would mend.
  absl::Status Local(absl::Status status) {
    is_local_fault_ = is_local_fault_ || !status.ok();
    return status;
  }

  Client& client_;
  const Delivery& delivery_;
  const v1::KeySpec& spec_;
  Journal& journal_;
  const Unpacker unpacker_;

  std::string operation_;
  bool was_sent_ = false;
  bool in_contact_ = false;
  bool is_over_ = false;
  bool is_local_fault_ = false;
};

struct Outcome {
  absl::Status status;
  bool is_over = true;  // As in Run.
};

Outcome RunJournal(Client& client, const Delivery& delivery, v1::KeySpec& spec, Journal& journal) {
  if (delivery.witness != nullptr) {
    const absl::Status begun = delivery.witness->Begin(journal.request_id(), spec);
    if (!begun.ok()) return {begun, journal.is_new()};
  }
  if (journal.opened() == CountOf(delivery) && !journal.has_batch()) return {};
  absl::StatusOr<KeyPair> own = journal.RecipientKey(delivery.passphrase);
  absl::StatusOr<Unpacker> unpacker =
      own.ok() ? UnpackerFor(delivery, spec, *std::move(own)) : own.status();
  const absl::Status ready =
      unpacker.ok() ? unpacker->GuardIn(journal.target()) : unpacker.status();
  if (!ready.ok()) return {ready, journal.is_new()};
  Run run(client, delivery, spec, journal, *std::move(unpacker));
  absl::Status status = run.ToTheEnd();
  return {std::move(status), run.is_over()};
}

}  // namespace

absl::Status GenerateInto(Client& client, const Delivery& delivery, uint64_t& stored) {
  stored = 0;
  v1::KeySpec spec = delivery.spec;
  const absl::Cleanup wipe = [&] { Wipe(*spec.mutable_seeds()); };
  KG_ASSIGN_OR_RETURN(KeyPair own, KeyPair::Generate(KeyUse::kRecipient));
  KG_ASSIGN_OR_RETURN(Unpacker unpacker, UnpackerFor(delivery, spec, std::move(own)));
  KG_ASSIGN_OR_RETURN(const Folder folder,
                      CreateKeyFolder(delivery.folder, delivery.first_number, CountOf(delivery)));
  KG_RETURN_IF_ERROR(CheckNoJournalClaims(folder, delivery.first_number, CountOf(delivery)));
  KG_RETURN_IF_ERROR(unpacker.GuardIn(folder));
  return client.Generate(
      spec,
      [&](const v1::Progress& progress, const KeyMessages& keys) -> absl::Status {
        KG_ASSIGN_OR_RETURN(const auto files, UnpackAll(unpacker, keys, delivery.first_number));
        KG_RETURN_IF_ERROR(WriteKeys(folder, files));
        stored += files.size();
        return delivery.observe(progress, keys);
      },
      /*share_encapsulation=*/true);
}

absl::Status DeliverOnce(Client& client, const Delivery& delivery, uint64_t& stored) {
  stored = 0;
  // A journal of version 1 has the same command line as a request for a sample, which was the
  // default then.
  const std::string digest = DigestOf(delivery, delivery.spec.verification());
  std::vector<std::string> digests = {digest};
  if (delivery.spec.verification() == v1::VERIFICATION_UNSPECIFIED || delivery.witness != nullptr) {
    digests.push_back(DigestOf(delivery, v1::VERIFICATION_SAMPLE));
  }
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Journal> journal,
                      Journal::Begin(delivery.folder, delivery.first_number, CountOf(delivery),
                                     digests, delivery.passphrase));
  if (!journal->is_new()) delivery.notify("going on with the request that an earlier run began");
  v1::KeySpec spec = delivery.spec;
  const absl::Cleanup wipe = [&] { Wipe(*spec.mutable_seeds()); };
  if (journal->digest() != digest) spec.set_verification(v1::VERIFICATION_SAMPLE);
  auto [status, is_over] = RunJournal(client, delivery, spec, *journal);
  stored = journal->published();
  if (is_over && delivery.witness != nullptr && journal->opened() > 0) {
    const absl::StatusOr<std::string> notes = journal->Notes();
    const absl::Status concluded = notes.ok() ? delivery.witness->Conclude(*notes) : notes.status();
    is_over = concluded.ok();
    if (!is_over) status = concluded;
  }
  if (!is_over) {
    return Reworded(status,
                    absl::StrCat(status.message(), "; run the same command again to go on"));
  }
  status.Update(journal->Close());
  return status;
}

}  // namespace keygrove
