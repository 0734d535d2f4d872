#include "service/access/issuer_keys.h"

#include <openssl/kdf.h>

#include "base/crypto/sha256.h"
#include "base/files/folder.h"
#include "base/status_macros.h"
#include "keys/sealing/trust.h"

namespace keygrove {

std::vector<KeyPair> IssuerKeys::All() const {
  std::vector<KeyPair> all = {signing};
  if (next.has_value()) all.insert(all.begin(), *next);
  all.insert(all.end(), earlier.begin(), earlier.end());
  return all;
}

absl::StatusOr<KeyPair> IssuerReader::ReadOne(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kMaxConfigFileSize));
  const std::string digest = Sha256Hex(file.Reveal());
  const auto known = by_digest_.find(digest);
  absl::StatusOr<KeyPair> key =
      known != by_digest_.end()
          ? known->second
          : KeyPair::Parse(file.Reveal(), KeyUse::kIssuer, passphrase_.Reveal());
  if (!absl::IsInternal(key.status())) by_digest_.emplace(digest, key);
  return key.ok() ? key : AboutFile(path, key.status());
}

absl::Status IssuerReader::ReadOthers(const ConfigFolder& config, IssuerKeys& keys) {
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(config.path));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder.List());
  absl::Status status;
  for (const std::string& name : names) {
    const std::filesystem::path path = config.path / name;
    if (path == config.issuer()) {
      const absl::StatusOr<AnchorList> announced = AnchorList::OfIssuers(path);
      if (announced.ok()) keys.announced = *announced;
      status.Update(announced.status());
    } else if (path == NextKeyOf(config.issuer_key())) {
      const absl::StatusOr<KeyPair> next = ReadOne(path);
      if (next.ok()) keys.next = *next;
      // A switch removes it.
      if (Exists(path).value_or(true)) status.Update(next.status());
    } else if (name.starts_with(kEarlierIssuerPrefix) && name.ends_with(".key")) {
      // It may be under an earlier passphrase. A held key that needs it says so itself.
      if (const absl::StatusOr<KeyPair> key = ReadOne(path); key.ok()) keys.earlier.push_back(*key);
    }
  }
  return status;
}

// A switch saves the signing key as an earlier one before it replaces it, so this order misses
// none.
absl::StatusOr<IssuerKeys> IssuerReader::Read(const ConfigFolder& config) {
  KG_ASSIGN_OR_RETURN(KeyPair signing, ReadOne(config.issuer_key()));
  IssuerKeys keys = {std::move(signing), std::nullopt, {}, AnchorList(), absl::OkStatus()};
  keys.fault = ReadOthers(config, keys);
  keys.announced.Add(AnchorList({keys.signing.public_half()}));
  return keys;
}

absl::StatusOr<SecretBytes> DeriveFromIssuer(const KeyPair& issuer, std::string_view purpose) {
  size_t size = 0;
  EVP_PKEY_get_raw_private_key(issuer.get(), nullptr, &size);
  SecretBytes raw(size);
  SecretBytes derived(32);
  size_t derived_size = derived.size();
  const Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free> hkdf(EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, nullptr));
  if (size == 0 ||
      EVP_PKEY_get_raw_private_key(issuer.get(), raw.RevealMutable().data(), &size) != 1 ||
      hkdf == nullptr || EVP_PKEY_derive_init(hkdf.get()) != 1 ||
      EVP_PKEY_CTX_set_hkdf_md(hkdf.get(), EVP_sha256()) != 1 ||
      EVP_PKEY_CTX_set1_hkdf_key(hkdf.get(), raw.Reveal().data(), static_cast<int>(size)) != 1 ||
      EVP_PKEY_CTX_add1_hkdf_info(hkdf.get(), AsBytes(purpose).data(),
                                  static_cast<int>(purpose.size())) != 1 ||
      EVP_PKEY_derive(hkdf.get(), derived.RevealMutable().data(), &derived_size) != 1) {
    return OpenSslError("derive a key from the issuer's");
  }
  return derived;
}

}  // namespace keygrove
