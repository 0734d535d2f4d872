// wolfSSL's build options: its hash-based schemes with all their hashes, on its x86-64 assembly.
#pragma once

#define WOLFCRYPT_ONLY
#define SINGLE_THREADED
#define WOLFSSL_X86_64_BUILD
#define USE_INTEL_SPEEDUP
#define WOLFSSL_HAVE_LMS
#define WOLFSSL_LMS_SHA256_192
#define WOLFSSL_LMS_SHAKE256
#define WOLFSSL_HAVE_XMSS
#define WOLFSSL_SHA512
#define WOLFSSL_SHA3
#define WOLFSSL_SHAKE128
#define WOLFSSL_SHAKE256
#define WOLFSSL_ASN_TEMPLATE
#define WOLFSSL_SMALL_CERT_VERIFY
#define WOLFSSL_SP_MATH_ALL
#define WC_NO_HARDEN
#define NO_AES
#define NO_DES3
#define NO_DH
#define NO_DSA
#define NO_MD4
#define NO_MD5
#define NO_PWDBASED
#define NO_RC4
#define NO_RSA
