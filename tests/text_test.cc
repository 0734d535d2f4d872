// Bytes become the same text in every release, since a passphrase's text is what locks a key.
#include "base/text.h"
#include "base/sha256.h"
#include "tests/support/testing.h"

namespace keygrove {
namespace {

using std::string_view_literals::operator""sv;

std::string Decoded(std::string_view file) {
  const absl::StatusOr<SecretBytes> text = ToUtf8(AsBytes(file));
  return text.ok() ? std::string(AsText(text->Reveal())) : "(refused)";
}

TEST(Text, Utf16IsReadWithOrWithoutItsMark) {
  for (const std::string_view text : {"a", "pass", "hřebík", "a密码\n", "é😀"}) {
    for (const bool big_endian : {false, true}) {
      EXPECT_EQ(Decoded(InUtf16(text, big_endian)), text);
      EXPECT_EQ(Decoded(InUtf16(text, big_endian).substr(2)), text);
    }
  }
}

TEST(Text, OtherBytesLoseOnlyTheirMark) {
  EXPECT_EQ(Decoded("\xef\xbb\xbfgrün"), "grün");
  EXPECT_EQ(Decoded("gr\xfcn"), "gr\xfcn");
  EXPECT_EQ(Decoded(""), "");
}

TEST(Text, HalfAUnitOrHalfAPairIsRefused) {
  for (const std::string_view file : {"a\0z"sv, "a\0\x3d\xd8"sv, "a\0\0\xdez\0"sv}) {
    EXPECT_EQ(ToUtf8(AsBytes(file)).status(), BrokenText());
  }
}

// All 299,593 files of up to six of these bytes, which make every mark, zero pattern and surrogate.
TEST(Text, EveryShortFileGivesWhatVersion1Gave) {
  constexpr std::string_view kBytes = "\0a\xff\xfe\xef\xbb\xbf\xd8"sv;
  std::string all;
  for (int size = 0; size <= 6; ++size) {
    for (int number = 0; number < 1 << (3 * size); ++number) {
      std::string file;
      for (int at = 0; at < size; ++at) file += kBytes[number >> (3 * at) & 7];
      all += Decoded(file) + "\n";
    }
  }
  EXPECT_EQ(Sha256Hex(AsBytes(all)),
            "1fe52de15eae2e3860eecdb7517b7ac0c6904c6bbe43c83dc12a83b16b72a060");
}

TEST(Text, DoesNotDependOnHowItArrivesOrIsTaken) {
  std::string text;
  while (text.size() < 10'000) text += "a😀é密";
  for (const std::string& file : {"\xef\xbb\xbf" + text, InUtf16(text, true).substr(2)}) {
    size_t at = 0;
    TextDecoder decoder([&](absl::Span<uint8_t> buffer) -> size_t {
      if (at == file.size()) return 0;
      buffer[0] = file[at++];
      return 1;
    });
    std::string decoded;
    for (SecretBytes piece = Must(decoder.Next(7)); piece.size() > 0;
         piece = Must(decoder.Next(7))) {
      decoded += AsText(piece.Reveal());
    }
    EXPECT_EQ(decoded, text);
  }
}

TEST(Text, AFailedReadIsNotTakenForTheEnd) {
  TextDecoder decoder([](absl::Span<uint8_t>) { return absl::UnavailableError("no disk"); });
  EXPECT_EQ(decoder.Next(100).status(), absl::UnavailableError("no disk"));
}

}  // namespace
}  // namespace keygrove
