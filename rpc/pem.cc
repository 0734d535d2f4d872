#include "rpc/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/crypto/pem_text.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

// `in_der` is the file as one object in DER, if that is what it is.
template <class Owner, class Read>
absl::StatusOr<std::vector<Owner>> ParseAll(ByteView file, Owner in_der, Read read,
                                            std::string_view what) {
  std::vector<Owner> all;
  ERR_clear_error();
  if (in_der != nullptr) {
    all.push_back(std::move(in_der));
    return all;
  }
  KG_ASSIGN_OR_RETURN(const SecretBytes pem, PemText(file));
  const Bio reader = ReaderOf(pem.Reveal());
  while (Owner next{read(reader.get(), nullptr, nullptr, nullptr)}) all.push_back(std::move(next));
  if (all.empty() || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return Refused(absl::StrCat("it holds no ", what, " in PEM form, or a damaged one"));
  }
  ERR_clear_error();
  return all;
}

absl::Time TimeOf(const ASN1_TIME* encoded) {
  tm time = {};
  ASN1_TIME_to_tm(encoded, &time);
  return absl::FromTM(time, absl::UTCTimeZone());
}

}  // namespace

absl::StatusOr<std::vector<Certificate>> ParseCertificates(ByteView pem) {
  return ParseAll(pem, FromDer<X509_free>(d2i_X509, pem), &PEM_read_bio_X509, "certificate");
}

absl::StatusOr<std::vector<Certificate>> ReadCertificates(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kMaxConfigFileSize));
  absl::StatusOr<std::vector<Certificate>> all = ParseCertificates(file.Reveal());
  if (!all.ok()) return AboutFile(path, all.status());
  return all;
}

absl::StatusOr<std::vector<RevocationList>> ParseRevocationLists(ByteView pem) {
  return ParseAll(pem, FromDer<X509_CRL_free>(d2i_X509_CRL, pem), &PEM_read_bio_X509_CRL,
                  "revocation list");
}

absl::StatusOr<std::vector<RevocationList>> ReadRevocationLists(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(path));
  if (!exists) return std::vector<RevocationList>();
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kMaxConfigFileSize));
  auto all = ParseRevocationLists(file.Reveal());
  if (!all.ok()) return AboutFile(path, all.status());
  return all;
}

absl::StatusOr<std::vector<Certificate>> ReadCertificatesIfAny(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(path));
  return exists ? ReadCertificates(path) : std::vector<Certificate>();
}

const Certificate* CertificateOf(const KeyPair& key, absl::Span<const Certificate> certificates) {
  const auto* found = std::ranges::find_if(certificates, [&](const Certificate& each) {
    return X509_check_private_key(each.get(), key.get()) == 1;
  });
  ERR_clear_error();
  return found == certificates.end() ? nullptr : found;
}

bool IsSignedByOneOf(X509* certificate, absl::Span<const Certificate> authorities) {
  const bool is_signed = std::ranges::any_of(authorities, [&](const Certificate& each) {
    return X509_verify(certificate, X509_get0_pubkey(each.get())) == 1;
  });
  ERR_clear_error();
  return is_signed;
}

absl::Status CheckIsValidNow(const X509* certificate) {
  const int order = X509_cmp_timeframe(nullptr, X509_get0_notBefore(certificate),
                                       X509_get0_notAfter(certificate));
  if (order == 0) return absl::OkStatus();
  return absl::UnauthenticatedError("it has expired, or is not valid yet");
}

ByteView BytesOf(const ASN1_STRING* string) {
  return {ASN1_STRING_get0_data(string), static_cast<size_t>(ASN1_STRING_length(string))};
}

std::string PemOf(absl::Span<const Certificate> certificates) {
  std::string pem;
  for (const Certificate& each : certificates) {
    pem += ToPem("CERTIFICATE", ToDer(i2d_X509, each.get()));
  }
  return pem;
}

absl::Time StartOf(const X509* certificate) { return TimeOf(X509_get0_notBefore(certificate)); }

absl::Time ExpiryOf(const X509* certificate) { return TimeOf(X509_get0_notAfter(certificate)); }

std::string ExpiryText(const X509* certificate) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", ExpiryOf(certificate), absl::UTCTimeZone());
}

absl::StatusOr<TlsIdentity> TlsIdentity::Read(const std::filesystem::path& chain,
                                              const std::filesystem::path& key,
                                              ByteView passphrase) {
  KG_ASSIGN_OR_RETURN(std::vector<Certificate> certificates, ReadCertificates(chain));
  KG_ASSIGN_OR_RETURN(KeyPair pair, KeyPair::Read(key, KeyUse::kTls, passphrase));
  if (CertificateOf(pair, {certificates.data(), 1}) == nullptr) {
    return Refused(absl::StrCat(Shown(key), " is not the key of ", Shown(chain)));
  }
  if (const absl::Status valid = CheckIsValidNow(certificates.front().get()); !valid.ok()) {
    return AboutFile(chain, valid);
  }
  return TlsIdentity{std::move(certificates), std::move(pair)};
}

}  // namespace keygrove
