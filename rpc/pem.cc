#include "rpc/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "absl/strings/str_cat.h"
#include "base/file_io.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

template <class Owner, class Read>
absl::StatusOr<std::vector<Owner>> ParseAll(ByteView pem, Read read, std::string_view what) {
  const Bio reader = ReaderOf(pem);
  std::vector<Owner> all;
  ERR_clear_error();
  while (Owner next{read(reader.get(), nullptr, nullptr, nullptr)}) all.push_back(std::move(next));
  if (all.empty() || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return Refused(absl::StrCat("it holds no ", what, " in PEM form, or a damaged one"));
  }
  ERR_clear_error();
  return all;
}

}  // namespace

absl::StatusOr<std::vector<Certificate>> ParseCertificates(ByteView pem) {
  return ParseAll<Certificate>(pem, &PEM_read_bio_X509, "certificate");
}

absl::StatusOr<std::vector<Certificate>> ReadCertificates(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kMaxConfigFileSize));
  absl::StatusOr<std::vector<Certificate>> all = ParseCertificates(file.Reveal());
  if (!all.ok()) return AboutFile(path, all.status());
  return all;
}

absl::StatusOr<std::vector<RevocationList>> ParseRevocationLists(ByteView pem) {
  return ParseAll<RevocationList>(pem, &PEM_read_bio_X509_CRL, "revocation list");
}

absl::StatusOr<std::vector<RevocationList>> ReadRevocationLists(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(path));
  if (!exists) return std::vector<RevocationList>();
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kMaxConfigFileSize));
  auto all = ParseRevocationLists(file.Reveal());
  if (!all.ok()) return AboutFile(path, all.status());
  return all;
}

std::string PemOf(absl::Span<const Certificate> certificates) {
  std::string pem;
  for (const Certificate& each : certificates) {
    pem += ToPem("CERTIFICATE", ToDer(i2d_X509, each.get()));
  }
  return pem;
}

absl::StatusOr<SecretBytes> PrivatePemOf(const KeyPair& key) {
  const Bio pem = SecretWriter();
  if (PEM_write_bio_PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1) {
    return OpenSslError("encode a private key");
  }
  return SecretBytes(ContentOf(pem));
}

absl::Time ExpiryOf(const X509* certificate) {
  tm time = {};
  ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &time);
  return absl::FromTM(time, absl::UTCTimeZone());
}

absl::StatusOr<TlsIdentity> TlsIdentity::Read(const std::filesystem::path& chain,
                                              const std::filesystem::path& key) {
  KG_ASSIGN_OR_RETURN(std::vector<Certificate> certificates, ReadCertificates(chain));
  KG_ASSIGN_OR_RETURN(KeyPair pair, KeyPair::Read(key, KeyUse::kTls));
  const X509* own = certificates.front().get();
  if (X509_check_private_key(own, pair.get()) != 1) {
    return Refused(absl::StrCat(Shown(key), " is not the key of ", Shown(chain)));
  }
  if (X509_cmp_timeframe(nullptr, X509_get0_notBefore(own), X509_get0_notAfter(own)) != 0) {
    return AboutFile(chain, absl::UnauthenticatedError("it has expired, or is not valid yet"));
  }
  return TlsIdentity{std::move(certificates), std::move(pair)};
}

}  // namespace keygrove
