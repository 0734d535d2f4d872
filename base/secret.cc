#include "base/secret.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "base/status_macros.h"

namespace keygrove {

void Wipe(void* memory, size_t size) {
  if (size > 0) OPENSSL_cleanse(memory, size);
}

void Wipe(std::string& text) {
  Wipe(text.data(), text.size());
  text.clear();
}

// SP 800-90A, section 8.7.2: additional input goes into the generator's state for good.
absl::Status StirRandomness() {
  Wiped<std::array<uint8_t, 32>> fresh;
  const ssize_t got = TEMP_FAILURE_RETRY(getrandom(fresh.value.data(), fresh.value.size(), 0));
  if (std::cmp_not_equal(got, fresh.value.size())) {
    return absl::InternalError("the kernel's random generator failed");
  }
  for (EVP_RAND_CTX* generator : {RAND_get0_private(nullptr), RAND_get0_public(nullptr)}) {
    uint8_t unused = 0;
    if (generator == nullptr ||
        EVP_RAND_generate(generator, &unused, 1, /*strength=*/0, /*prediction_resistance=*/0,
                          fresh.value.data(), fresh.value.size()) != 1) {
      return absl::InternalError("OpenSSL's random generator failed");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<SecretBytes> SecretBytes::Random(size_t size) {
  KG_RETURN_IF_ERROR(StirRandomness());
  SecretBytes secret(size);
  if (RAND_priv_bytes_ex(nullptr, secret.bytes_.data(), size, /*strength=*/256) != 1) {
    return absl::InternalError("OpenSSL's random generator failed");
  }
  return secret;
}

SecretBytes JoinSecret(std::initializer_list<ByteView> parts) {
  size_t size = 0;
  for (const ByteView part : parts) size += part.size();
  SecretBytes joined(size);
  uint8_t* end = joined.RevealMutable().data();
  for (const ByteView part : parts) end = std::ranges::copy(part, end).out;
  return joined;
}

}  // namespace keygrove
