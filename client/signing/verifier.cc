#include "client/signing/verifier.h"

#include <fcntl.h>
#include <unistd.h>

#include <list>

#include "absl/strings/str_cat.h"
#include "base/crypto/pem_text.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "kernels/cpu/hasher.h"
#include "keys/formats/foreign_key.h"
#include "keys/private/key_file.h"
#include "keys/public/public_key_file.h"
#include "schemes/lms/wire.h"
#include "schemes/slhdsa/framing.h"
#include "schemes/stateless.h"

namespace keygrove {
namespace {

// Only a PEM file's first block counts, also where a later one is a private key.
bool HasOtherBlockFirst(ByteView file) {
  const SecretBytes text = PemText(file).value_or(SecretBytes());
  const std::string_view view = AsText(text.Reveal());
  return view.find("-----BEGIN ") != view.find("-----BEGIN PRIVATE KEY-----");
}

struct FileMessage {
  absl::Status operator()(const std::function<void(ByteView)>& take) const {
    const Descriptor file(path == "-" ? dup(STDIN_FILENO)
                                      : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file.valid()) return FileError("read", path);
    constexpr size_t kBufferSize = size_t{64} << 10;
    const auto buffer = std::make_unique_for_overwrite<uint8_t[]>(kBufferSize);
    while (WantsMore(take)) {
      const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), buffer.get(), kBufferSize));
      if (size < 0) return FileError("read", path);
      if (size == 0) break;
      take(ByteView(buffer.get(), size));
    }
    return absl::OkStatus();
  }

  std::filesystem::path path;
};

}  // namespace

MessageSource MessageInFile(std::filesystem::path path) { return FileMessage{std::move(path)}; }

const std::filesystem::path* FileOf(const MessageSource& message) {
  const auto* file = message.target<FileMessage>();
  return file == nullptr ? nullptr : &file->path;
}

absl::StatusOr<std::vector<PublicKey>> PublicKeysIn(ByteView file, std::string_view scheme,
                                                    std::string_view params) {
  absl::StatusOr<std::vector<PublicKey>> readings = DecodePublicKeyFile(file, scheme, params);
  if (readings.ok() || LooksLikeKeyFile(file) || HasOtherBlockFirst(file)) return readings;
  const std::optional<ForeignKey> foreign = ReadForeignKey(file);
  if (!foreign.has_value() || !foreign->public_key.has_value()) return readings;
  return KeepScheme({*foreign->public_key}, scheme, params);
}

absl::StatusOr<Verifier> Verifier::Open(const std::filesystem::path& public_key,
                                        std::string_view scheme, std::string_view params) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(public_key, kMaxKeyFileSize));
  absl::StatusOr<std::vector<PublicKey>> readings = PublicKeysIn(file.Reveal(), scheme, params);
  if (!readings.ok()) return AboutFile(public_key, readings.status());
  return Verifier(*std::move(readings), /*takes_bare=*/scheme != "hss");
}

bool Verifier::is_stateless() const {
  return CheckLeafKind(readings_.front().top.leaf).ok() && IsStateless(readings_.front());
}

absl::Status Verifier::CheckOptions(const MessageOptions& options) const {
  for (const PublicKey& key : readings_) KG_RETURN_IF_ERROR(CheckOptionsFit(key, options));
  return absl::OkStatus();
}

std::vector<absl::StatusOr<SignatureIndex>> Verifier::VerifyAll(
    absl::Span<const SignedSource> all, const MessageOptions& options) const {
  std::vector<absl::StatusOr<SignatureIndex>> verdicts;
  if (!is_stateless()) return VerifyStateful(all, options);
  const PublicKey& key = readings_.front();
  std::vector<absl::StatusOr<StatelessSignature>> parsed;
  std::vector<StatelessSignature> well_formed;
  for (const auto& [signature, message] : all) {
    const absl::StatusOr<MessageSource> framed = FrameMessage(key, message, options);
    parsed.push_back(framed.ok() ? ReadStateless(key, signature, *framed) : framed.status());
    if (parsed.back().ok()) well_formed.push_back(*parsed.back());
  }
  const std::vector<absl::Status> results = VerifyStateless(FastHasher(), key, well_formed);
  auto next = results.begin();
  for (const absl::StatusOr<StatelessSignature>& each : parsed) {
    const absl::Status& status = each.ok() ? *next++ : each.status();
    verdicts.push_back(status.ok() ? absl::StatusOr<SignatureIndex>(0) : status);
  }
  return verdicts;
}

absl::StatusOr<SignatureIndex> Verifier::Verify(ByteView signature, const MessageSource& message,
                                                const MessageOptions& options) const {
  KG_RETURN_IF_ERROR(CheckOptions(options));
  if (is_stateless()) {
    return keygrove::Verify(FastHasher(), readings_.front(), signature, message, options);
  }
  KG_ASSIGN_OR_RETURN(const Parsed parsed, Parse(signature));
  KG_ASSIGN_OR_RETURN(const DigestClaim claim, ClaimOf(*parsed.key, parsed.parts, message));
  KG_RETURN_IF_ERROR(VerifyClaims(FastHasher(), {claim}).front().status());
  return IndexOf(parsed.parts);
}

std::vector<absl::StatusOr<SignatureIndex>> Verifier::VerifyStateful(
    absl::Span<const SignedSource> all, const MessageOptions& options) const {
  // More would not fill the lanes any better, and would leave the cache.
  constexpr size_t kAtOnce = 32;
  const absl::Status options_fit = CheckOptions(options);
  std::vector<absl::StatusOr<SignatureIndex>> verdicts(all.size());
  for (size_t first = 0; first < all.size(); first += kAtOnce) {
    std::list<Signature> signatures;
    std::vector<DigestClaim> claims;
    std::vector<size_t> places;
    const auto add = [&](size_t place) -> absl::StatusOr<SignatureIndex> {
      KG_RETURN_IF_ERROR(options_fit);
      KG_ASSIGN_OR_RETURN(Parsed parsed, Parse(all[place].signature));
      const Signature& parts = signatures.emplace_back(std::move(parsed.parts));
      KG_ASSIGN_OR_RETURN(const DigestClaim claim, ClaimOf(*parsed.key, parts, all[place].message));
      claims.push_back(claim);
      places.push_back(place);
      return IndexOf(parts);
    };
    for (size_t i = first; i < std::min(first + kAtOnce, all.size()); ++i) verdicts[i] = add(i);
    const std::vector<absl::StatusOr<Node>> leaves = VerifyClaims(FastHasher(), claims);
    for (size_t i = 0; i < places.size(); ++i) {
      if (!leaves[i].ok()) verdicts[places[i]] = leaves[i].status();
    }
  }
  return verdicts;
}

// The length settles the reading, so at most one fits.
absl::StatusOr<Verifier::Parsed> Verifier::Parse(ByteView signature) const {
  std::string causes;
  for (const PublicKey& key : readings_) {
    const WireRules& wire = WireFor(key.top);
    absl::StatusOr<Signature> parts = wire.ParseSignature(key, signature);
    if (parts.ok()) return Parsed{&key, *std::move(parts)};
    absl::StrAppend(&causes, causes.empty() ? "" : "; ", parts.status().message());
    if (!takes_bare_ || SchemeName(key) != "lms") continue;
    parts = wire.ParseSignature(key, WithHssCount(0, signature));
    if (parts.ok()) return Parsed{&key, *std::move(parts)};
  }
  return absl::DataLossError(causes);
}

}  // namespace keygrove
