#include "base/text.h"
#include "tests/support/testing.h"

namespace keygrove {
namespace {

using std::string_view_literals::operator""sv;

std::string Decoded(std::string_view file) {
  const absl::StatusOr<SecretBytes> text = ToUtf8(AsBytes(file));
  return text.ok() ? std::string(AsText(text->Reveal())) : "(refused)";
}

TEST(Text, Utf16NeedsItsMark) {
  for (const std::string_view text : {"a", "pass", "hřebík", "a密码\n", "é😀"}) {
    for (const bool big_endian : {false, true}) {
      EXPECT_EQ(Decoded(InUtf16(text, big_endian)), text);
      EXPECT_THAT(ToUtf8(AsBytes(InUtf16(text, big_endian).substr(2))).status(),
                  IsError(absl::StatusCode::kInvalidArgument, "without a byte-order mark"));
    }
  }
}

TEST(Text, OtherBytesLoseOnlyTheirMark) {
  EXPECT_EQ(Decoded("\xef\xbb\xbfgrün"), "grün");
  EXPECT_EQ(Decoded("gr\xfcn"), "gr\xfcn");
  EXPECT_EQ(Decoded(""), "");
}

TEST(Text, HalfAUnitOrHalfAPairIsRefused) {
  for (const std::string_view file :
       {"a\0z"sv, "a\0\x3d\xd8"sv, "a\0\0\xdez\0"sv, "\x3d\xd8z\0"sv}) {
    EXPECT_THAT(ToUtf8(AsBytes("\xff\xfe" + std::string(file))).status(),
                IsError(absl::StatusCode::kInvalidArgument, "starts as UTF-16"));
  }
}

TEST(Text, OnlyTheShortestFormOfACharacterIsUtf8) {
  for (const std::string_view text : {""sv, "a\0"sv, "é密😀"sv, "\xf4\x8f\xbf\xbf"sv}) {
    EXPECT_TRUE(IsUtf8(text)) << text;
  }
  for (const std::string_view text : {"\x80", "a\xc3", "\xc0\x80", "\xe0\x80\x80", "\xed\xa0\x80",
                                      "\xf0\x80\x80\x80", "\xf4\x90\x80\x80", "\xf0\x9f\x98"}) {
    EXPECT_FALSE(IsUtf8(text) || IsPrintable(text)) << text;
  }
}

TEST(Text, ControlsAndNoncharactersAreNotPrintable) {
  EXPECT_TRUE(IsPrintable("") && IsPrintable(" ~\u00a0密😀"));
  for (const std::string_view text : {"\x1f", "a\x7f", "\u009f", "\ufffe", "\uffff"}) {
    EXPECT_FALSE(IsPrintable(text)) << text;
  }
}

TEST(Text, DoesNotDependOnThePiecesInWhichItArrives) {
  std::string text;
  while (text.size() < 1000) text += "a😀é密";
  for (const std::string& file :
       {"\xef\xbb\xbf" + text, InUtf16(text, true), InUtf16(text, false)}) {
    for (const size_t step : {1, 2, 3, 7}) {
      TextDecoder decoder;
      std::string decoded;
      for (size_t at = 0; at < file.size(); at += step) {
        decoded += AsText(Must(decoder.Decode(AsBytes(file).subspan(at, step), false)).Reveal());
      }
      decoded += AsText(Must(decoder.Decode({}, true)).Reveal());
      EXPECT_EQ(decoded, text);
    }
  }
}

}  // namespace
}  // namespace keygrove
