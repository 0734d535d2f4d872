// keygrove sign
#include <cerrno>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/files/folder.h"
#include "base/files/staged_file.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/output_file.h"
#include "client/cli/signing/key_flags.h"
#include "client/cli/signing/messages.h"
#include "client/signing/verifier.h"
#include "engine/engine.h"
#include "schemes/lms/wire.h"
#include "schemes/signing.h"
#include "schemes/slhdsa/framing.h"
#include "schemes/slhdsa/prehash.h"
#include "schemes/table.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

// A crash in a batch costs at most this many indexes.
constexpr uint64_t kReservation = 256;

struct SignOptions : KeyFlags {
  MessageFlags messages;
  uint64_t trials = 1;
  bool deterministic = false;
  std::string backend = "cpu";
  uint64_t threads = 0;
  std::string verify = "full";
  Purpose purpose;
  bool catch_up = false;
  std::optional<std::string> request_id;
  EngineOptions (*own_engine)(uint64_t threads) = nullptr;
};

absl::StatusOr<std::vector<OutputFile>> CheckFiles(const std::vector<MessageFile>& files,
                                                   AnySigner& signer) {
  absl::Status asked;
  const auto seems_own = [&](ByteView bytes) {
    const absl::StatusOr<bool> answer = signer.SeemsToHaveSigned(bytes);
    asked.Update(answer.status());
    return answer.value_or(false);
  };
  const auto is_signature = [&](ByteView bytes) {
    return seems_own(bytes) || seems_own(WithHssCount(0, bytes));
  };
  std::set<fs::path> taken;
  for (const MessageFile& file : files) {
    KG_RETURN_IF_ERROR(CheckReadable(file.message));
    if (file.message == "-") continue;
    // A pipe's name leads nowhere, and no signature can replace it.
    std::error_code error;
    taken.insert(fs::canonical(file.message, error));
    if (error && error.value() != ENOENT) return FileError("examine", file.message, error.value());
  }
  std::vector<OutputFile> outputs;
  OutputFile::TriedFolders tried;
  for (const MessageFile& file : files) {
    absl::StatusOr<OutputFile> checked = OutputFile::Check(file.signature, is_signature, tried);
    KG_RETURN_IF_ERROR(asked);
    KG_ASSIGN_OR_RETURN(OutputFile output, std::move(checked));
    if (!taken.insert(output.path()).second) {
      return AboutFile(file.signature, absl::InvalidArgumentError(
                                           "it is also a message, or another one's signature"));
    }
    outputs.push_back(std::move(output));
  }
  return outputs;
}

// Times a few trials on a message of the same size.
absl::Status AnnounceTrials(const LeafParams& params, const std::vector<MessageFile>& files,
                            uint64_t trials) {
  if (!RowOf(params.scheme).has_trials) {
    return absl::InvalidArgumentError("--fast-verify is for XMSS and XMSS^MT keys only");
  }
  // A counter comes after the message, which is therefore hashed once, whatever its size.
  if (RowOf(params.scheme).has_counter) return absl::OkStatus();
  uint64_t bytes = 0;
  for (const MessageFile& file : files) {
    std::error_code error;
    const uint64_t size = fs::file_size(file.message, error);
    if (!error && size > kMaxTrialMessageSize) return AboutFile(file.message, TooLongForTrials());
    bytes += 5 * params.n + (error ? 0 : size);
  }
  constexpr uint32_t kSampleTrials = 64;
  const Bytes sample(16 << 10);
  const absl::Time start = absl::Now();
  FastHasher().BestTrial(params, sample, kSampleTrials);
  const double hashed = static_cast<double>(bytes) * static_cast<double>(trials);
  const absl::Duration time =
      (absl::Now() - start) * (hashed / static_cast<double>(kSampleTrials * sample.size()));
  Note(
      absl::StrCat(trials, " trials hash ", HumanSize(hashed), ", in about ", HumanDuration(time)));
  return absl::OkStatus();
}

void WarnOfDoubtfulPrehash(const ParameterSet& params, const std::vector<MessageFile>& files,
                           const MessageOptions& options) {
  const Prehash* prehash = FindPrehash(options.prehash);
  if (prehash == nullptr) return;
  // A collision in the pre-hash is a forgery, and takes only half its bits to find.
  if (const size_t needed = size_t{2} * params.top().leaf.n; prehash->size < needed) {
    Warn(absl::StrCat(prehash->standard_name, " is weaker than ", params.name,
                      ", which needs a digest of ", needed, " bytes or more"));
  }
  const auto doubtful = std::ranges::find_if(
      files, [&](const MessageFile& file) { return MayBeDigest(file.message, options); });
  if (doubtful == files.end()) return;
  Warn(absl::StrCat(Shown(doubtful->message),
                    " has the size of a digest, and is hashed again; if it is one, add --digest"));
}

absl::StatusOr<SigningOptions> SigningOptionsOf(const SignOptions& options) {
  KG_ASSIGN_OR_RETURN(MessageOptions message, options.messages.Options());
  // A variable that a script has not set must not pass for no id.
  if (options.request_id == "") return absl::InvalidArgumentError("--request-id is empty");
  return SigningOptions{.message = std::move(message),
                        .deterministic = options.deterministic,
                        .backend = options.backend,
                        .computes_twice = options.verify == "full",
                        .threads = static_cast<int>(options.threads),
                        .trials = static_cast<uint32_t>(options.trials),
                        .request_id = options.request_id.value_or("")};
}

// A message that the verifier would reject is found before any index is reserved.
absl::StatusOr<std::vector<MessageSource>> AdmitFiles(const Profile& verifier,
                                                      const std::vector<MessageFile>& files) {
  std::vector<MessageSource> messages;
  for (const MessageFile& file : files) {
    absl::StatusOr<MessageSource> message = AdmitMessage(verifier, MessageInFile(file.message));
    if (!message.ok()) return AboutFile(file.message, message.status());
    messages.push_back(*std::move(message));
  }
  return messages;
}

absl::Status CatchUp(AnySigner& any) {
  auto* signer = dynamic_cast<KeySigner*>(&any);
  if (signer == nullptr || !signer->bound()) {
    return absl::InvalidArgumentError(
        "--catch-up is for a key that is bound to a mark, which alone knows of all its copies");
  }
  return signer->reached() > signer->next_index() ? signer->Advance(signer->reached())
                                                  : absl::OkStatus();
}

// Signatures that wait to be written together.
class Unwritten {
 public:
  Unwritten(const AnySigner& signer, const SignOptions& options,
            absl::Span<const MessageFile> files, absl::Span<const OutputFile> outputs)
      : signer_(signer), options_(options), files_(files), outputs_(outputs) {}

  absl::Status Add(SignedMessage next) {
    // Long enough to share the syncs, and too short for a user to wait for a line.
    constexpr absl::Duration kLongestWait = absl::Milliseconds(100);
    signatures_.push_back(std::exchange(next.signature, {}));
    results_.push_back(last_ = std::move(next));
    const bool is_due = signatures_.size() >= MostAtOnce() || absl::Now() - since_ > kLongestWait;
    return is_due ? Write() : absl::OkStatus();
  }

  absl::Status Write() {
    const std::vector<SignedMessage> results = std::exchange(results_, {});
    size_t written = 0;
    absl::Status status = OutputFile::WriteEach(outputs_.first(results.size()),
                                                std::exchange(signatures_, {}), written);
    for (size_t i = 0; i < written; ++i) {
      status.Update(options_.ReportSigned(
          signer_, results[i], outputs_[i],
          {{"file", files_[i].message.string()}, {"signature_file", files_[i].signature.string()}},
          Shown(files_[i].signature)));
    }
    files_.remove_prefix(written);
    outputs_.remove_prefix(written);
    since_ = absl::Now();
    return status;
  }

  const SignedMessage& last() const { return last_; }

 private:
  // A crash must cost no more indexes than the key may reserve.
  uint64_t MostAtOnce() const {
    if (!signer_.counts_signatures()) return kMostStagedFiles;
    return std::min<uint64_t>(kMostStagedFiles, MaxReservation(signer_.params()));
  }

  const AnySigner& signer_;
  const SignOptions& options_;
  absl::Span<const MessageFile> files_;  // These two start with the first that is not written.
  absl::Span<const OutputFile> outputs_;
  std::vector<SignedMessage> results_;  // These two are without their signatures.
  SignedMessage last_;
  std::vector<Bytes> signatures_;
  absl::Time since_ = absl::Now();
};

std::string IdOfFile(const SignOptions& options, size_t number, size_t files) {
  const std::string id = options.request_id.value_or("");
  return files == 1 ? id : absl::StrCat(id, "/", number);
}

absl::Status SignFiles(AnySigner& signer, const SignOptions& options, SigningOptions signing,
                       const Profile& verifier, absl::Span<const MessageFile> files,
                       absl::Span<const MessageSource> admitted, Unwritten& unwritten) {
  const KeyState& state = StateOf(signer.params());
  const bool is_local = dynamic_cast<KeySigner*>(&signer) != nullptr;
  const size_t group = is_local ? std::min(kReservation, state.MostAtOnce(signer.params())) : 1;
  // A message of a profile's one size has been read and kept already.
  const bool rereads =
      is_local && verifier.message_size == 0 && state.RereadsMessages(signing.message);
  for (size_t first = 0; first < files.size(); first += group) {
    if (files.size() > 1 && first % kReservation == 0) {
      KG_RETURN_IF_ERROR(unwritten.Write());
      KG_RETURN_IF_ERROR(signer.Reserve(std::min<uint64_t>(kReservation, files.size() - first)));
    }
    if (options.request_id.has_value()) signing.request_id = IdOfFile(options, first, files.size());
    const absl::Span<const MessageSource> next = admitted.subspan(first, group);
    std::vector<MessageSource> messages(next.begin(), next.end());
    for (size_t i = 0; rereads && i < messages.size(); ++i) {
      KG_ASSIGN_OR_RETURN(messages[i], RereadableMessage(files[first + i].message));
    }
    KG_ASSIGN_OR_RETURN(std::vector<SignedMessage> results,
                        signer.SignAll(messages, signing, options.purpose));
    for (SignedMessage& result : results) KG_RETURN_IF_ERROR(unwritten.Add(std::move(result)));
  }
  return absl::OkStatus();
}

absl::Status RunSign(const SignOptions& options) {
  KG_ASSIGN_OR_RETURN(const std::vector<MessageFile> files, options.messages.Pair());
  KG_ASSIGN_OR_RETURN(SigningOptions signing, SigningOptionsOf(options));
  // One engine for all groups of files, so that the cards wake once.
  std::optional<Engine> engine;
  SignerOptions signer_options;
  if (options.backend != "cpu")
    signer_options.engine = &engine.emplace(options.own_engine(options.threads));
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<AnySigner> signer, options.OpenAny(signer_options));
  KG_ASSIGN_OR_RETURN(const Profile verifier,
                      options.purpose.VerifierOf(signer->params(), signer->profile()));
  KG_RETURN_IF_ERROR(signer->CheckOptions(signing));
  KG_ASSIGN_OR_RETURN(signing.message, SettleOptions(signer->public_key(), signing.message));
  WarnOfDoubtfulPrehash(signer->params(), files, signing.message);
  if (options.catch_up) KG_RETURN_IF_ERROR(CatchUp(*signer));
  // A request that is repeated needs no room.
  KG_RETURN_IF_ERROR(options.request_id.has_value()
                         ? CheckRequestId(IdOfFile(options, files.size() - 1, files.size()))
                         : signer->CheckHasRoom(files.size()));
  if (options.messages.folder.has_value()) {
    KG_RETURN_IF_ERROR(Folder::Create(*options.messages.folder).status());
  }
  KG_ASSIGN_OR_RETURN(const std::vector<OutputFile> outputs, CheckFiles(files, *signer));
  KG_ASSIGN_OR_RETURN(const std::vector<MessageSource> messages, AdmitFiles(verifier, files));
  if (options.trials > 1) {
    KG_RETURN_IF_ERROR(AnnounceTrials(signer->params().top().leaf, files, options.trials));
  }

  Unwritten unwritten(*signer, options, files, outputs);
  absl::Status status = SignFiles(*signer, options, signing, verifier, files, messages, unwritten);
  // Also after an error, since their indexes are spent.
  status.Update(unwritten.Write());
  KG_RETURN_IF_ERROR(status);
  WarnIfFewAreLeft(unwritten.last());
  return absl::OkStatus();
}

}  // namespace

void AddSignCommand(CommandLine& line, EngineOptions (*own_engine)(uint64_t threads)) {
  Command sign = line.AddCommand(
      "sign", "Sign files", "sign --key keys/key-000000.key --in firmware.bin --out firmware.sig");
  auto& options = sign.Keep<SignOptions>();
  options.own_engine = own_engine;
  options.Add(sign);
  options.messages.Add(sign, "--out");
  sign.Add("--fast-verify", options.trials,
           "XMSS and WOTS-BR: try this many digests, for faster verifying")
      .Between(1, UINT32_MAX);
  sign.Switch("--deterministic", options.deterministic, "SLH-DSA: add no fresh randomness");
  sign.Add("--backend", options.backend, "SLH-DSA: where to compute (default: cpu)")
      .OneOf(BackendNames());
  sign.Add("--threads", options.threads,
           "SLH-DSA and counter searches: CPU threads (default: all usable)")
      .Between(1, kMaxThreads);
  sign.Add("--verify", options.verify,
           "SLH-DSA: sample computes each signature once (default: full)")
      .OneOf({"sample", "full"});
  sign.Switch("--bare", options.purpose.bare, "LMS: leave out HSS's leading count");
  sign.Add("--profile", options.purpose.profile, "The verifier (default: the key's own)")
      .OneOf(ProfileNames());
  sign.Switch("--any-message", options.purpose.any_message,
              "Sign also a message that the verifier does not take");
  sign.Switch("--catch-up", options.catch_up, "First move a bound key up to its mark");
  sign.Add("--request-id", options.request_id,
           "For a held key: names this request, so that a rerun gets the same signature");
  options.AddForLinks(sign);
  sign.Runs([&] { return RunSign(options); });
}

}  // namespace keygrove
