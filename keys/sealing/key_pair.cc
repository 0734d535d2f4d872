#include "keys/sealing/key_pair.h"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/crypto/pem_text.h"
#include "base/crypto/sha256.h"
#include "base/files/passphrase_file.h"
#include "base/files/staged_file.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

constexpr size_t kMaxFileSize = 64 << 10;

using DigestContext = Owned<EVP_MD_CTX, EVP_MD_CTX_free>;

absl::Status CheckUse(const EVP_PKEY* key, KeyUse use) {
  const char* name = EVP_PKEY_get0_type_name(key);
  const std::string_view type = name == nullptr ? "unknown" : name;
  if (use == KeyUse::kRecipient && type != "ML-KEM-768" && type != "ML-KEM-1024") {
    return Refused(absl::StrCat("a recipient's key is ML-KEM-768 or ML-KEM-1024, but this is ",
                                type, "; `keygrove recipient` makes one"));
  }
  if (use == KeyUse::kIssuer && !type.starts_with("ML-DSA-")) {
    return Refused(absl::StrCat("an issuer's key is ML-DSA, but this is ", type,
                                "; `keygrove issuer` makes one"));
  }
  return absl::OkStatus();
}

// What lies between PEM's two marker lines, even if a spreadsheet has joined the lines.
std::string DecodeArmour(std::string_view text) {
  constexpr std::string_view kBegin = "-----BEGIN PUBLIC KEY-----";
  if (const size_t at = text.find(kBegin); at != std::string_view::npos) {
    text.remove_prefix(at + kBegin.size());
    text = text.substr(0, text.find("-----"));
  }
  std::string letters(text);
  std::erase_if(letters, absl::ascii_isspace);
  std::string der;
  if (!absl::HexStringToBytes(letters, &der) && !absl::Base64Unescape(letters, &der)) der.clear();
  return der;
}

std::array<OSSL_PARAM, 2> ContextParams(std::string_view context) {
  return {OSSL_PARAM_construct_octet_string(OSSL_SIGNATURE_PARAM_CONTEXT_STRING,
                                            const_cast<char*>(context.data()), context.size()),
          OSSL_PARAM_construct_end()};
}

// Also keeps OpenSSL from asking on the terminal.
struct PassphraseSource {
  static int Give(char* buffer, int size, int /*writing*/, void* source) {
    auto& self = *static_cast<PassphraseSource*>(source);
    self.was_asked = true;
    if (self.passphrase.empty() || std::cmp_greater(self.passphrase.size(), size)) return -1;
    std::ranges::copy(self.passphrase, buffer);
    return static_cast<int>(self.passphrase.size());
  }

  ByteView passphrase;
  bool was_asked = false;
};

absl::StatusOr<EvpKey> DecodePrivateKey(ByteView bytes, PassphraseSource& source) {
  if (EvpKey key = FromDer<EVP_PKEY_free>(d2i_AutoPrivateKey, bytes)) return key;
  if (FromDer<X509_SIG_free>(d2i_X509_SIG, bytes) != nullptr) {
    return EvpKey(
        d2i_PKCS8PrivateKey_bio(ReaderOf(bytes).get(), nullptr, &PassphraseSource::Give, &source));
  }
  KG_ASSIGN_OR_RETURN(const SecretBytes text, PemText(bytes));
  return EvpKey(PEM_read_bio_PrivateKey(ReaderOf(text.Reveal()).get(), nullptr,
                                        &PassphraseSource::Give, &source));
}

// PBES2 with scrypt (RFC 7914). OpenSSL refuses to read a key that needs over 32 MiB, so the cost
// is made up in passes.
absl::Status WriteEncrypted(BIO* pem, EVP_PKEY* key, ByteView passphrase) {
  if (passphrase.size() > PEM_BUFSIZE) {
    return absl::InvalidArgumentError(
        absl::StrCat("this kind of key takes a passphrase of up to ", PEM_BUFSIZE, " bytes"));
  }
  const Owned<PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free> info(EVP_PKEY2PKCS8(key));
  Owned<X509_ALGOR, X509_ALGOR_free> scheme(PKCS5_pbe2_set_scrypt(
      EVP_aes_256_cbc(), nullptr, /*saltlen=*/16, nullptr, /*N=*/1 << 14, /*r=*/8, /*p=*/8));
  if (info == nullptr || scheme == nullptr) return OpenSslError("encode a private key");
  const std::string_view text = AsText(passphrase);
  const Owned<X509_SIG, X509_SIG_free> encrypted(
      PKCS8_set0_pbe(text.data(), text.size(), info.get(), scheme.get()));
  if (encrypted == nullptr) return OpenSslError("encrypt a private key");
  std::ignore = scheme.release();  // `encrypted` owns it now.
  if (PEM_write_bio_PKCS8(pem, encrypted.get()) != 1) return OpenSslError("encode a private key");
  return absl::OkStatus();
}

template <class Key, class... More>
absl::StatusOr<Key> ReadKey(const std::filesystem::path& path, KeyUse use, More... more) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kMaxFileSize));
  absl::StatusOr<Key> key = Key::Parse(file.Reveal(), use, more...);
  return key.ok() ? key : AboutFile(path, key.status());
}

}  // namespace

absl::StatusOr<PublicHalf> PublicHalf::Adopt(EvpKey key, KeyUse use) {
  ERR_clear_error();
  KG_RETURN_IF_ERROR(CheckUse(key.get(), use));
  PublicHalf half;
  half.der_ = ToDer(i2d_PUBKEY, key.get());
  if (half.der_.empty()) return OpenSslError("encode a public key");
  half.fingerprint_ = Sha256Hex(half.der_);
  half.key_ = std::move(key);
  return half;
}

absl::StatusOr<PublicHalf> PublicHalf::Parse(ByteView bytes, KeyUse use) {
  EvpKey key = FromDer<EVP_PKEY_free>(d2i_PUBKEY, bytes);
  if (key == nullptr) {
    KG_ASSIGN_OR_RETURN(const SecretBytes text, PemText(bytes));
    if (HasPrivateKeyBlock(text.Reveal())) {
      return Refused("this is a private key, where its public half is needed");
    }
    key = FromDer<EVP_PKEY_free>(d2i_PUBKEY, AsBytes(DecodeArmour(AsText(text.Reveal()))));
  }
  if (key == nullptr) return Refused("this is not an ML-KEM or ML-DSA public key in PEM or DER");
  return Adopt(std::move(key), use);
}

absl::StatusOr<PublicHalf> PublicHalf::Read(const std::filesystem::path& path, KeyUse use) {
  return ReadKey<PublicHalf>(path, use);
}

bool PublicHalf::Verifies(std::string_view context, ByteView message, ByteView signature) const {
  const DigestContext digest(EVP_MD_CTX_new());
  const bool valid = digest != nullptr &&
                     EVP_DigestVerifyInit_ex(digest.get(), nullptr, nullptr, nullptr, nullptr,
                                             get(), ContextParams(context).data()) == 1 &&
                     EVP_DigestVerify(digest.get(), signature.data(), signature.size(),
                                      message.data(), message.size()) == 1;
  ERR_clear_error();
  return valid;
}

absl::StatusOr<KeyPair> KeyPair::Generate(KeyUse use) {
  KG_RETURN_IF_ERROR(StirRandomness());
  EvpKey key(use == KeyUse::kTls
                 ? EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")
                 : EVP_PKEY_Q_keygen(nullptr, nullptr,
                                     use == KeyUse::kRecipient ? "ML-KEM-768" : "ML-DSA-65"));
  if (key == nullptr) return OpenSslError("generate a key pair");
  KG_ASSIGN_OR_RETURN(PublicHalf half, PublicHalf::Adopt(std::move(key), use));
  return KeyPair(std::move(half));
}

absl::StatusOr<KeyPair> KeyPair::Parse(ByteView bytes, KeyUse use, ByteView passphrase) {
  PassphraseSource source = {passphrase};
  KG_ASSIGN_OR_RETURN(EvpKey key, DecodePrivateKey(bytes, source));
  ERR_clear_error();
  if (key == nullptr && !source.was_asked)
    return Refused("this is not a private key in PEM or DER");
  KG_RETURN_IF_ERROR(CheckPassphraseFits(source.was_asked, !passphrase.empty()));
  if (key == nullptr) {
    return Refused(absl::StrCat("the passphrase is wrong", HintForWrongPassphrase(passphrase)));
  }
  KG_ASSIGN_OR_RETURN(PublicHalf half, PublicHalf::Adopt(std::move(key), use));
  return KeyPair(std::move(half));
}

absl::StatusOr<KeyPair> KeyPair::Read(const std::filesystem::path& path, KeyUse use,
                                      ByteView passphrase) {
  return ReadKey<KeyPair>(path, use, passphrase);
}

absl::StatusOr<Bytes> KeyPair::Sign(std::string_view context, ByteView message) const {
  const DigestContext digest(EVP_MD_CTX_new());
  Bytes signature(EVP_PKEY_get_size(get()));
  size_t size = signature.size();
  if (digest == nullptr ||
      EVP_DigestSignInit_ex(digest.get(), nullptr, nullptr, nullptr, nullptr, get(),
                            ContextParams(context).data()) != 1 ||
      EVP_DigestSign(digest.get(), signature.data(), &size, message.data(), message.size()) != 1) {
    return OpenSslError("sign");
  }
  signature.resize(size);
  return signature;
}

absl::StatusOr<SecretBytes> KeyPair::EncodePrivate(ByteView passphrase) const {
  const Bio pem = SecretWriter();
  if (!passphrase.empty()) {
    KG_RETURN_IF_ERROR(WriteEncrypted(pem.get(), get(), passphrase));
  } else if (PEM_write_bio_PrivateKey(pem.get(), get(), nullptr, nullptr, 0, nullptr, nullptr) !=
             1) {
    return OpenSslError("encode a private key");
  }
  return SecretBytes(ContentOf(pem));
}

absl::Status KeyPair::WritePrivate(const std::filesystem::path& path, ByteView passphrase) const {
  KG_ASSIGN_OR_RETURN(const SecretBytes pem, EncodePrivate(passphrase));
  return WriteNewFile(path, pem.Reveal(), 0600);
}

absl::Status KeyPair::WritePublic(const std::filesystem::path& path) const {
  return WriteNewFile(path, AsBytes(ToPem("PUBLIC KEY", half_.der())), 0644);
}

absl::StatusOr<SecretBytes> RelockKeyPairFile(ByteView file, ByteView present, ByteView next) {
  KG_ASSIGN_OR_RETURN(const KeyPair pair, KeyPair::Parse(file, KeyUse::kTls, present));
  if (const auto text = PemText(file); text.ok() && CountPemBlocks(text->Reveal()) > 1) {
    return absl::InvalidArgumentError(
        "it has several PEM blocks, and the others would be lost; give the key a file of its own");
  }
  KG_ASSIGN_OR_RETURN(SecretBytes changed, pair.EncodePrivate(next));
  // It is about to replace the only copy.
  KG_RETURN_IF_ERROR(KeyPair::Parse(changed.Reveal(), KeyUse::kTls, next).status());
  return changed;
}

}  // namespace keygrove
