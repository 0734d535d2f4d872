#include "service/authority/renewer.h"

#include <openssl/core_names.h>
#include <openssl/x509v3.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "base/crypto/certificates.h"
#include "base/status_macros.h"
#include "service/access/identity.h"
#include "service/access/lineage.h"
#include "service/access/serial_number.h"
#include "service/authority/authority.h"

namespace keygrove {
namespace {

std::string RenewerNameFor(const std::string& issuer_fingerprint) {
  return absl::StrCat(kRenewerName, issuer_fingerprint.substr(0, 16));
}

EvpKey MlDsaKeyFrom(SecretBytes& seed) {
  const std::array params = {
      OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_ML_DSA_SEED, seed.RevealMutable().data(),
                                        seed.size()),
      OSSL_PARAM_construct_end()};
  const Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context(
      EVP_PKEY_CTX_new_from_name(nullptr, "ML-DSA-65", nullptr));
  EVP_PKEY* key = nullptr;
  if (context != nullptr && EVP_PKEY_keygen_init(context.get()) == 1 &&
      EVP_PKEY_CTX_set_params(context.get(), params.data()) == 1) {
    EVP_PKEY_generate(context.get(), &key);
  }
  return EvpKey(key);
}

// Ed25519 stands in for ECDSA, whose keys OpenSSL does not make from a seed.
absl::StatusOr<KeyPair> DeriveRenewerKey(const KeyPair& issuer, TlsKeyType type) {
  const bool is_ml_dsa = type == TlsKeyType::kMlDsa;
  KG_ASSIGN_OR_RETURN(SecretBytes seed,
                      DeriveFromIssuer(issuer, is_ml_dsa ? "keygrove renewal 1 ML-DSA-65"
                                                         : "keygrove renewal 1 Ed25519"));
  const EvpKey key = is_ml_dsa ? MlDsaKeyFrom(seed)
                               : EvpKey(EVP_PKEY_new_raw_private_key(
                                     EVP_PKEY_ED25519, nullptr, seed.Reveal().data(), seed.size()));
  if (key == nullptr) return OpenSslError("derive the key for renewals");
  return KeyPair::Parse(ToSecretDer(i2d_PrivateKey, key.get()).Reveal(), KeyUse::kTls);
}

}  // namespace

absl::StatusOr<Certificate> Renewer::MakeCertificate(const KeyPair& issuer, TlsKeyType type) {
  KG_ASSIGN_OR_RETURN(const KeyPair key, DeriveRenewerKey(issuer, type));
  return MakeRoot(RenewerNameFor(issuer.public_half().fingerprint()), key, "clientAuth");
}

bool Renewer::Belongs(const X509* certificate, const std::string& issuer_fingerprint) {
  return CallerNameOf(certificate).value_or("") == RenewerNameFor(issuer_fingerprint);
}

absl::StatusOr<Renewer> Renewer::Find(const IssuerKeys& issuers,
                                      absl::Span<const Certificate> certificates) {
  for (const KeyPair& issuer : {issuers.next.value_or(issuers.signing), issuers.signing}) {
    for (const Certificate& each : certificates) {
      if (!Belongs(each.get(), issuer.public_half().fingerprint())) continue;
      KG_ASSIGN_OR_RETURN(KeyPair key, DeriveRenewerKey(issuer, KeyTypeOf(each.get())));
      if (CertificateOf(key, {&each, 1}) == nullptr) continue;
      TlsIdentity identity = {{}, std::move(key)};
      if (X509_up_ref(each.get()) != 1) return OpenSslError("share a certificate");
      identity.chain.emplace_back(each.get());
      return Renewer(std::move(identity));
    }
  }
  return absl::FailedPreconditionError(
      "this server renews no certificates until its operator runs `keygroved add-renewal`");
}

bool Renewer::HasIssued(X509* certificate) const {
  return X509_check_issued(identity_.chain.front().get(), certificate) == X509_V_OK;
}

absl::StatusOr<Certificate> Renewer::Renew(const X509* old, absl::Time expiry,
                                           const Fingerprints& anchors) const {
  const std::string lineage = LineageOf(old);
  CHECK(!lineage.empty());
  KG_ASSIGN_OR_RETURN(const SecretBytes suffix, SecretBytes::Random(kRenewalSuffixBytes));
  KG_ASSIGN_OR_RETURN(const SerialNumber serial,
                      ParseSerialNumber(lineage + ToHex(suffix.Reveal())));
  KG_ASSIGN_OR_RETURN(Certificate draft, DraftCertificate("renewal", /*days=*/1));
  X509* x = draft.get();
  const int names = X509_get_ext_by_NID(old, NID_subject_alt_name, -1);
  if (X509_set_serialNumber(x, serial.get()) != 1 ||
      X509_set_subject_name(x, X509_get_subject_name(old)) != 1 ||
      X509_set_pubkey(x, X509_get0_pubkey(old)) != 1 ||
      X509_set1_notBefore(x, X509_get0_notBefore(old)) != 1 ||
      ASN1_TIME_set(X509_getm_notAfter(x), absl::ToTimeT(expiry)) == nullptr ||
      (names >= 0 && X509_add_ext(x, X509_get_ext(old, names), /*loc=*/-1) != 1)) {
    return OpenSslError("draft a certificate");
  }
  KG_RETURN_IF_ERROR(NoteAnchors(x, anchors));
  KG_RETURN_IF_ERROR(SignLeaf(x, "clientAuth", identity_));
  return draft;
}

}  // namespace keygrove
