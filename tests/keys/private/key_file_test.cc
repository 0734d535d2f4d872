// Key files, seed files and the folder that keys are stored in.
#include <sys/stat.h>

#include "client/remote/journal.h"
#include "keygrove/v1/key_file.pb.h"
#include "keys/private/key_file.h"
#include "keys/private/key_frame.h"
#include "tests/support/signing.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

std::string NewKeyFile(std::string_view params) { return FileOf(NewKey(params)); }

TEST(KeyFile, ReadsBackWhatWasWritten) {
  const std::string file = NewKeyFile(kSmallSet);
  const PrivateKey key = Must(DecodeKeyFile(AsBytes(file))).key;
  EXPECT_TRUE(MatchesSequentialRun(key));
  EXPECT_EQ(FileOf(key), file);
}

TEST(KeyFile, EveryCountAndIndexIsCheckedBehindARightChecksum) {
  using Body = v1::KeyFileBody;
  const std::string file = FileOf(KeyAt(kSmallHss, 37));
  const KeyFrame frame = Must(UnwrapKeyFrame(AsBytes(file)));
  const auto nodes = [](Body& body) { return body.mutable_levels(1)->mutable_current(); };
  const std::vector<std::function<void(Body&)>> edits = {
      [](Body& body) { body.set_end_index("\x04\x01"); },
      [](Body& body) { body.set_next_index("\x05\x01"); },
      [](Body& body) { body.set_next_index("\x01"); },
      [](Body& body) { body.set_first_index(std::string(1, 64)); },
      [](Body& body) { body.set_state_index(std::string(40, '\1')); },
      [](Body& body) { body.set_first_index(""), body.set_state_index(""); },
      [](Body& body) { body.mutable_levels()->RemoveLast(); },
      [](Body& body) { body.mutable_levels(0)->set_bds_k(UINT32_MAX); },
      [](Body& body) { body.mutable_levels(0)->mutable_link()->pop_back(); },
      [](Body& body) { body.mutable_public_key()->back() ^= 1; },
      [](Body& body) { (*body.mutable_public_key())[12] ^= 1; },
      [&](Body& body) { nodes(body)->set_numbers(0, 64); },
      [&](Body& body) { nodes(body)->set_numbers(0, 0); },
      [&](Body& body) { nodes(body)->mutable_values()->pop_back(); },
      [](Body& body) { body.mutable_levels(0)->clear_row(); },
      [](Body& body) { body.mutable_levels(1)->clear_row(); },
      [](Body& body) { body.mutable_levels(1)->mutable_row()->set_numbers(3, 34); },
      [](Body& body) { body.mutable_levels(1)->mutable_row()->mutable_values()->pop_back(); },
      [](Body& body) { body.mutable_levels(1)->mutable_following_row()->set_numbers(0, 33); },
  };
  EXPECT_OK(DecodeKeyFile(WrapKeyFrame(frame).Reveal()).status());
  EXPECT_THAT(DecodeKeyFile(WrapKeyFrame({frame.seeds, frame.body, 1}).Reveal()).status(),
              IsError(kInvalidArgument, "does not fit its version"));
  for (size_t i = 0; i < edits.size(); ++i) {
    Body body;
    ASSERT_TRUE(body.ParseFromString(AsText(frame.body)));
    edits[i](body);
    const SecretBytes edited =
        WrapKeyFrame({frame.seeds, AsBytes(body.SerializeAsString()), frame.version});
    EXPECT_THAT(DecodeKeyFile(edited.Reveal()).status(), IsError(kInvalidArgument, "damaged")) << i;
  }
}

TEST(KeyFile, EveryChangedByteAndEveryTruncationIsRefused) {
  const std::string file = NewKeyFile(kSmallSet);
  for (size_t i = 0; i < file.size(); ++i) {
    std::string changed = file;
    changed[i] ^= 0x10;
    EXPECT_TRUE(absl::IsInvalidArgument(DecodeKeyFile(AsBytes(changed)).status())) << i;
    EXPECT_THAT(DecodeKeyFile(AsBytes(file).first(i)),
                IsError(kInvalidArgument, i == 0 ? "empty" : "truncated"));
  }
  EXPECT_THAT(DecodeKeyFile(AsBytes(file + "\n")), IsError(kInvalidArgument, "too long"));
}

TEST(KeyFile, ANewerVersionIsNamedAsSuch) {
  std::string file = NewKeyFile(kSmallSet);
  file[11] = 99;
  EXPECT_THAT(DecodeKeyFile(AsBytes(file)), IsError(kInvalidArgument, "format version 99"));
}

TEST(KeyFile, Version1FixturesOpenWhole) {
  for (const std::string name : {"v1-lms", "v1-xmss"}) {
    const PrivateKey key = ReadKey("tests/fixtures/" + name + ".key").key;
    EXPECT_EQ(AsText(PublicKeyOf(key)), Slurp("tests/fixtures/" + name + ".pub"));
    EXPECT_TRUE(MatchesSequentialRun(key));
    EXPECT_EQ(FileOf(key), Slurp("tests/fixtures/" + name + ".key"));
  }
}

// The second of three sectors, in the middle of a lower tree.
TEST(KeyFile, TheVersion5FixtureSignsIntoItsFollowingTree) {
  PrivateKey key = ReadKey("tests/fixtures/v5-hss.key").key;
  EXPECT_EQ(AsText(PublicKeyOf(key)), Slurp("tests/fixtures/v5-hss.pub"));
  EXPECT_EQ(FileOf(key), Slurp("tests/fixtures/v5-hss.key"));
  EXPECT_TRUE(key.has_rows());
  EXPECT_FALSE(key.levels.back().following_row.empty());
  EXPECT_TRUE(SignsInTurn(key, 40));
}

TEST(KeyFile, AKeyThatSkippedPastItsReservationCountsAsSpentUpToThere) {
  const StoredKey stored = {KeyAt(kSmallHss, 37), 30, std::nullopt};
  EXPECT_EQ(Must(DecodeKeyFile(EncodeKeyFile(stored).Reveal())).spent, 37);
}

}  // namespace
}  // namespace keygrove
