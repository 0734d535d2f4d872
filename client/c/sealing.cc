// The functions of keygrove.h that make recipients and issuers, and check and open sealed keys.
#include <string>
#include <vector>

#include "base/status_macros.h"
#include "client/c/protection.h"
#include "client/c/waiting.h"
#include "keys/sealing/key_pair_files.h"
#include "keys/sealing/seal.h"
#include "signing/unseal.h"

namespace keygrove::c {
namespace {

absl::Status MakeKeyPair(const char* name, const keygrove_key_pair_options* given, KeyUse use) {
  KG_ASSIGN_OR_RETURN(const std::string_view stem, RequiredText(name, "name"));
  KG_ASSIGN_OR_RETURN(const auto options, OptionsAt(given, /*first_size=*/24));
  KG_ASSIGN_OR_RETURN(const ByteView passphrase,
                      NewPassphraseAt(options.passphrase, options.passphrase_size));
  return KeyPairFiles::Make(stem, use, passphrase).status();
}

absl::StatusOr<Trust> TrustOf(const keygrove_trust_options* given) {
  KG_ASSIGN_OR_RETURN(const auto options, OptionsAt(given, /*first_size=*/40));
  KG_ASSIGN_OR_RETURN(const auto issuers, ListAt(options.issuers, options.issuer_count, "issuers"));
  if (options.anyone != 0) {
    if (issuers.empty()) return Trust::Anyone();
    return absl::InvalidArgumentError("give `issuers` or `anyone`, not both");
  }
  std::vector<std::string> files;
  for (const char* issuer : issuers) {
    KG_ASSIGN_OR_RETURN(files.emplace_back(), RequiredText(issuer, "issuers"));
  }
  KG_ASSIGN_OR_RETURN(const std::string_view identity, OptionalText(options.identity, "identity"));
  return Trust::Chosen(std::move(files),
                       identity.empty() ? std::nullopt : std::optional<std::string>(identity));
}

// Whether the issuer is unknown or its signature is wrong, the caller has the same thing to do.
absl::Status AsUntrusted(const absl::Status& status) {
  return absl::IsDataLoss(status) ? Failure(KEYGROVE_UNTRUSTED, status.message()) : status;
}

absl::Status ClearOrigin(keygrove_origin* result) {
  if (result == nullptr) return absl::OkStatus();
  if (result->size != sizeof(*result)) {
    return absl::InvalidArgumentError("set `origin->size` to the structure's sizeof");
  }
  *result = {};
  result->size = sizeof(*result);
  return absl::OkStatus();
}

// Anyone can write a trailer, so what does not fit is left out.
size_t CopyIfItFits(std::string_view from, void* to, size_t capacity) {
  return from.size() <= capacity ? from.copy(static_cast<char*>(to), capacity) : 0;
}

void Describe(const Origin& origin, std::string_view issuer, keygrove_origin* result) {
  if (result == nullptr) return;
  CopyIfItFits(issuer, result->issuer, sizeof(result->issuer) - 1);
  CopyIfItFits(origin.recipient, result->recipient, sizeof(result->recipient) - 1);
  result->holders = origin.holders.size();
  result->portable = origin.portable ? 1 : 0;
  result->public_key_size =
      CopyIfItFits(AsText(origin.public_key), result->public_key, sizeof(result->public_key));
}

absl::Status CheckSealed(ByteView file, const Trust& trust, keygrove_origin* result) {
  KG_ASSIGN_OR_RETURN(const SealedFile sealed, ParseSealedFile(file));
  if (!IsEnvelope(sealed.envelope)) return Refused("this is not a sealed key, or it is damaged");
  KG_ASSIGN_OR_RETURN(const std::string issuer, CheckOrigin(sealed, trust));
  Describe(sealed.origin.value_or(Origin()), issuer, result);
  return absl::OkStatus();
}

absl::StatusOr<Unsealing> UnsealingOf(const char* sealed, const char* path,
                                      const keygrove_unseal_options& options) {
  Unsealing unsealing;
  KG_ASSIGN_OR_RETURN(unsealing.in, RequiredText(sealed, "sealed"));
  KG_ASSIGN_OR_RETURN(unsealing.out, OptionalText(path, "path"));
  if (unsealing.out.empty()) unsealing.out = NameWhenOpened(unsealing.in.native());
  unsealing.dry_run = options.dry_run != 0;
  if (unsealing.out == unsealing.in && !unsealing.dry_run) {
    return absl::InvalidArgumentError("name the opened key's file with `path`");
  }
  KG_ASSIGN_OR_RETURN(const std::string_view leftover, OptionalText(options.leftover, "leftover"));
  if (leftover == "remove") {
    unsealing.leftover = Unsealing::Leftover::kRemoved;
  } else if (leftover == "keep") {
    unsealing.leftover = Unsealing::Leftover::kKept;
  } else if (!leftover.empty()) {
    return absl::InvalidArgumentError(R"(`leftover` is neither "remove" nor "keep")");
  }
  KG_ASSIGN_OR_RETURN(unsealing.trust, TrustOf(options.trust));
  unsealing.on_wait = &Busy;
  return unsealing;
}

absl::Status OpenSealed(const char* sealed, const char* recipient, const char* path,
                        const keygrove_unseal_options* given, keygrove_origin* result) {
  KG_RETURN_IF_ERROR(ClearOrigin(result));
  KG_ASSIGN_OR_RETURN(const auto options, OptionsAt(given, /*first_size=*/72));
  KG_ASSIGN_OR_RETURN(Unsealing unsealing, UnsealingOf(sealed, path, options));
  KG_ASSIGN_OR_RETURN(const GivenProtection protection,
                      GivenProtection::ForNewKey(options.passphrase, options.passphrase_size,
                                                 options.state_dir, options.portable != 0));
  unsealing.protection = protection;
  KG_ASSIGN_OR_RETURN(const std::string_view file, RequiredText(recipient, "recipient"));
  KG_ASSIGN_OR_RETURN(const ByteView passphrase,
                      PassphraseAt(options.recipient_passphrase, options.recipient_passphrase_size,
                                   "recipient_passphrase"));
  KG_ASSIGN_OR_RETURN(const KeyPair pair, KeyPair::Read(file, KeyUse::kRecipient, passphrase));
  return AsUntrusted(WhenFree(/*may_wait=*/true, [&]() -> absl::Status {
    KG_ASSIGN_OR_RETURN(const UnsealedKey key, UnsealFile(unsealing, pair));
    Describe(key.origin.value_or(Origin()), key.issuer, result);
    return absl::OkStatus();
  }));
}

}  // namespace

extern "C" keygrove_status keygrove_recipient_generate(const char* name,
                                                       const keygrove_key_pair_options* options) {
  return Exported(kStackToSign, [&] { return MakeKeyPair(name, options, KeyUse::kRecipient); });
}

extern "C" keygrove_status keygrove_issuer_generate(const char* name,
                                                    const keygrove_key_pair_options* options) {
  return Exported(kStackToSign, [&] { return MakeKeyPair(name, options, KeyUse::kIssuer); });
}

extern "C" keygrove_status keygrove_sealed_check(const char* sealed,
                                                 const keygrove_trust_options* trust,
                                                 keygrove_origin* origin) {
  return Exported(kStackToSign, [&]() -> absl::Status {
    KG_RETURN_IF_ERROR(ClearOrigin(origin));
    KG_ASSIGN_OR_RETURN(const std::filesystem::path path, RequiredText(sealed, "sealed"));
    KG_ASSIGN_OR_RETURN(const Trust trusted, TrustOf(trust));
    KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kMaxSealedFileSize));
    const absl::Status status = CheckSealed(file.Reveal(), trusted, origin);
    return status.ok() ? status : AsUntrusted(AboutFile(path, status));
  });
}

extern "C" keygrove_status keygrove_unseal(const char* sealed, const char* recipient,
                                           const char* path, const keygrove_unseal_options* options,
                                           keygrove_origin* origin) {
  return Exported(kStackToSign,
                  [&] { return OpenSealed(sealed, recipient, path, options, origin); });
}

}  // namespace keygrove::c
