// One flipped bit in each kind of node, while a key is made, signs or moves on.
#include "schemes/state/rebuild.h"

#include <filesystem>
#include <functional>
#include <map>

#include "client/signing/signer.h"
#include "signing/engine_tools.h"
#include "tests/support/signing.h"
#include "tests/support/spy_backend.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

constexpr char kFlatSet[] = "LMS_SHA256_M24_H10/LMOTS_SHA256_N24_W1";
constexpr char kTwoLevels[] =
    "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W1,LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W1";

void Flip(Node& node) { node.bytes[1] ^= 4; }

// A CPU with one fault to come, in the engine's kernels or in the signer's.
class FaultyMachine final : public SigningTools {
 public:
  struct Strike {
    NodeId node;
    bool spreads = true;  // To the nodes above it.
    int spared = 0;       // So many computations of such a node come out right first.
    int times = 1;
  };

  const Hasher& hasher() const override { return hasher_; }
  LoopRunner OnThreads(int most) const override { return tools_.OnThreads(most); }
  SubtreeComputer ForSubtrees() const override { return tools_.ForSubtrees(); }
  absl::StatusOr<std::vector<Bytes>> SignDigests(const PrivateKey& key,
                                                 std::vector<MessageDigest> digests,
                                                 const SigningOptions& options) const override {
    return tools_.SignDigests(key, std::move(digests), options);
  }

  absl::StatusOr<Keys> Generate(Order order) { return GenerateAll(engine_, std::move(order)); }

  void StrikeEngine(const Strike& strike) { strike_ = strike; }
  // The signer's leaves and one-time signatures, counted together from now on.
  void StrikeSigner(int64_t spared) { hasher_.spared = spared; }
  bool has_struck() const { return strike_.times == 0 && hasher_.spared < 0; }
  uint64_t TakeEngineLeaves() { return std::exchange(engine_leaves_, 0); }

 private:
  struct FaultyHasher final : Hasher {
    std::vector<Node> Leaves(const TreeSpec& tree,
                             absl::Span<const LeafIndex> leaves) const override {
      std::vector<Node> nodes = FastHasher().Leaves(tree, leaves);
      for (Node& node : nodes) Pass(node);
      return nodes;
    }
    std::vector<Node> SignDigest(const TreeSpec& tree, LeafIndex leaf,
                                 const Node& digest) const override {
      std::vector<Node> values = FastHasher().SignDigest(tree, leaf, digest);
      Pass(values.back());
      return values;
    }
    Node ImpliedLeaf(const TreeSpec& tree, LeafIndex leaf, const Node& digest,
                     absl::Span<const Node> values) const override {
      return FastHasher().ImpliedLeaf(tree, leaf, digest, values);
    }
    void Pass(Node& node) const {
      if (spared-- == 0) Flip(node);
    }

    mutable int64_t spared = -1;
  };

  void Spoil(const SubtreeJob& job, SubtreeResult& result) {
    engine_leaves_ += LeavesUnder(job.root);
    // Where the scheduler joins the node from smaller jobs, the first of those stands for it.
    const bool is_part = FirstLeafUnder(job.root) == FirstLeafUnder(strike_.node);
    if (strike_.times == 0 || !(is_part || IsWithin(strike_.node, job.root))) return;
    if (strike_.spared-- > 0) return;
    --strike_.times;
    NodeMap all;
    PlainSubtree(*job.spec, job.root, &all);
    NodeId id = IsWithin(strike_.node, job.root) ? strike_.node : job.root;
    for (Flip(all.at(id)); strike_.spreads && id != job.root; id = ParentOf(id)) {
      all[ParentOf(id)] = TreeRulesFor(job.spec->params)
                              .Parent(*job.spec, ParentOf(id), all.at({id.level, id.index & ~1U}),
                                      all.at({id.level, id.index | 1}));
    }
    result.root = all.at(job.root);
    for (size_t i = 0; i < job.wanted.size(); ++i) result.wanted[i] = all.at(job.wanted[i]);
  }

  Strike strike_ = {.node = {}, .times = 0};
  uint64_t engine_leaves_ = 0;
  FaultyHasher hasher_;
  Engine engine_{SpiedOn(1, [this](absl::Span<const SubtreeJob> jobs, auto& results) {
    for (size_t i = 0; i < jobs.size(); ++i) Spoil(jobs[i], results[i]);
  })};
  const EngineTools tools_{{.engine = &engine_}};
};

class OneFault : public testing::Test {
 protected:
  // Starts a new life, in which no one-time key has signed.
  absl::Status Make(std::string_view params, uint32_t sectors = 1, uint32_t sector = 0) {
    const ParameterSet set = Set(params);
    Order order = SeededOrder(set, RandomSeeds(set.top(), random_).Reveal());
    order.sectors = sectors;
    KG_ASSIGN_OR_RETURN(const Keys keys, machine_.Generate(std::move(order)));
    key_ = Reloaded(keys[0]->sectors[sector]);
    links_.clear();
    machine_.TakeEngineLeaves();
    return absl::OkStatus();
  }

  // The sample finds a wrong leaf now and then, and that key is never released.
  void MakeWith(const FaultyMachine::Strike& strike, std::string_view params, uint32_t sectors = 1,
                uint32_t sector = 0) {
    for (int attempt = 0; attempt < 50; ++attempt) {
      machine_.StrikeEngine(strike);
      if (Make(params, sectors, sector).ok()) break;
    }
    ASSERT_TRUE(machine_.has_struck());
  }

  // Does as a signer: after an Internal error it reads the key again, and tries once more.
  absl::Status Try(PrivateKey& key, const std::function<absl::Status()>& work) {
    const std::string file = FileOf(key);
    if (absl::Status status = work(); !absl::IsInternal(status)) return status;
    ++retries_;
    key = Must(DecodeKeyFile(AsBytes(file))).key;
    return work();
  }

  absl::Status Advance(PrivateKey& key, const SignatureIndex& index) {
    return Try(key, [&] { return StateOf(key.params).MoveForward(machine_, key, index); });
  }

  // Checks the signature, and holds each upper one-time key to the first value that it signed.
  absl::Status SignOnce(PrivateKey& key) {
    const SignatureIndex before = key.next_index;
    Bytes signature;
    KG_RETURN_IF_ERROR(Try(key, [&]() -> absl::Status {
      bool is_read = false;
      const MessageSource stream = [&](const auto& take) {
        if (!std::exchange(is_read, true)) take(AsBytes("m"));
        return absl::OkStatus();
      };
      KG_ASSIGN_OR_RETURN(std::vector<Bytes> all,
                          StateOf(key.params).Sign(machine_, key, {&stream, 1}, {}));
      signature = std::move(all.at(0));
      return absl::OkStatus();
    }));
    const SignatureIndex index =
        Must(Verify(FastHasher(), key.public_key, signature, MessageIn(AsBytes("m"))));
    EXPECT_TRUE(index >= before && index + 1 == key.next_index);
    const Signature parts =
        Must(WireFor(key.params.top()).ParseSignature(key.public_key, signature));
    for (size_t level = 0; level + 1 < parts.size(); ++level) {
      const std::pair leaf(level, index >> key.params.HeightFrom(level + 1));
      EXPECT_TRUE(links_.try_emplace(leaf, parts[level].values).first->second ==
                  parts[level].values)
          << "a one-time key on level " << level << " signs a second value at "
          << index.ToDecimal();
    }
    return absl::OkStatus();
  }

  // Returns how many indexes it has skipped.
  uint64_t SignUpTo(PrivateKey& key, uint64_t end) {
    const uint64_t first = key.next_index.Low64();
    uint64_t signatures = 0;
    for (; key.next_index < end; ++signatures) {
      const absl::Status status = SignOnce(key);
      if (status.ok()) continue;
      EXPECT_TRUE(absl::IsOutOfRange(status) && key.exhausted()) << status;
      break;
    }
    key = Reloaded(key);
    return std::max(key.next_index.Low64(), end) - first - signatures;
  }
  uint64_t SignToTheEnd() { return SignUpTo(key_, key_.range.end.Low64()); }

  // A seeded sample of `count` cases, unless the run is a full one.
  bool Takes(size_t count, size_t wanted) {
    return FullRun() || random_() % count < (kSanitized ? 1 : wanted);
  }

  std::mt19937 random_{23};
  FaultyMachine machine_;
  PrivateKey key_;
  std::map<std::pair<size_t, SignatureIndex>, std::vector<Node>> links_;
  int retries_ = 0;
};

TEST_F(OneFault, WithNoneAKeySignsWithEveryIndexAndNeedsNoEngine) {
  for (const char* params : {kFlatSet, kTwoLevels}) {
    ASSERT_OK(Make(params));
    EXPECT_EQ(SignToTheEnd(), 0);
    EXPECT_EQ(machine_.TakeEngineLeaves(), 0);
  }
  EXPECT_EQ(retries_, 0);
}

TEST_F(OneFault, InALeafOrNodeOfANewKeyCostsJustItsSubtree) {
  std::vector<NodeId> nodes = {{0, 300}, {0, 1023}, {2, 5}, {4, 33}};
  for (uint32_t i = 0; i < 100 && FullRun(); ++i) nodes.push_back({i % 5, (16 + 10 * i) >> i % 5});
  for (const NodeId node : nodes) {
    MakeWith({node}, kFlatSet);
    EXPECT_THAT(SignToTheEnd(), testing::AllOf(testing::Ge(1), testing::Le(16)));
    if (kSanitized) break;
  }
  EXPECT_EQ(retries_, 0);
}

TEST_F(OneFault, InAStoredKeyIsSkippedForGoodWithinAndBeyondAReservation) {
  const ScratchFolder scratch;
  for (const uint64_t reserved : {0, 5, 100}) {
    MakeWith({{0, 32}}, kFlatSet);
    const std::string path = scratch / std::to_string(reserved);
    Spit(path, FileOf(key_));
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    const std::unique_ptr<Signer> signer = Must(Signer::Open(path, {}));
    ASSERT_OK(signer->Advance(30));
    ASSERT_OK(signer->Reserve(reserved));
    for (const uint64_t index : {30, 31, 48, 49}) {
      const SignedMessage result = Must(signer->Sign(MessageIn(AsBytes("m"))));
      EXPECT_EQ(result.index, index);
      EXPECT_EQ(Must(PlainVerify(key_.public_key, result.signature, "m")), index);
      EXPECT_GT(ReadKey(path).spent, index);
    }
  }
}

TEST_F(OneFault, InEverySchemeWithRowsIsSkipped) {
  if (kSanitized) GTEST_SKIP() << "its trees take too long";
  for (const char* params : {"XMSS-SHA2_10_192", "XMSS-BR-SHA2_10_256", "K2SN-MSS_H7"}) {
    MakeWith({{0, 33}}, params);
    ASSERT_OK(Advance(key_, 30));
    EXPECT_THAT(SignUpTo(key_, 50), testing::AllOf(testing::Ge(1), testing::Le(16))) << params;
  }
}

TEST_F(OneFault, InASectorCostsAtMostA64thOfThatSector) {
  MakeWith({{0, 400}}, kFlatSet, /*sectors=*/3, /*sector=*/1);
  EXPECT_THAT(SignToTheEnd(), testing::AllOf(testing::Ge(1), testing::Le(341 / 64)));
}

TEST_F(OneFault, InARowThatDoesNotLeadToTheRootWithholdsTheNewKey) {
  for (const int tree : {0, 1}) {
    machine_.StrikeEngine({.node = {0, 22}, .spreads = false, .spared = tree});
    EXPECT_THAT(Make(kTwoLevels), IsError(kInternal, "was withheld"));
  }
}

TEST_F(OneFault, InANewHypertreeCostsOneLeafOfThatLevelInEveryCopy) {
  for (const auto& [tree, cost] : {std::pair(0, 32), {1, 1}}) {
    MakeWith({.node = {0, 9}, .spared = tree}, kTwoLevels);
    PrivateKey copy = Reloaded(key_);
    EXPECT_EQ(SignToTheEnd(), cost);
    for (const uint64_t index : {9, 31, 9 * 32 + 5}) {
      ASSERT_OK(Advance(copy, index));
      EXPECT_OK(SignOnce(copy));
    }
  }
  EXPECT_EQ(retries_, 0);
}

// Every node that the key stores, but for the public key.
std::vector<Node*> StoredNodes(PrivateKey& key) {
  std::vector<Node*> all;
  for (LevelState& level : key.levels) {
    for (NodeMap* nodes : {&level.bds.nodes, &level.following}) {
      for (auto& [id, node] : *nodes) all.push_back(&node);
    }
    for (NodeRow* row : {&level.bds.row, &level.following_row}) {
      for (RowNode& node : *row) all.push_back(&node.value);
    }
    if (!level.link.empty()) all.push_back(&level.link.back());
  }
  return all;
}

TEST_F(OneFault, InAnyStoredNodeCostsNothing) {
  for (const char* params : {kFlatSet, kTwoLevels}) {
    ASSERT_OK(Make(params));
    ASSERT_EQ(SignUpTo(key_, 43), 0);
    PrivateKey clean = Reloaded(key_);
    ASSERT_EQ(SignUpTo(clean, 1024), 0);
    const size_t count = StoredNodes(key_).size();
    for (size_t i = 0; i < count; ++i) {
      SCOPED_TRACE(i);
      for (const uint64_t leap : {0, 7, 20, 500}) {
        if (!Takes(count, 20)) continue;
        PrivateKey copy = Reloaded(key_);
        Flip(*StoredNodes(copy)[i]);
        if (copy.RootOfLevel(0) == key_.RootOfLevel(0)) copy = Reloaded(copy);
        ASSERT_OK(Advance(copy, 43 + leap));
        EXPECT_EQ(copy.next_index, 43 + leap);
        EXPECT_EQ(SignUpTo(copy, FullRun() ? 1024 : 143 + leap), 0);
      }
    }
  }
  EXPECT_EQ(retries_, 0);
}

TEST_F(OneFault, InARootARowOrALinkIsMendedWithinTheNextSignature) {
  const std::vector<std::function<Node&(PrivateKey&)>> places = {
      [](PrivateKey& key) -> Node& { return key.levels[0].bds.nodes.at({5, 0}); },
      [](PrivateKey& key) -> Node& { return key.levels[1].bds.nodes.at({5, 0}); },
      [](PrivateKey& key) -> Node& { return key.levels[0].bds.nodes.at({2, 1}); },
      [](PrivateKey& key) -> Node& { return key.levels[0].link.front(); },
      [](PrivateKey& key) -> Node& { return key.levels[0].bds.row[3].value; },
      [](PrivateKey& key) -> Node& { return key.levels[1].bds.row[20].value; },
      [](PrivateKey& key) -> Node& { return key.levels[1].following.at({3, 0}); },
      [](PrivateKey& key) -> Node& { return key.levels[1].following_row[2].value; }};
  ASSERT_OK(Make(kTwoLevels));
  ASSERT_EQ(SignUpTo(key_, 43), 0);
  PrivateKey clean = Reloaded(key_);
  ASSERT_EQ(SignUpTo(clean, 100), 0);
  for (const auto& place : places) {
    PrivateKey copy = Reloaded(key_);
    Flip(place(copy));
    EXPECT_EQ(SignUpTo(copy, 100), 0);
    // A mended state has nodes ready that the other will take from its row only later.
    for (size_t level = 0; level < copy.levels.size(); ++level) {
      std::erase_if(copy.levels[level].bds.nodes, [&](const auto& node) {
        return !clean.levels[level].bds.nodes.contains(node.first);
      });
    }
    EXPECT_TRUE(copy.levels == clean.levels);
  }
  EXPECT_EQ(retries_, 0);
}

// A copy of a bound key steps through the same trees as the one that has signed.
TEST_F(OneFault, InTheSignersHashingNeverGivesACopyAnotherRoot) {
  for (const auto& [params, has_rows] :
       {std::pair(kTwoLevels, true), {kTwoLevels, false}, {"GMSS-SHA2_H4W2,H4W2", false}}) {
    ASSERT_OK(Make(params));
    if (!has_rows) key_ = WithoutRows(key_);
    ASSERT_EQ(SignUpTo(key_, 20), 0);
    PrivateKey clean = Reloaded(key_);
    ASSERT_EQ(SignUpTo(clean, 70), 0);
    for (int spared = 0; spared < 100; ++spared) {
      if (!Takes(100, 50)) continue;
      SCOPED_TRACE(testing::Message() << params << " " << has_rows << " " << spared);
      PrivateKey copy = Reloaded(key_);
      machine_.StrikeSigner(spared);
      ASSERT_OK(Advance(copy, 33));
      // A key without rows stops at a wrong node in its path, but must still sign nothing wrong.
      while (copy.next_index < 70 && SignOnce(copy).ok()) {
      }
      EXPECT_TRUE(copy.next_index == 70 || !has_rows);
      EXPECT_TRUE(machine_.has_struck() || copy.next_index < 70);
    }
  }
}

TEST_F(OneFault, InALowerTreeThatIsMadeAgainIsCaught) {
  for (const bool has_rows : {true, false}) {
    ASSERT_OK(Make(kTwoLevels));
    if (!has_rows) key_ = WithoutRows(key_);
    PrivateKey clean = Reloaded(key_);
    ASSERT_OK(Advance(clean, 700));
    ASSERT_OK(SignOnce(clean));
    retries_ = 0;
    // A top tree without a row is computed first, and then the lower one twice.
    for (int spared = 0; spared < (has_rows ? 2 : 3); ++spared) {
      PrivateKey copy = Reloaded(key_);
      machine_.StrikeEngine({.node = {0, 3}, .spared = spared});
      ASSERT_OK(Advance(copy, 701));
      EXPECT_TRUE(machine_.has_struck());
      EXPECT_EQ(SignUpTo(copy, 740), 0);
    }
    EXPECT_EQ(retries_, 2);
  }
}

TEST_F(OneFault, InALongAdvanceCostsNothing) {
  ASSERT_OK(Make(kFlatSet));
  for (const NodeId node : {NodeId{0, 610}, {0, 620}, {2, 153}, {0, 633}, {4, 38}}) {
    PrivateKey copy = Reloaded(key_);
    machine_.StrikeEngine({node});
    ASSERT_OK(Advance(copy, 611));
    EXPECT_TRUE(machine_.has_struck());
    EXPECT_EQ(copy.next_index, 611);
    EXPECT_EQ(SignUpTo(copy, 700), 0);
  }
  EXPECT_EQ(retries_, 0);
}

TEST_F(OneFault, InTheSeedsSkipsNothing) {
  ASSERT_OK(Make(kFlatSet));
  key_.seeds.RevealMutable().back() ^= 1;
  EXPECT_THAT(Rebuild(machine_, key_, 0), IsError(kInternal, "the seeds do not give"));
  EXPECT_EQ(key_.next_index, 0);
}

TEST_F(OneFault, InAKeyWithoutRowsNeverLetsALeafSignASecondRoot) {
  MakeWith({.node = {0, 9}, .spared = 1}, kTwoLevels);
  key_ = WithoutRows(key_);
  ASSERT_OK(SignOnce(key_));
  PrivateKey copy = Reloaded(key_);
  EXPECT_THAT(Advance(copy, 31), IsError(kInternal, "up to index 32"));
  ASSERT_OK(Advance(key_, 32));
  EXPECT_EQ(SignUpTo(key_, 70), 0);
}

using LongAdvance = OneFault;

TEST_F(LongAdvance, ComputesTwoSubtreesAndKeepsWhatALargeKRetains) {
  for (const int k : {2, 7, 10}) {
    Order order = OrderFor(Set(kFlatSet));
    order.bds_k = k;
    key_ = KeyFrom(std::move(order));
    for (const uint64_t index : {100, 527, 1000}) {
      ASSERT_OK(Advance(key_, index));
      EXPECT_THAT(machine_.TakeEngineLeaves(), testing::AllOf(testing::Ge(16), testing::Le(32)));
      EXPECT_EQ(key_.levels[0].bds.nodes.size(), BdsLayout(10, k, index).size());
      EXPECT_EQ(SignUpTo(key_, index + 20), 0);
      EXPECT_EQ(machine_.TakeEngineLeaves(), 0);
    }
  }
}

TEST_F(LongAdvance, LeavesAHypertreeFitToCrossIntoItsFollowingTrees) {
  if (kSanitized) GTEST_SKIP() << "its trees take too long";
  for (const bool has_rows : {true, false}) {
    ASSERT_OK(Make(kSmallXmssMt));
    if (!has_rows) key_ = WithoutRows(key_);
    for (const uint64_t index : {1000, (1 << 15) - 3, (1 << 20) - 40}) {
      ASSERT_OK(Advance(key_, index));
      machine_.TakeEngineLeaves();
      EXPECT_EQ(SignUpTo(key_, index + 39), 0);
      EXPECT_EQ(machine_.TakeEngineLeaves(), 0);
    }
  }
}

TEST_F(LongAdvance, ToTheEndLeavesAKeyThatStillOpens) {
  for (const bool has_rows : {true, false}) {
    ASSERT_OK(Make(kTwoLevels));
    if (!has_rows) key_ = WithoutRows(key_);
    ASSERT_OK(Advance(key_, 1024));
    EXPECT_TRUE(Reloaded(key_).exhausted());
  }
}

}  // namespace
}  // namespace keygrove
