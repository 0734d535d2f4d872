#include "client/cli/keys/any_key.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/crypto/pem_text.h"
#include "base/files/state_file.h"
#include "base/status_macros.h"
#include "keys/formats/foreign_key.h"
#include "keys/formats/profile.h"
#include "keys/private/key_file.h"
#include "keys/public/link.h"
#include "keys/public/public_key_file.h"
#include "keys/sealing/sealed_file.h"
#include "signing/key_standing.h"

namespace keygrove {
namespace {

absl::StatusOr<PublicKey> SoleKeyIn(ByteView file, const KeyHint& hint) {
  KG_ASSIGN_OR_RETURN(const std::vector<PublicKey> readings,
                      DecodePublicKeyFile(file, hint.scheme, hint.params));
  return SoleReading(readings);
}

absl::StatusOr<AnyKey> FromOwnFile(const std::filesystem::path& path, ByteView file,
                                   const KeyHint& hint) {
  KG_ASSIGN_OR_RETURN(const PublicKey public_key, SoleKeyIn(file, hint));
  KG_ASSIGN_OR_RETURN(const StoredKey stored, DecodeKeyFile(file));
  const PrivateKey& key = stored.key;
  KG_ASSIGN_OR_RETURN(const Owner owner, OwnerOf(file));
  KG_ASSIGN_OR_RETURN(const KeyStanding standing,
                      PeekStanding(path, stored, owner, hint.state_dir));
  Record details = {{"next_index", stored.spent.ToDecimal()},
                    {"remaining", (key.range.end - standing.reached).ToDecimal()},
                    {"first_index", key.range.first.ToDecimal()},
                    {"end_index", key.range.end.ToDecimal()}};
  if (key.params.stateless) {
    details.emplace_back("counts_signatures", CountsSignatures(key.params));
  } else {
    details.emplace_back("bds_k", static_cast<uint64_t>(key.levels.back().bds.k));
  }
  details.insert(details.end(), {{"passphrase", stored.locked_seeds.has_value()},
                                 {"profile", key.profile},
                                 {"bound", !key.mark_id.empty()}});
  if (CountsSignatures(key.params)) {
    details.insert(details.end(), {{"owner", std::string(standing.owner)},
                                   {"reached", standing.reached.ToDecimal()}});
  }
  return AnyKey{"private", key.params.name, public_key, PublicKeyOf(key), key.profile, details};
}

absl::StatusOr<AnyKey> FromSealedFile(ByteView file, const KeyHint& hint, const TrustFlags& flags) {
  KG_ASSIGN_OR_RETURN(const SealedFile sealed, ParseSealedFile(file));
  if (!sealed.origin.has_value()) {
    return absl::InvalidArgumentError(
        "this is a sealed file without a trailer, so only `keygrove unseal` can tell what it "
        "holds");
  }
  const Origin& origin = *sealed.origin;
  const absl::StatusOr<PublicKey> key = SoleKeyIn(origin.public_key, hint);
  if (!hint.scheme.empty() || !hint.params.empty()) KG_RETURN_IF_ERROR(key.status());
  KG_ASSIGN_OR_RETURN(const Trust trust, flags.Read());
  const absl::StatusOr<std::string> issuer = CheckOrigin(sealed, trust);
  // Anyone can write a trailer.
  Record details = {{"recipient", Shown(origin.recipient)},
                    {"suffix", Shown(origin.suffix)},
                    {"signed", !sealed.signature.empty()},
                    {"trusted", !issuer.value_or("").empty()},
                    {"issuer", sealed.issuer.empty() ? issuer.value_or("") : Shown(sealed.issuer)}};
  DescribeRequestOf(origin, details);
  return AnyKey{"sealed",
                key.ok() ? ParamsName(*key) : "",
                key,
                origin.public_key,
                "",
                details,
                /*is_bare=*/false,
                issuer.status()};
}

absl::StatusOr<AnyKey> FromForeignKey(const ForeignKey& key, const KeyHint& hint) {
  AnyKey found = {
      "private",
      key.params.name,
      absl::InvalidArgumentError(absl::StrCat("this private key in the ", key.format,
                                              " format holds no public key; use its .pub file")),
      {},
      std::string(key.profile),
      {{"format", std::string(key.format)}}};
  if (key.index_doubt.empty()) {
    found.details.insert(found.details.end(),
                         {{"next_index", key.next_index.ToDecimal()},
                          {"remaining", (key.end_index - key.next_index).ToDecimal()}});
  }
  if (key.public_key.has_value()) {
    KG_ASSIGN_OR_RETURN(const auto kept, KeepScheme({*key.public_key}, hint.scheme, hint.params));
    found.public_key = kept.front();
    found.raw = EncodePublicKey(*key.public_key);
  }
  return found;
}

absl::StatusOr<AnyKey> FromLink(const Link& link, const KeyHint& hint) {
  KG_ASSIGN_OR_RETURN(const auto kept, KeepScheme({link.public_key}, hint.scheme, hint.params));
  Record details = {{"profile", link.profile}};
  std::vector<std::string> servers;
  std::vector<std::string> identities;
  for (const auto& [address, identity] : link.servers) {
    servers.push_back(Shown(address));
    identities.push_back(Shown(identity));
  }
  if (link.is_held()) {
    details.insert(details.end(),
                   {{"name", link.name}, {"servers", servers}, {"identities", identities}});
  } else {
    details.insert(details.end(),
                   {{"key_file", Shown(link.path)}, {"state_dir", Shown(link.state_folder)}});
  }
  return AnyKey{"link",       link.params.name, kept.front(), EncodePublicKey(link.public_key),
                link.profile, details};
}

std::optional<AnyKey> FromPublicHalf(ByteView file) {
  for (const auto& [use, kind] :
       {std::pair(KeyUse::kRecipient, "recipient"), std::pair(KeyUse::kIssuer, "issuer")}) {
    const absl::StatusOr<PublicHalf> half = PublicHalf::Parse(file, use);
    if (!half.ok()) continue;
    return AnyKey{kind,
                  EVP_PKEY_get0_type_name(half->get()),
                  absl::InvalidArgumentError(absl::StrCat("this is the public key from `keygrove ",
                                                          kind, "`, and no hash-based one")),
                  {},
                  "",
                  {{"fingerprint", half->fingerprint()}}};
  }
  return std::nullopt;
}

absl::StatusOr<AnyKey> FromOtherFile(ByteView file, const KeyHint& hint) {
  KG_ASSIGN_OR_RETURN(const std::optional<Link> link, LinkIn(file));
  if (link.has_value()) return FromLink(*link, hint);
  const absl::StatusOr<PublicKey> key = SoleKeyIn(file, hint);
  const SecretBytes text = PemText(file).value_or(SecretBytes());
  if (key.ok() && !HasPrivateKeyBlock(text.Reveal())) {
    return AnyKey{"public",
                  ParamsName(*key),
                  key,
                  EncodePublicKey(*key),
                  std::string(ProfileOfPublicFile(*key, file)),
                  {},
                  HoldsBareKey(file, *key)};
  }
  if (std::optional<AnyKey> half = FromPublicHalf(file)) return *std::move(half);
  const std::optional<ForeignKey> foreign = ReadForeignKey(file);
  if (foreign.has_value()) return FromForeignKey(*foreign, hint);
  KG_RETURN_IF_ERROR(key.status());
  return absl::InvalidArgumentError(
      "it also holds a private key; give the public one a file of its own");
}

}  // namespace

absl::StatusOr<AnyKey> ReadAnyKey(const std::filesystem::path& path, const KeyHint& hint,
                                  const TrustFlags& trust) {
  KG_ASSIGN_OR_RETURN(const SecretBytes content, StateFile::Peek(path, kMaxSealedFileSize));
  const ByteView file = content.Reveal();
  const auto read = [&] {
    if (LooksLikeKeyFile(file)) return FromOwnFile(path, file, hint);
    return LooksLikeSealedFile(file) ? FromSealedFile(file, hint, trust)
                                     : FromOtherFile(file, hint);
  };
  absl::StatusOr<AnyKey> key = read();
  return key.ok() ? key : AboutFile(path, key.status());
}

void DescribeRequestOf(const Origin& origin, Record& record) {
  std::vector<std::string> holders(origin.holders.size());
  std::ranges::transform(origin.holders, holders.begin(), &Shown);
  record.insert(record.end(), {{"caller", Shown(origin.caller)}, {"holders", holders}});
}

}  // namespace keygrove
