#include "keys/public/root_certificate.h"

#include <openssl/x509v3.h>
#include "base/crypto/openssl.h"
#include "keys/public/public_key_file.h"
#include "tests/support/signing.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

TEST(RootCertificate, IsSignedByItsOwnKeyWithOneIndex) {
  for (const char* name : {kSmallHss, kSmallXmssMt}) {
    PrivateKey key = NewKey(name);
    const auto sign = [&](ByteView content) { return Sign(FastHasher(), key, MessageIn(content)); };
    EXPECT_THAT(MakeRootCertificate(key.public_key, "XYZ=1", 1, sign),
                IsError(kInvalidArgument, "XYZ"));
    // Some of these signatures end in zero bits, which DER must keep.
    for (uint64_t index = 0; index < 6; ++index) {
      const Bytes der =
          Must(MakeRootCertificate(key.public_key, "O=Example, Inc.,CN=Root", 30, sign));
      EXPECT_EQ(Must(DecodePublicKeyFile(der, "")).front(), key.public_key);
      const Certificate parsed = FromDer<X509_free>(d2i_X509, der);
      EXPECT_EQ(X509_NAME_entry_count(X509_get_subject_name(parsed.get())), 2);
      EXPECT_EQ(X509_check_ca(parsed.get()), 1);
      const ASN1_BIT_STRING* bits = nullptr;
      X509_get0_signature(&bits, nullptr, parsed.get());
      EXPECT_EQ(bits->flags & 7, 0);
      const std::string_view content =
          AsText(der).substr(4, i2d_re_X509_tbs(parsed.get(), nullptr));
      EXPECT_EQ(Must(PlainVerify(key.public_key, ByteView(bits->data, bits->length), content)),
                index);
    }
  }
}

}  // namespace
}  // namespace keygrove
