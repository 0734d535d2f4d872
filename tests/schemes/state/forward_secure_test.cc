// What an MSS or GMSS key file holds at each point of the key's life.
#include "schemes/state/forward_secure.h"

#include "schemes/gmss/generator.h"
#include "tests/support/signing.h"

namespace keygrove {
namespace {

constexpr char kThreeLayers[] = "GMSS-SHA2_H4W2,H5W2,H4W2";
const Bytes kRandom = [] {
  Bytes random(96);
  std::ranges::generate(random, std::mt19937(1));
  return random;
}();

PrivateKey FirstKey() { return KeyFrom(SeededOrder(Set(kThreeLayers), kRandom)); }

// All from which the first `count` leaves of a layer, or one chain of each, could be computed.
std::vector<std::string> SecretsOfLeaves(const ParameterSet& params, size_t level, uint64_t count) {
  std::vector<std::string> secrets = {std::string(AsText(kRandom).substr(32 * level, 32))};
  const std::vector<LeafIndex> route(level);
  SecretBytes states =
      std::move(StateOf(params).NewTree(params, SecretBytes(kRandom), route).secret_seed);
  for (uint64_t leaf = 0; leaf < count; ++leaf) {
    states = StatesAt(states.Reveal(), {leaf});
    secrets.emplace_back(AsText(states.Reveal().last(32)));
    secrets.emplace_back(AsText(LeafSeeds(states.Reveal(), leaf, 1).Reveal()));
  }
  return secrets;
}

TEST(ForwardSecurity, AKeyFileHoldsTheNextLeafsStateAndNothingOfASpentOne) {
  PrivateKey key = FirstKey();
  for (const uint64_t index : {0, 1, 2, 15, 16, 17, 500, 511, 512, 513, 8191, 8192}) {
    if (index > key.next_index + 1) {
      ASSERT_OK(MoveForwardSecureKey(FastHasher(), key, index));
    } else if (index > key.next_index) {
      ASSERT_TRUE(SignsInTurn(key, 1));
    }
    const std::string file = FileOf(key);
    for (size_t level = 0; level < 3; ++level) {
      // An upper leaf in use has signed the tree below it.
      const uint64_t spent = (index >> key.params.HeightFrom(level + 1)) + (level < 2 ? 1 : 0);
      const std::vector<std::string> secrets = SecretsOfLeaves(key.params, level, spent + 1);
      for (size_t i = 0; i < secrets.size(); ++i) {
        const bool is_next_state = i == secrets.size() - 2 && !key.exhausted();
        ASSERT_EQ(file.find(secrets[i]) != std::string::npos, is_next_state)
            << "index " << index << ", level " << level << ", secret " << i;
      }
    }
  }
}

TEST(ForwardSecurity, AJumpLeadsToTheSignaturesThatStepsDo) {
  PrivateKey stepped = FirstKey();
  std::vector<Bytes> expected(kSanitized ? 120 : 1600);
  for (Bytes& signature : expected) signature = Must(Sign(FastHasher(), stepped, MessageIn({})));
  std::mt19937 random(2);
  for (const uint32_t longest : {3, 20, 70, 700, 1500}) {
    PrivateKey key = FirstKey();
    for (uint64_t index = 1 + random() % longest; index + 18 < expected.size();
         index += 1 + random() % longest) {
      ASSERT_OK(MoveForwardSecureKey(FastHasher(), key, index));
      for (uint32_t count = random() % 18; count > 0; --count) {
        key = Reloaded(key);
        ASSERT_EQ(Must(Sign(FastHasher(), key, MessageIn({}))), expected[index++]) << index;
      }
    }
  }
}

TEST(ForwardSecurity, AJumpThatWouldTakeTooLongIsRefusedButOneToTheEndIsNot) {
  PrivateKey key = NewKey("GMSS-SHA2_H8W2,H8W2,H8W2,H8W2");
  const std::string before = FileOf(key);
  EXPECT_THAT(MoveForwardSecureKey(FastHasher(), key, (1 << 30) + 1),
              IsError(absl::StatusCode::kInvalidArgument, "skips at most 1073741824"));
  EXPECT_EQ(FileOf(key), before);
  ASSERT_OK(MoveForwardSecureKey(FastHasher(), key, key.range.end));
  EXPECT_TRUE(Reloaded(key).exhausted());
}

TEST(ForwardSecurity, AFileWhoseStatesOrReservationDoNotFitItsIndexIsRefused) {
  PrivateKey old_key = FirstKey();
  StoredKey stored = {FirstKey(), 1, std::nullopt};
  EXPECT_THAT(DecodeKeyFile(EncodeKeyFile(stored).Reveal()),
              IsError(absl::StatusCode::kInvalidArgument, "an index is out of range"));
  ASSERT_TRUE(SignsInTurn(stored.key, 1));
  for (const ByteView seeds : {old_key.seeds.Reveal(), ByteView(kRandom), ByteView()}) {
    stored.key.seeds = SecretBytes(seeds);
    EXPECT_THAT(DecodeKeyFile(EncodeKeyFile(stored).Reveal()),
                IsError(absl::StatusCode::kInvalidArgument, "do not belong to its index"));
  }
}

TEST(ForwardSecurity, ADamagedStateGivesNoSignature) {
  PrivateKey key = FirstKey();
  // The bottom layer's list is the last, and its first state is the next leaf's.
  const size_t list_size = ForwardSecure().TreesInUse(key).back().secret_seed.size();
  key.seeds.RevealMutable()[key.seeds.size() - list_size + 4] ^= 1;
  EXPECT_TRUE(absl::IsInternal(Sign(FastHasher(), key, MessageIn({})).status()));
}

}  // namespace
}  // namespace keygrove
