#include "base/files/passphrase_file.h"

#include "base/crypto/sha256.h"
#include "tests/support/testing.h"

namespace keygrove {
namespace {

std::string AsPassphrase(std::string_view file) {
  const absl::StatusOr<SecretBytes> text = PassphraseText(AsBytes(file));
  return text.ok() ? std::string(AsText(text->Reveal())) : "(refused)";
}

TEST(PassphraseFile, Utf16IsReadWithOrWithoutItsMark) {
  for (const std::string_view text : {"a", "pass", "hřebík", "a密码\n", "é😀"}) {
    for (const bool big_endian : {false, true}) {
      EXPECT_EQ(AsPassphrase(InUtf16(text, big_endian)), text);
      EXPECT_EQ(AsPassphrase(InUtf16(text, big_endian).substr(2)), text);
    }
  }
}

// All 299,593 files of up to six of these bytes, which make every mark, zero pattern and surrogate.
TEST(PassphraseFile, EveryShortFileGivesWhatVersion1Gave) {
  constexpr std::string_view kBytes{"\0a\xff\xfe\xef\xbb\xbf\xd8", 8};
  std::string all;
  for (int size = 0; size <= 6; ++size) {
    for (int number = 0; number < 1 << (3 * size); ++number) {
      std::string file;
      for (int at = 0; at < size; ++at) file += kBytes[number >> (3 * at) & 7];
      all += AsPassphrase(file) + "\n";
    }
  }
  EXPECT_EQ(Sha256Hex(AsBytes(all)),
            "1fe52de15eae2e3860eecdb7517b7ac0c6904c6bbe43c83dc12a83b16b72a060");
}

}  // namespace
}  // namespace keygrove
