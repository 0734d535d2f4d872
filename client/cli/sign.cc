// keygrove sign, advance and cert: the commands that spend a key's indexes.
#include <bit>
#include <cerrno>
#include <iostream>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/openssl.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/messages.h"
#include "client/cli/output.h"
#include "client/cli/output_file.h"
#include "client/signing/signer.h"
#include "client/signing/verifier.h"
#include "engine/engine.h"
#include "keys/formats/profile.h"
#include "keys/public/root_certificate.h"
#include "schemes/lms/wire.h"
#include "schemes/signing.h"
#include "schemes/table.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

// A crash in a batch costs at most this many indexes.
constexpr uint64_t kReservation = 256;

struct SignOptions {
  std::string key;
  std::optional<std::string> state_dir;
  std::optional<std::string> passphrase_file;
  bool json = false;

  MessageFlags messages;
  uint64_t trials = 1;
  bool deterministic = false;
  std::string backend = "cpu";
  uint64_t threads = 0;
  std::string verify = "sample";
  bool bare = false;
  std::string profile;

  std::optional<std::string> to;
  bool bind = false;
  bool replace_lost_mark = false;

  std::string out;
  std::optional<std::string> subject;
  uint64_t days = 7305;
  bool older_identifier = false;
};

void AddKeyFlags(Command& command, SignOptions& options) {
  command.Add("-k,--key", options.key, "The private key").Required();
  command.Add("--state-dir", options.state_dir,
              "The folder of the key's high-water mark, which refuses an older copy");
  command.Add("--passphrase-file", options.passphrase_file, "Its first line unlocks the key");
  AddJsonFlag(command, options.json);
}

absl::StatusOr<std::unique_ptr<Signer>> OpenSigner(const SignOptions& options,
                                                   SignerOptions signer_options = {}) {
  std::optional<Passphrase> passphrase;
  if (options.passphrase_file.has_value()) {
    KG_ASSIGN_OR_RETURN(passphrase, Passphrase::Read(*options.passphrase_file));
    signer_options.passphrase = &*passphrase;
  }
  signer_options.state_folder = options.state_dir;
  signer_options.on_wait = [] { Note("waiting for another signer"); };
  KG_ASSIGN_OR_RETURN(std::unique_ptr<Signer> signer, Signer::Open(options.key, signer_options));
  if (!signer->mark().has_value() || !signer->mark()->is_new()) return signer;
  const std::string news =
      absl::StrCat(Shown(*options.state_dir), " had no mark for this key, and now has one");
  if (signer->next_index() == signer->range().first || options.replace_lost_mark) {
    Note(news);
  } else {
    Warn(absl::StrCat(news,
                      ", although the key has already signed. If its mark is in another folder, "
                      "this one cannot stop an older copy. "
                      "`keygrove advance --bind` makes the key refuse any folder but its own"));
  }
  return signer;
}

void WarnIfFewAreLeft(const Signer& signer) {
  const SignatureIndex total = signer.range().end - signer.range().first;
  if (signer.remaining() > total >> 3) return;
  Warn(absl::StrCat("only ", signer.remaining(), " of the key's ", total, " signatures are left"));
}

absl::StatusOr<std::vector<OutputFile>> CheckFiles(const std::vector<MessageFile>& files,
                                                   const PublicKey& key) {
  const auto is_signature = [&](ByteView bytes) {
    return WireFor(key.top).ParseSignature(key, bytes).ok() ||
           WireFor(key.top).ParseSignature(key, WithHssCount(0, bytes)).ok();
  };
  std::set<fs::path> taken;
  for (const MessageFile& file : files) {
    KG_RETURN_IF_ERROR(CheckReadable(file.message));
    if (file.message == "-") continue;
    // A pipe's name leads nowhere, and no signature can replace it.
    std::error_code error;
    taken.insert(fs::canonical(file.message, error));
    errno = error.value();
    if (error && errno != ENOENT) return FileError("examine", file.message);
  }
  std::vector<OutputFile> outputs;
  for (const MessageFile& file : files) {
    KG_ASSIGN_OR_RETURN(OutputFile output, OutputFile::Check(file.signature, is_signature));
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

absl::StatusOr<SigningOptions> SigningOptionsOf(const SignOptions& options) {
  KG_ASSIGN_OR_RETURN(MessageOptions message, options.messages.Options());
  return SigningOptions{.message = std::move(message),
                        .deterministic = options.deterministic,
                        .backend = options.backend,
                        .threads = static_cast<int>(options.threads),
                        .computes_twice = options.verify == "full",
                        .trials = static_cast<uint32_t>(options.trials)};
}

// Adds the index, for a key that has one.
absl::Status ReportSigned(const SignOptions& options, const Signer& signer,
                          const SignatureIndex& index, const OutputFile& output, Record record,
                          std::string text) {
  if (signer.counts_signatures()) {
    record.insert(record.end(), {{"index", index.ToDecimal()},
                                 {"remaining", (signer.range().end - index - 1).ToDecimal()}});
    absl::StrAppend(&text, "  index ", index);
  }
  // Standard output may be taken by the signature itself.
  (output.path() == "-" ? std::cerr : std::cout) << (options.json ? ToJson(record) : text) << '\n';
  return FlushOutput();
}

absl::Status SignGroup(Signer& signer, const SignOptions& options, const SigningOptions& signing,
                       const Profile& profile, absl::Span<const MessageFile> files,
                       absl::Span<const OutputFile> outputs) {
  const bool reads_twice = signer.params().stateless && signing.message.prehash.empty();
  std::vector<uint64_t> sizes(files.size());
  std::vector<MessageSource> messages;
  for (size_t i = 0; i < files.size(); ++i) {
    KG_ASSIGN_OR_RETURN(MessageSource source, reads_twice ? RereadableMessage(files[i].message)
                                                          : MessageInFile(files[i].message));
    messages.emplace_back([&size = sizes[i], source = std::move(source)](const auto& take) {
      size = 0;
      return source([&](ByteView piece) {
        size += piece.size();
        take(piece);
      });
    });
  }
  KG_ASSIGN_OR_RETURN(const std::vector<SignedMessage> results, signer.SignAll(messages, signing));
  for (size_t i = 0; i < files.size(); ++i) {
    const ByteView signature = results[i].signature;
    KG_RETURN_IF_ERROR(outputs[i].Write(profile.bare ? WithoutHssCount(signature) : signature));
    if (profile.message_size != 0 && sizes[i] != profile.message_size) {
      Warn(absl::StrCat(profile.name, " verifies signatures of a ", profile.message_size,
                        "-byte digest, but ", Shown(files[i].message), " has ", sizes[i],
                        " bytes"));
    }
    KG_RETURN_IF_ERROR(ReportSigned(
        options, signer, results[i].index, outputs[i],
        {{"file", files[i].message.string()}, {"signature_file", files[i].signature.string()}},
        Shown(files[i].signature)));
  }
  return absl::OkStatus();
}

// A stateful key writes each signature before it makes the next. SLH-DSA signs many at once, which
// fills a card, but no more than some minutes of a CPU's work.
size_t GroupSize(const ParameterSet& params) {
  constexpr uint64_t kMostForsLeaves = uint64_t{1} << 30;
  if (!params.stateless) return 1;
  const uint64_t leaves = uint64_t{1} * params.stateless->fors_trees
                          << params.stateless->fors.height;
  return std::min(kReservation, std::bit_floor(kMostForsLeaves / leaves));
}

absl::Status RunSign(const SignOptions& options) {
  KG_ASSIGN_OR_RETURN(const std::vector<MessageFile> files, options.messages.Pair());
  KG_ASSIGN_OR_RETURN(const SigningOptions signing, SigningOptionsOf(options));
  // One engine for all groups of files, so that the cards wake once.
  std::optional<Engine> engine;
  SignerOptions signer_options;
  if (options.backend != "cpu") signer_options.engine = &engine.emplace(OwnEngine(options.threads));
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Signer> signer, OpenSigner(options, signer_options));
  KG_ASSIGN_OR_RETURN(Profile profile,
                      FindProfile(options.profile.empty() ? signer->profile() : options.profile));
  KG_RETURN_IF_ERROR(profile.check(signer->params()));
  profile.bare = profile.bare || options.bare;
  if (profile.bare && SchemeName(signer->params()) != "lms") {
    return absl::InvalidArgumentError("only a single LMS tree has bare signatures");
  }
  KG_RETURN_IF_ERROR(signer->CheckOptions(signing));
  KG_RETURN_IF_ERROR(signer->CheckMaySign());
  if (signer->remaining() < files.size()) {
    return TooFewSignaturesLeft(signer->remaining(), files.size());
  }
  if (options.messages.folder.has_value()) {
    KG_RETURN_IF_ERROR(Folder::Create(*options.messages.folder).status());
  }
  KG_ASSIGN_OR_RETURN(const std::vector<OutputFile> outputs,
                      CheckFiles(files, signer->public_key()));
  if (options.trials > 1) {
    KG_RETURN_IF_ERROR(AnnounceTrials(signer->params().top().leaf, files, options.trials));
  }

  const size_t group = GroupSize(signer->params());
  for (size_t i = 0; i < files.size(); i += group) {
    if (!signer->params().stateless && files.size() > 1 && i % kReservation == 0) {
      KG_RETURN_IF_ERROR(signer->Reserve(std::min<uint64_t>(kReservation, files.size() - i)));
    }
    KG_RETURN_IF_ERROR(SignGroup(*signer, options, signing, profile,
                                 absl::MakeSpan(files).subspan(i, group),
                                 absl::MakeSpan(outputs).subspan(i, group)));
  }
  WarnIfFewAreLeft(*signer);
  return absl::OkStatus();
}

absl::Status RunAdvance(const SignOptions& options) {
  if (!options.to.has_value() && !options.state_dir.has_value()) {
    return absl::InvalidArgumentError("give --to, or --state-dir to go to its high-water mark");
  }
  const bool binds = options.bind || options.replace_lost_mark;
  if (binds && !options.state_dir.has_value()) {
    return absl::InvalidArgumentError("binding a key needs --state-dir");
  }
  if (options.replace_lost_mark && !options.to.has_value()) {
    return absl::InvalidArgumentError(
        "--replace-lost-mark needs --to, with an index that no copy of the key can have reached");
  }
  KG_ASSIGN_OR_RETURN(SignatureIndex target, SignatureIndex::FromDecimal(options.to.value_or("0")));
  SignerOptions signer_options;
  if (options.backend != "cpu") signer_options.devices = &DeviceSources::ThisMachine;
  signer_options.mark_is_lost = options.replace_lost_mark;
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Signer> signer, OpenSigner(options, signer_options));
  if (!options.to.has_value()) {
    // A lost folder must not pass for a key that has never signed.
    if (signer->mark()->is_new() && !binds) {
      return absl::FailedPreconditionError("there is no mark to go to; say where with --to");
    }
    target = std::max(signer->next_index(), signer->mark()->value());
  }
  KG_RETURN_IF_ERROR(signer->Advance(target));
  if (binds) KG_RETURN_IF_ERROR(signer->Bind());
  PrintRecord({{"next_index", signer->next_index().ToDecimal()},
               {"remaining", signer->remaining().ToDecimal()},
               {"bound", signer->bound()}},
              options.json);
  return absl::OkStatus();
}

absl::Status RunCert(const SignOptions& options) {
  KG_ASSIGN_OR_RETURN(const OutputFile output, OutputFile::Check(options.out));
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Signer> signer, OpenSigner(options));
  const PublicKey& key = signer->public_key();
  const std::string subject =
      options.subject.value_or("Root " + Fingerprint(EncodePublicKey(key)).substr(0, 16));
  const SignatureIndex index = signer->next_index();
  KG_ASSIGN_OR_RETURN(const Bytes der, MakeRootCertificate(
                                           key, subject, options.days,
                                           [&](ByteView content) -> absl::StatusOr<Bytes> {
                                             KG_ASSIGN_OR_RETURN(SignedMessage result,
                                                                 signer->Sign(MessageIn(content)));
                                             return std::move(result.signature);
                                           },
                                           options.older_identifier));
  const std::string pem = ToPem("CERTIFICATE", der);
  KG_RETURN_IF_ERROR(output.Write(options.out.ends_with(".der") ? ByteView(der) : AsBytes(pem)));
  WarnIfFewAreLeft(*signer);
  return ReportSigned(options, *signer, index, output, {{"certificate_file", options.out}},
                      Shown(options.out));
}

}  // namespace

void AddSignCommands(CommandLine& line) {
  Command sign = line.AddCommand(
      "sign", "Sign files",
      "sign --key keys/key-000000.key --state-dir marks --in firmware.bin --out firmware.sig");
  auto& options = sign.Keep<SignOptions>();
  AddKeyFlags(sign, options);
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
  sign.Add("--verify", options.verify, "SLH-DSA: full computes each signature twice")
      .OneOf({"sample", "full"});
  sign.Switch("--bare", options.bare, "LMS: leave out HSS's leading count");
  sign.Add("--profile", options.profile, "The verifier (default: the key's own)")
      .OneOf(ProfileNames());
  sign.Runs([&] { return RunSign(options); });

  Command advance = line.AddCommand("advance", "Give up a key's indexes below a given one",
                                    "advance --key keys/key-000000.key --state-dir marks --to 100");
  AddKeyFlags(advance, options);
  advance.Add("--to", options.to, "The next index to sign with (default: the high-water mark)");
  advance.Switch("--bind", options.bind, "From now on, sign only with the mark in --state-dir");
  advance.Switch("--replace-lost-mark", options.replace_lost_mark,
                 "Bind a key whose mark is lost to a new one; needs --to");
  advance.Add("--backend", options.backend, "auto lets GPUs help with a long way (default: cpu)")
      .OneOf({"cpu", "auto"});
  advance.Runs([&] { return RunAdvance(options); });

  Command cert = line.AddCommand(
      "cert", "Make a self-signed root certificate; spends one index",
      "cert --key keys/key-000000.key --state-dir marks --subject CN=Root --out root.pem");
  AddKeyFlags(cert, options);
  cert.Add("-o,--out", options.out, "In PEM, or in DER if it ends in .der").Required();
  cert.Add("--subject", options.subject, "Such as \"O=Example,CN=Firmware Root\"");
  cert.Add("--days", options.days, "How long it is valid (default: 20 years)").Between(1, 36525);
  AddOlderIdentifierFlag(cert, options.older_identifier);
  cert.Runs([&] { return RunCert(options); });
}

}  // namespace keygrove
