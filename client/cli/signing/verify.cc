// keygrove verify
#include <openssl/cms.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include <iostream>
#include <map>

#include "absl/strings/str_cat.h"
#include "base/crypto/openssl.h"
#include "base/crypto/sha256.h"
#include "base/files/file_io.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/signing/messages.h"
#include "client/signing/verifier.h"
#include "schemes/slhdsa/framing.h"

namespace keygrove {
namespace {

struct VerifyOptions {
  std::string public_key;
  std::string scheme;
  std::string params;
  MessageFlags messages;
  bool json = false;
};

// Enough to fill the lanes several times over.
constexpr size_t kLargestGroup = 64;
constexpr size_t kGroupsForEachThread = 4;

bool IsCms(ByteView file) {
  const bool is_cms = FromDer<CMS_ContentInfo_free>(d2i_CMS_ContentInfo, file) != nullptr;
  ERR_clear_error();
  return is_cms || AsText(file).starts_with("-----BEGIN " PEM_STRING_CMS) ||
         AsText(file).starts_with("-----BEGIN " PEM_STRING_PKCS7);
}

// Two signatures with one index show that a copy of the key has signed.
class IndexesSeen {
 public:
  void Add(const SignatureIndex& index, const std::filesystem::path& file,
           const Sha256Digest& digest) {
    const auto& [first_file, first_digest] = seen_.try_emplace(index, file, digest).first->second;
    if (first_digest == digest) return;
    Warn(absl::StrCat(Shown(first_file), " and ", Shown(file), " both have index ", index,
                      ", so others may be able to forge this key's signatures; retire it"));
  }

 private:
  std::map<SignatureIndex, std::pair<std::filesystem::path, Sha256Digest>> seen_;
};

absl::StatusOr<SignedSource> ReadSigned(const MessageFile& file) {
  KG_RETURN_IF_ERROR(CheckReadable(file.message));
  KG_ASSIGN_OR_RETURN(Bytes signature, ReadUpTo(MessageInFile(file.signature), kMaxSignatureSize));
  if (signature.size() > kMaxSignatureSize)
    return absl::DataLossError("it is longer than any signature");
  if (IsCms(signature)) {
    return AboutFile(file.signature,
                     absl::InvalidArgumentError("this is a CMS file and not a raw signature; give "
                                                "it to `openssl cms -verify`, with the provider"));
  }
  return SignedSource{std::move(signature), MessageInFile(file.message)};
}

struct Verdict {
  absl::StatusOr<SignatureIndex> index;
  Sha256Digest signature = {};  // Of a valid one that has an index.
};

void VerifyGroup(const Verifier& verifier, absl::Span<const MessageFile> files,
                 const MessageOptions& options, absl::Span<Verdict> verdicts) {
  std::vector<SignedSource> readable;
  std::vector<size_t> places;
  for (size_t i = 0; i < files.size(); ++i) {
    absl::StatusOr<SignedSource> source = ReadSigned(files[i]);
    if (source.ok()) {
      readable.push_back(*std::move(source));
      places.push_back(i);
    } else {
      verdicts[i].index = source.status();
    }
  }
  const auto results = verifier.VerifyAll(readable, options);
  for (size_t i = 0; i < places.size(); ++i) {
    Verdict& verdict = verdicts[places[i]];
    verdict.index = results[i];
    if (results[i].status() == NotThisMessage() && MayBeDigest(files[places[i]].message, options)) {
      verdict.index = absl::DataLossError(absl::StrCat(
          NotThisMessage().message(), "; if the message is a finished digest, add --digest"));
    }
    if (results[i].ok() && !verifier.is_stateless())
      verdict.signature = Sha256Of(readable[i].signature);
  }
}

// Each thread gets some, since a few large files take as long as many small ones.
absl::StatusOr<std::vector<Verdict>> VerifyFiles(const Verifier& verifier,
                                                 absl::Span<const MessageFile> files,
                                                 const MessageOptions& options) {
  const size_t group =
      files.size() == 1 ? 1 : (files.size() - 1) / (kGroupsForEachThread * ParallelThreads()) + 1;
  std::vector<Verdict> verdicts(files.size());
  KG_RETURN_IF_ERROR(ParallelFor(Stage::kCheck, (files.size() + group - 1) / group, [&](size_t i) {
    VerifyGroup(verifier, files.subspan(i * group, group), options,
                absl::MakeSpan(verdicts).subspan(i * group, group));
    return absl::OkStatus();
  }));
  return verdicts;
}

void PrintVerdict(const MessageFile& file, const absl::StatusOr<SignatureIndex>& index,
                  bool has_index, bool json, bool is_one_of_many) {
  const std::string reason(index.status().message());
  if (json) {
    Record record = {{"file", file.message.string()}, {"valid", index.ok()}};
    if (!index.ok()) record.emplace_back("reason", reason);
    if (index.ok() && has_index) record.emplace_back("index", index->ToDecimal());
    PrintJson(record);
  } else if (index.ok()) {
    std::cout << Shown(file.message) << "  valid"
              << (has_index ? ", index " + index->ToDecimal() : "") << '\n';
  } else if (is_one_of_many) {
    std::cout << Shown(file.message) << "  FAILED: " << reason << '\n';
  }
}

absl::Status RunVerify(const VerifyOptions& options) {
  KG_ASSIGN_OR_RETURN(const std::vector<MessageFile> files, options.messages.Pair());
  KG_ASSIGN_OR_RETURN(const MessageOptions given, options.messages.Options());
  KG_ASSIGN_OR_RETURN(const Verifier verifier,
                      Verifier::Open(options.public_key, options.scheme, options.params));
  KG_RETURN_IF_ERROR(verifier.CheckOptions(given));
  KG_ASSIGN_OR_RETURN(const MessageOptions framing, SettleOptions(verifier.key(), given));
  if (verifier.key().mode == KeyMode::kPresumablyPure && !framing.prehash.empty()) {
    Warn(absl::StrCat(Shown(options.public_key),
                      " has the identifier of pure SLH-DSA, under which other verifiers take no "
                      "pre-hash; publish the key with `keygrove pub --prehash`"));
  }
  const size_t at_once =
      files.size() == 1 ? 1 : kLargestGroup * kGroupsForEachThread * ParallelThreads();
  absl::Status invalid;
  absl::Status unreadable;
  uint64_t failures = 0;
  IndexesSeen seen;
  for (size_t first = 0; first < files.size(); first += at_once) {
    const auto group = absl::MakeSpan(files).subspan(first, at_once);
    KG_ASSIGN_OR_RETURN(const std::vector<Verdict> verdicts, VerifyFiles(verifier, group, framing));
    for (size_t i = 0; i < group.size(); ++i) {
      const auto& [index, signature] = verdicts[i];
      if (index.ok() && !verifier.is_stateless()) seen.Add(*index, group[i].signature, signature);
      const absl::Status& status = index.status();
      if (absl::IsDataLoss(status)) {
        invalid.Update(absl::DataLossError(
            absl::StrCat(Shown(group[i].signature), " is invalid: ", status.message())));
      } else {
        unreadable.Update(status);
      }
      failures += status.ok() ? 0 : 1;
      PrintVerdict(group[i], index, !verifier.is_stateless(), options.json, files.size() > 1);
    }
  }
  invalid.Update(unreadable);
  if (files.size() == 1 || invalid.ok()) return invalid;
  return {invalid.code(),
          absl::StrCat(failures, " of ", files.size(), " failed; ", invalid.message())};
}

}  // namespace

void AddVerifyCommand(CommandLine& line) {
  Command verify =
      line.AddCommand("verify", "Verify signatures",
                      "verify --pub keys/key-000000.pub --in firmware.bin --sig firmware.sig");
  auto& options = verify.Keep<VerifyOptions>();
  verify.Add("--pub", options.public_key, "A public key in any form, or a certificate").Required();
  options.messages.Add(verify, "--sig");
  AddKeyHintFlags(verify, options.scheme, options.params);
  AddJsonFlag(verify, options.json);
  verify.Runs([&] { return RunVerify(options); });
}

}  // namespace keygrove
