#include "client/provider/digest_rules.h"

#include <openssl/asn1.h>
#include <openssl/err.h>

#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/crypto/openssl.h"

namespace keygrove::provider {
namespace {

// That of SHA-224. MD5 and SHA-1, which have known collisions, are shorter.
constexpr size_t kShortestSoundDigest = 28;

// Far above any signer's attributes. It keeps a large message from being parsed.
constexpr size_t kLongestAttributes = size_t{1} << 20;

struct Digest {
  const char* name;
  size_t size;  // For SHAKE, as RFC 8702 has it.
};

void FreeElements(ASN1_SEQUENCE_ANY* elements) { sk_ASN1_TYPE_pop_free(elements, ASN1_TYPE_free); }

// If the message is CMS's signed attributes, the size of their digest of the content (RFC 5652,
// section 5.4). From 3.5 on, that is all that OpenSSL lets a provider know of the digest.
std::optional<size_t> SizeOfContentDigest(std::span<const uint8_t> message) {
  if (message.size() > kLongestAttributes) return std::nullopt;
  const auto elements = FromDer<FreeElements>(d2i_ASN1_SET_ANY, {message.data(), message.size()});
  std::optional<size_t> size;
  for (int i = 0; i < sk_ASN1_TYPE_num(elements.get()); ++i) {
    const Bytes der = ToDer(i2d_ASN1_TYPE, sk_ASN1_TYPE_value(elements.get(), i));
    const auto attribute = FromDer<X509_ATTRIBUTE_free>(d2i_X509_ATTRIBUTE, der);
    if (attribute == nullptr ||
        OBJ_obj2nid(X509_ATTRIBUTE_get0_object(attribute.get())) != NID_pkcs9_messageDigest) {
      continue;
    }
    const void* value = X509_ATTRIBUTE_get0_data(attribute.get(), 0, V_ASN1_OCTET_STRING, nullptr);
    if (value != nullptr) size = ASN1_STRING_length(static_cast<const ASN1_STRING*>(value));
  }
  ERR_clear_error();
  return size;
}

bool AreOneDigest(const std::string& named, const char* other) {
  const Owned<EVP_MD, EVP_MD_free> digest(EVP_MD_fetch(nullptr, other, nullptr));
  return digest != nullptr && EVP_MD_is_a(digest.get(), named.c_str()) == 1;
}

// For a set of LMS or XMSS.
Digest HashOfTrees(std::string_view params) {
  const bool is_wide = params.ends_with("_512");
  if (!absl::StrContains(params, "SHAKE"))
    return is_wide ? Digest{"sha512", 64} : Digest{"sha256", 32};
  if (absl::StrContains(params, "-SHAKE_") && !is_wide) return {"shake128", 32};
  return {"shake256", 64};
}

std::string FaultOutsideCms(const Key& key, const std::string& named) {
  const char* prehash = key.algorithm->prehash;
  const auto is_named = [&](const char* own) { return own != nullptr && AreOneDigest(named, own); };
  if (named.empty() || is_named(prehash) || is_named(key.default_digest)) return "";
  return absl::StrCat("this key ",
                      prehash == nullptr ? "signs the message itself"
                                         : absl::StrCat("hashes the message with ", prehash),
                      ", and would ignore the digest ", named, "; name none");
}

}  // namespace

const char* DefaultDigestOf(const Key& key) {
  const keygrove_public_key* public_key = key.public_key.get();
  const std::string_view params = keygrove_public_key_params(public_key);
  const bool is_shake = absl::StrContains(params, "SHAKE");
  if (!key.host->IsAtLeast(3, is_shake ? 5 : 1)) return nullptr;
  if (std::string_view(keygrove_public_key_scheme(public_key)) != "slh-dsa") {
    return HashOfTrees(params).name;
  }
  // CMS names an algorithm that is built in only for a key that says it has no digest.
  if (key.algorithm->is_in_openssl && key.host->IsAtLeast(3, 5)) return nullptr;
  // RFC 9814, section 4.
  if (keygrove_public_key_security_bits(public_key) == 128) return is_shake ? "shake128" : "sha256";
  return is_shake ? "shake256" : "sha512";
}

std::string DigestFaultInSigning(const Key& key, const std::string& named,
                                 std::span<const uint8_t> message) {
  const std::optional<size_t> size = SizeOfContentDigest(message);
  if (!size.has_value()) return FaultOutsideCms(key, named);
  const keygrove_public_key* public_key = key.public_key.get();
  const std::string_view params = keygrove_public_key_params(public_key);
  if (std::string_view(keygrove_public_key_scheme(public_key)) == "slh-dsa") {
    // RFC 9814, section 4: twice the size of the set's own hash values.
    const size_t least = 2 * keygrove_public_key_security_bits(public_key) / 8;
    if (*size >= least) return "";
    return absl::StrCat("CMS with ", params, " needs a digest of ", least,
                        " bytes or more, and this one has ", *size);
  }
  // RFC 9708, section 5.
  const Digest own = HashOfTrees(params);
  if (*size == own.size && (named.empty() || AreOneDigest(named, own.name))) return "";
  return absl::StrCat("CMS with ", params, " needs the digest ", own.name,
                      ", which the key's trees use");
}

std::string DigestFaultInVerifying(const Key& key, const std::string& named,
                                   std::span<const uint8_t> message) {
  const std::optional<size_t> size = SizeOfContentDigest(message);
  if (!size.has_value()) return FaultOutsideCms(key, named);
  if (*size >= kShortestSoundDigest) return "";
  return absl::StrCat("only a digest of ", *size, " bytes binds the content, which is too weak");
}

}  // namespace keygrove::provider
