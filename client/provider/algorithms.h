// The algorithms that the provider offers, under the names by which OpenSSL asks for them.
#pragma once

#include <array>

namespace keygrove::provider {

struct Identifier {
  const char* dotted = nullptr;
  const char* short_name = nullptr;
  const char* long_name = nullptr;
};

// Keys and signatures share an identifier, which has no parameters.
struct Algorithm {
  const char* kind;  // As keygrove_public_key_decode takes it.
  // For OpenSSL, joined by colons. It looks a key up by its identifiers' names, and CMS looks the
  // identifier up by the key's first name.
  const char* names;
  Identifier identifier;
  Identifier older_identifier = {};  // One that other tools still write.
  const char* prehash = nullptr;     // For HashSLH-DSA.
  bool is_in_openssl = false;        // OpenSSL has it under these names too, from 3.5 on.
};

// The signature operation that all our keys ask for, so that no other provider's is tried on them.
inline constexpr char kOwnSignatureName[] = "keygrove";

// Under the names that OpenSSL has from 3.5 on, so that it takes our key and its own reading of
// that key's certificate for the same type. Only a macro can join string literals.
#define KG_NIST_ALGORITHM(name, rfc_name, number, ...)                          \
  Algorithm {                                                                   \
    .kind = name, .names = name ":" rfc_name ":2.16.840.1.101.3.4.3." number,   \
    .identifier = {"2.16.840.1.101.3.4.3." number, rfc_name, name}, __VA_ARGS__ \
  }
#define KG_SLH_DSA(HASH, hash, size, number)                                       \
  KG_NIST_ALGORITHM("SLH-DSA-" HASH "-" size, "id-slh-dsa-" hash "-" size, number, \
                    .is_in_openssl = true)
#define KG_HASH_SLH_DSA(HASH, hash, size, DIGEST, digest, number) \
  KG_NIST_ALGORITHM("SLH-DSA-" HASH "-" size "-WITH-" DIGEST,     \
                    "id-hash-slh-dsa-" hash "-" size "-with-" digest, number, .prehash = (DIGEST))

// RFC 9802, section 4, where a single LMS tree is HSS with one level, and RFC 9909.
inline constexpr std::array kAlgorithms = {
    Algorithm{"hss",
              "id-alg-hss-lms-hashsig:HSS:1.2.840.113549.1.9.16.3.17",
              {"1.2.840.113549.1.9.16.3.17", "id-alg-hss-lms-hashsig", "id-alg-hss-lms-hashsig"}},
    Algorithm{"xmss",
              "id-alg-xmss-hashsig:XMSS:1.3.6.1.5.5.7.6.34:xmss-before-rfc9802",
              {"1.3.6.1.5.5.7.6.34", "id-alg-xmss-hashsig", "id-alg-xmss-hashsig"},
              {"0.4.0.127.0.15.1.1.13.0", "xmss-before-rfc9802", "xmss-before-rfc9802"}},
    Algorithm{"xmssmt",
              "id-alg-xmssmt-hashsig:XMSSMT:1.3.6.1.5.5.7.6.35:xmssmt-before-rfc9802",
              {"1.3.6.1.5.5.7.6.35", "id-alg-xmssmt-hashsig", "id-alg-xmssmt-hashsig"},
              {"0.4.0.127.0.15.1.1.14.0", "xmssmt-before-rfc9802", "xmssmt-before-rfc9802"}},
    KG_SLH_DSA("SHA2", "sha2", "128s", "20"),
    KG_SLH_DSA("SHA2", "sha2", "128f", "21"),
    KG_SLH_DSA("SHA2", "sha2", "192s", "22"),
    KG_SLH_DSA("SHA2", "sha2", "192f", "23"),
    KG_SLH_DSA("SHA2", "sha2", "256s", "24"),
    KG_SLH_DSA("SHA2", "sha2", "256f", "25"),
    KG_SLH_DSA("SHAKE", "shake", "128s", "26"),
    KG_SLH_DSA("SHAKE", "shake", "128f", "27"),
    KG_SLH_DSA("SHAKE", "shake", "192s", "28"),
    KG_SLH_DSA("SHAKE", "shake", "192f", "29"),
    KG_SLH_DSA("SHAKE", "shake", "256s", "30"),
    KG_SLH_DSA("SHAKE", "shake", "256f", "31"),
    KG_HASH_SLH_DSA("SHA2", "sha2", "128s", "SHA256", "sha256", "35"),
    KG_HASH_SLH_DSA("SHA2", "sha2", "128f", "SHA256", "sha256", "36"),
    KG_HASH_SLH_DSA("SHA2", "sha2", "192s", "SHA512", "sha512", "37"),
    KG_HASH_SLH_DSA("SHA2", "sha2", "192f", "SHA512", "sha512", "38"),
    KG_HASH_SLH_DSA("SHA2", "sha2", "256s", "SHA512", "sha512", "39"),
    KG_HASH_SLH_DSA("SHA2", "sha2", "256f", "SHA512", "sha512", "40"),
    KG_HASH_SLH_DSA("SHAKE", "shake", "128s", "SHAKE128", "shake128", "41"),
    KG_HASH_SLH_DSA("SHAKE", "shake", "128f", "SHAKE128", "shake128", "42"),
    KG_HASH_SLH_DSA("SHAKE", "shake", "192s", "SHAKE256", "shake256", "43"),
    KG_HASH_SLH_DSA("SHAKE", "shake", "192f", "SHAKE256", "shake256", "44"),
    KG_HASH_SLH_DSA("SHAKE", "shake", "256s", "SHAKE256", "shake256", "45"),
    KG_HASH_SLH_DSA("SHAKE", "shake", "256f", "SHAKE256", "shake256", "46"),
};
#undef KG_HASH_SLH_DSA
#undef KG_SLH_DSA
#undef KG_NIST_ALGORITHM

}  // namespace keygrove::provider
