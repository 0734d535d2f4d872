#include "keys/private/seed_file.h"

#include "tests/support/signing.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

absl::StatusOr<std::string> SeedsIn(std::string_view content) {
  const ScratchFolder folder;
  Spit(folder / "seeds", content);
  const absl::StatusOr<SecretBytes> seeds = ReadSeedFile(folder / "seeds");
  if (!seeds.ok()) return seeds.status();
  return ToHex(seeds->Reveal());
}

TEST(SeedFile, IsReadAsEditorsSaveIt) {
  using std::string_view_literals::operator""sv;
  for (const std::string_view content : {"09af"sv, "09AF\r\n"sv, " 09\taF\n\n"sv,
                                         "\xef\xbb\xbf"
                                         "09af"sv,
                                         "\xff\xfe"
                                         "0\0"
                                         "9\0"
                                         "a\0"
                                         "f\0"
                                         "\n\0"sv,
                                         "\xfe\xff"
                                         "\0"
                                         "0\0"
                                         "9\0"
                                         "a\0"
                                         "f"sv}) {
    EXPECT_EQ(Must(SeedsIn(content)), "09af");
  }
}

TEST(SeedFile, TakesHexDigitsAndWhiteSpaceOnly) {
  for (int c = 0; c < 256; ++c) {
    const std::string text(2, static_cast<char>(c));
    EXPECT_EQ(SeedsIn(text).ok(), std::isxdigit(c) != 0 || std::isspace(c) != 0) << c;
  }
  EXPECT_THAT(SeedsIn("00g0"), IsError(kInvalidArgument, "character 3 is not a hex digit"));
  EXPECT_THAT(SeedsIn("000"), IsError(kInvalidArgument, "odd number"));
  EXPECT_THAT(SeedsIn(std::string(5000, '0')), IsError(kInvalidArgument, "too large"));
}

}  // namespace
}  // namespace keygrove
