#include "base/crypto/openssl.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"

namespace keygrove {

absl::Status OpenSslError(std::string_view action) {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return absl::InternalError(absl::StrCat("OpenSSL cannot ", action, ": ",
                                          reason == nullptr ? "no reason given" : reason));
}

absl::Status Refused(std::string_view message) {
  ERR_clear_error();
  return absl::InvalidArgumentError(message);
}

Bio ReaderOf(ByteView bytes) {
  Bio reader(BIO_new_mem_buf(bytes.empty() ? "" : AsText(bytes).data(), bytes.size()));
  CHECK(reader != nullptr);
  return reader;
}

Bio SecretWriter() {
  Bio writer(BIO_new(BIO_s_secmem()));
  CHECK(writer != nullptr);
  return writer;
}

ByteView ContentOf(const Bio& writer) {
  char* data = nullptr;
  const auto size = BIO_get_mem_data(writer.get(), &data);
  return AsBytes(std::string_view(data, size));
}

std::string ToPem(const std::string& label, ByteView der) {
  const Bio writer = SecretWriter();
  CHECK_GT(PEM_write_bio(writer.get(), label.c_str(), "", der.data(), der.size()), 0);
  return std::string(AsText(ContentOf(writer)));
}

SecretBytes OctetString(ByteView content) {
  const Owned<ASN1_OCTET_STRING, ASN1_STRING_clear_free> string(ASN1_OCTET_STRING_new());
  CHECK(string != nullptr &&
        ASN1_OCTET_STRING_set(string.get(), content.data(), content.size()) == 1);
  return ToSecretDer(i2d_ASN1_OCTET_STRING, string.get());
}

}  // namespace keygrove
