#include "client/remote/journal.h"

#include <unistd.h>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/files/parallel_files.h"
#include "base/files/staged_file.h"
#include "base/format_version.h"
#include "base/json_line.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "client/remote/journal_key.h"
#include "rpc/size_limits.h"

namespace keygrove {
namespace {

constexpr uint64_t kJournalVersion = 2;
constexpr std::string_view kJournalPrefix = ".keygrove-request-";
constexpr char kRequestFile[] = "request.json";
constexpr char kBatchFile[] = "batch";
constexpr std::string_view kNotesPrefix = "notes-";

// Their names sort as their batches do.
std::string NotesName(uint64_t first_index) {
  return absl::StrCat(kNotesPrefix, absl::Dec(first_index, absl::kZeroPad20));
}

absl::Status DamagedJournal(const std::filesystem::path& journal) {
  return AboutFile(journal, UnknownFormat());
}

absl::StatusOr<TextFields> ReadRequest(const std::filesystem::path& journal) {
  KG_ASSIGN_OR_RETURN(const SecretBytes text, ReadFile(journal / kRequestFile, 4096));
  TextFields fields = ParseJsonObject(AsText(text.Reveal())).value_or(TextFields());
  if (fields["version"].empty() || !CheckFormatVersion(fields["version"], kJournalVersion).ok()) {
    return DamagedJournal(journal);
  }
  return fields;
}

}  // namespace

absl::Status WriteKeys(const Folder& folder, absl::Span<const KeyFiles> keys) {
  if (keys.empty()) return absl::OkStatus();
  return WriteNewFileSets(folder, FilesOf(keys), keys.front().private_files.size() + 1);
}

absl::Status CheckNoJournalClaims(const Folder& folder, uint64_t first, uint64_t count) {
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder.List());
  for (const std::string& name : names) {
    uint64_t start = 0;
    if (!name.starts_with(kJournalPrefix) ||
        !absl::SimpleAtoi(name.substr(kJournalPrefix.size()), &start) || start >= first + count) {
      continue;
    }
    const std::filesystem::path journal = folder.path() / name;
    absl::StatusOr<TextFields> fields = ReadRequest(journal);
    if (!fields.ok()) {
      KG_ASSIGN_OR_RETURN(const bool is_there, Exists(journal / kRequestFile));
      if (is_there) return fields.status();
      continue;  // It has not begun, or has just ended.
    }
    // The first release stored no count. Publish stops such a journal at the first clash.
    uint64_t claimed = 1;
    if (fields->contains("count") && !absl::SimpleAtoi(fields->at("count"), &claimed)) {
      return DamagedJournal(journal);
    }
    if (start + claimed > first) {
      return AboutFile(journal,
                       absl::AlreadyExistsError(
                           "it holds an unfinished request for some of these key numbers; run that "
                           "command again, or delete this folder to give its keys up"));
    }
  }
  return absl::OkStatus();
}

Journal::Journal(Folder target, Folder own, uint64_t count, std::string digest)
    : target_(std::move(target)), own_(std::move(own)), count_(count), digest_(std::move(digest)) {}

absl::StatusOr<std::unique_ptr<Journal>> Journal::Begin(const std::filesystem::path& folder,
                                                        uint64_t first_number, uint64_t count,
                                                        const std::vector<std::string>& digests,
                                                        const Passphrase* passphrase) {
  KG_ASSIGN_OR_RETURN(Folder target, Folder::Create(folder));
  KG_RETURN_IF_ERROR(ClaimNumbers(target, first_number, count));
  KG_ASSIGN_OR_RETURN(Folder own,
                      Folder::Create(folder / absl::StrCat(kJournalPrefix, first_number)));
  KG_ASSIGN_OR_RETURN(const bool locked, own.TryLock());
  if (!locked) return AboutFile(folder, absl::AlreadyExistsError("another run is filling it"));
  std::unique_ptr<Journal> journal(
      new Journal(std::move(target), std::move(own), count, digests.front()));
  KG_ASSIGN_OR_RETURN(const bool has_begun, Exists(journal->own_.path() / kRequestFile));
  if (has_begun) {
    KG_RETURN_IF_ERROR(journal->Load(digests));
  } else if (absl::Status status = journal->Start(first_number, passphrase); !status.ok()) {
    journal->Close().IgnoreError();
    return status;
  }
  return journal;
}

absl::Status Journal::Start(uint64_t first_number, const Passphrase* passphrase) {
  is_new_ = true;
  KG_RETURN_IF_ERROR(CheckNumbersAreFree(target_.path(), first_number, count_));
  KG_RETURN_IF_ERROR(CheckNoJournalClaims(target_, first_number, count_));
  KG_RETURN_IF_ERROR(RemoveKeyFiles());
  KG_RETURN_IF_ERROR(own_.Unlink(kBatchFile));
  KG_RETURN_IF_ERROR(DestroyJournalKey(own_));
  KG_ASSIGN_OR_RETURN(const SecretBytes random, SecretBytes::Random(16));
  request_id_ = ToHex(random.Reveal());
  KG_RETURN_IF_ERROR(MakeJournalKey(own_.path(), passphrase));
  return Save(0);
}

absl::Status Journal::Load(const std::vector<std::string>& digests) {
  KG_ASSIGN_OR_RETURN(TextFields fields, ReadRequest(own_.path()));
  KG_ASSIGN_OR_RETURN(const std::string stamp, StampOf(own_.path() / kRequestFile));
  if (fields["version"] != "1" && fields["stamp"] != stamp) {
    return AboutFile(own_.path(),
                     absl::FailedPreconditionError(
                         "it is a copy of an unfinished request, whose keys the original may have "
                         "delivered; go on there, or delete this folder to give its keys up"));
  }
  request_id_ = fields["request_id"];
  bool is_whole = !request_id_.empty() && absl::SimpleAtoi(fields["opened"], &opened_);
  KG_ASSIGN_OR_RETURN(const bool has_staged, Exists(own_.path() / kBatchFile));
  if (has_staged) {
    KG_ASSIGN_OR_RETURN(const SecretBytes batch,
                        ReadFile(own_.path() / kBatchFile, kMaxResponseBytes));
    is_whole = is_whole && batch_.ParseFromString(AsText(batch.Reveal()));
  }
  if (!is_whole) return DamagedJournal(own_.path());
  digest_ = fields["request"];
  if (std::ranges::count(digests, digest_) > 0) return absl::OkStatus();
  return AboutFile(own_.path(), absl::FailedPreconditionError(
                                    "it holds an unfinished request with other options; run that "
                                    "command again, or delete this folder to give its keys up"));
}

absl::Status Journal::Save(uint64_t opened) {
  const auto content = [&](std::string_view stamp) {
    const std::string text = ToJson({{"version", kJournalVersion},
                                     {"request_id", request_id_},
                                     {"request", digest_},
                                     {"opened", opened},
                                     {"count", count_},
                                     {"stamp", std::string(stamp)}});
    return SecretBytes(AsBytes(text + "\n"));
  };
  KG_RETURN_IF_ERROR(
      ReplaceFileIn(own_, {.name = kRequestFile, .content = {}, .stamped = content}));
  opened_ = opened;
  return absl::OkStatus();
}

absl::StatusOr<KeyPair> Journal::RecipientKey(const Passphrase* passphrase) const {
  return ReadJournalKey(own_.path(), passphrase);
}

absl::Status Journal::Stage(KeyMessages keys, const v1::Progress& progress) {
  v1::FetchResponse batch;
  *batch.mutable_progress() = progress;
  *batch.mutable_keys() = std::move(keys);
  KG_RETURN_IF_ERROR(
      ReplaceFile(own_.path() / kBatchFile, AsBytes(batch.SerializeAsString()), 0600));
  batch_ = std::move(batch);
  return absl::OkStatus();
}

absl::Status Journal::Annotate(std::string_view notes) {
  return ReplaceFileIn(own_, {NotesName(batch().begin()->index()), AsBytes(notes)});
}

absl::StatusOr<std::string> Journal::Notes() const {
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, own_.List());
  std::string notes;
  for (const std::string& name : names) {
    if (!name.starts_with(kNotesPrefix) || name >= NotesName(opened_)) continue;
    KG_ASSIGN_OR_RETURN(const SecretBytes some, ReadFile(own_.path() / name, kMaxResponseBytes));
    notes += AsText(some.Reveal());
  }
  return notes;
}

absl::Status Journal::RemoveKeyFiles() const {
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, own_.List());
  for (const std::string& name : names) {
    if (KeyNumberOf(name).has_value()) KG_RETURN_IF_ERROR(own_.Unlink(name));
  }
  return absl::OkStatus();
}

absl::Status Journal::Open(absl::Span<const KeyFiles> files) {
  KG_RETURN_IF_ERROR(RemoveKeyFiles());  // Those of an attempt that a crash cut short.
  KG_RETURN_IF_ERROR(WriteKeys(own_, files));
  return Save(batch_end());
}

absl::Status Journal::Publish() {
  KG_ASSIGN_OR_RETURN(std::vector<std::string> names, own_.List());
  const auto is_private = [](const std::string& name) { return !name.ends_with(kPublicSuffix); };
  const size_t privates = std::ranges::stable_partition(names, is_private).begin() - names.begin();
  const absl::Span<const std::string> publics = absl::MakeSpan(names).subspan(privates);
  // Another machine's run may have taken a number, and its files may have other suffixes.
  KG_RETURN_IF_ERROR(ParallelFor(Stage::kWrite, publics.size(), [&](size_t i) -> absl::Status {
    const std::filesystem::path path = target_.path() / publics[i];
    KG_ASSIGN_OR_RETURN(const bool is_taken, Exists(path));
    if (!is_taken) return absl::OkStatus();
    return AboutFile(path, absl::AlreadyExistsError("it is another key's; move that key away"));
  }));
  for (const auto part : {absl::MakeConstSpan(names).first(privates), publics}) {
    KG_RETURN_IF_ERROR(ParallelFor(Stage::kName, part.size(), [&](size_t i) {
      if (!KeyNumberOf(part[i]).has_value()) return absl::OkStatus();
      return own_.MoveOut(part[i], target_, part[i]);
    }));
  }
  KG_RETURN_IF_ERROR(target_.Sync());
  return own_.Sync();
}

absl::Status Journal::DropBatch() {
  KG_RETURN_IF_ERROR(own_.Unlink(kBatchFile));
  batch_.Clear();
  return absl::OkStatus();
}

absl::Status Journal::Close() {
  KG_RETURN_IF_ERROR(DropBatch());
  KG_RETURN_IF_ERROR(own_.Sync());
  KG_RETURN_IF_ERROR(DestroyJournalKey(own_));
  // Last, so that a run which is killed before now still knows that it has finished.
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, own_.List());
  for (const std::string& name : names) {
    if (name != kRequestFile) KG_RETURN_IF_ERROR(own_.Unlink(name));
  }
  KG_RETURN_IF_ERROR(own_.Unlink(kRequestFile));
  rmdir(own_.path().c_str());
  return absl::OkStatus();
}

}  // namespace keygrove
