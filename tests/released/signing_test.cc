// A program written against the first release of //client/signing.
#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/signing/signer.h"
#include "client/signing/verifier.h"
#include "kernels/cpu_driver.h"
#include "kernels/cpu_hasher.h"
#include "kernels/lane_kernel.h"
#include "kernels/tree_input.h"
#include "keys/file_io.h"
#include "keys/high_water_mark.h"
#include "keys/key_file.h"
#include "keys/passphrase.h"
#include "keys/state_file.h"
#include "schemes/bds.h"
#include "schemes/bytes.h"
#include "schemes/hasher.h"
#include "schemes/key.h"
#include "schemes/params.h"
#include "schemes/scheme.h"
#include "schemes/secret.h"
#include "schemes/signature_index.h"
#include "schemes/status_macros.h"
#include "schemes/tree.h"
#include "schemes/verifying.h"
#include "schemes/wire.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kKey = "tests/fixtures/v1-lms.key";
constexpr std::string_view kPublicKey = "tests/fixtures/v1-lms.pub";

// These three override what was pure at the release, so a new pure method stops the build.

class CountingHasher final : public Hasher {
 public:
  std::vector<Node> SignDigits(const TreeSpec& tree, LeafIndex leaf,
                               const Digits& digits) const override {
    ++signatures;
    return PlainHasher().SignDigits(tree, leaf, digits);
  }
  Node LeafFromSignature(const TreeSpec& tree, LeafIndex leaf, const Digits& digits,
                         std::vector<Node> values) const override {
    return PlainHasher().LeafFromSignature(tree, leaf, digits, std::move(values));
  }
  std::vector<Node> Leaves(const TreeSpec& tree,
                           absl::Span<const LeafIndex> leaves) const override {
    return FastHasher().Leaves(tree, leaves);
  }
  uint32_t BestTrial(const LeafParams& params, ByteView input, uint32_t trials) const override {
    return FastHasher().BestTrial(params, input, trials);
  }

  mutable std::atomic<int> signatures = 0;
};

class OwnRules final : public SchemeRules {
 public:
  size_t SeedSize(const TreeParams& params) const override { return lms_.SeedSize(params); }
  std::string_view SeedLayout() const override { return lms_.SeedLayout(); }
  TreeSpec TreeFromSeeds(const TreeParams& params, const SecretBytes& seeds) const override {
    return lms_.TreeFromSeeds(params, seeds);
  }
  TreeSpec ChildTree(const TreeSpec& parent, LeafIndex leaf,
                     const TreeParams& params) const override {
    return lms_.ChildTree(parent, leaf, params);
  }
  std::vector<Node> StartChains(const TreeSpec& tree, LeafIndex leaf,
                                const Digits& digits) const override {
    return lms_.StartChains(tree, leaf, digits);
  }
  void FinishChains(const TreeSpec& tree, LeafIndex leaf, const Digits& digits,
                    absl::Span<Node> values) const override {
    lms_.FinishChains(tree, leaf, digits, values);
  }
  Node LeafFromChainEnds(const TreeSpec& tree, LeafIndex leaf,
                         absl::Span<const Node> ends) const override {
    return lms_.LeafFromChainEnds(tree, leaf, ends);
  }
  Node Parent(const TreeSpec& tree, NodeId id, const Node& left, const Node& right) const override {
    return lms_.Parent(tree, id, left, right);
  }
  Node Randomizer(const SecretBytes& seeds, const TreeSpec& tree, LeafIndex leaf) const override {
    return lms_.Randomizer(seeds, tree, leaf);
  }
  Bytes MessagePrefix(const Node& root, const TreeSpec& tree, LeafIndex leaf,
                      const Node& randomizer) const override {
    return lms_.MessagePrefix(root, tree, leaf, randomizer);
  }
  Node LinkDigest(const TreeSpec& parent, LeafIndex leaf, const Node& randomizer,
                  const TreeSpec& child, const Node& child_root) const override {
    return lms_.LinkDigest(parent, leaf, randomizer, child, child_root);
  }
  int CompressionsPerLeaf(const LeafParams& params) const override {
    return lms_.CompressionsPerLeaf(params);
  }
  int CompressionsPerStep(const LeafParams& params) const override {
    return lms_.CompressionsPerStep(params);
  }

 private:
  const SchemeRules& lms_ = RulesFor(Scheme::kLms);
};

class OwnWire final : public WireRules {
 public:
  std::string_view SchemeName(size_t levels) const override { return LmsWire().SchemeName(levels); }
  Bytes EncodePublicKey(const PublicKey& key) const override {
    return LmsWire().EncodePublicKey(key);
  }
  std::vector<PublicKey> ParsePublicKey(ByteView bytes) const override {
    return LmsWire().ParsePublicKey(bytes);
  }
  Bytes EncodeSignature(const Signature& signature) const override {
    return LmsWire().EncodeSignature(signature);
  }
  absl::StatusOr<Signature> ParseSignature(const PublicKey& key, ByteView bytes) const override {
    return LmsWire().ParseSignature(key, bytes);
  }
  size_t PublicKeySize(const ParameterSet& params) const override {
    return LmsWire().PublicKeySize(params);
  }
  size_t SignatureSize(const ParameterSet& params) const override {
    return LmsWire().SignatureSize(params);
  }
};

// The example in docs/signing.md.
absl::StatusOr<SignatureIndex> SignAndVerify(const fs::path& key, const fs::path& firmware) {
  KG_ASSIGN_OR_RETURN(auto signer, keygrove::Signer::Open(key));
  KG_RETURN_IF_ERROR(signer->Reserve(100));
  KG_ASSIGN_OR_RETURN(auto result, signer->Sign(keygrove::MessageInFile(firmware)));

  KG_ASSIGN_OR_RETURN(auto verifier, keygrove::Verifier::Open(kPublicKey));
  KG_RETURN_IF_ERROR(verifier.Verify(result.signature, keygrove::MessageInFile(firmware)).status());
  return result.index;
}

class ReleasedSigning : public testing::Test {
 protected:
  ReleasedSigning() {
    fs::remove_all(folder_);
    fs::create_directory(folder_);
    EXPECT_EQ(WriteNewFile(path_, file_.Reveal(), 0600), absl::OkStatus());
  }

  const fs::path folder_ = fs::path(testing::TempDir()) / "released";
  const fs::path path_ = folder_ / "key";
  const SecretBytes file_ = ReadFile(kKey, kMaxKeyFileSize).value();
  const StoredKey stored_ = DecodeKeyFile(file_.Reveal()).value();
  const PrivateKey& key_ = stored_.key;
  const MessageSource message_ = MessageIn(AsBytes("firmware"));
};

TEST_F(ReleasedSigning, TheManualsExampleSignsAndVerifies) {
  const fs::path firmware = folder_ / "firmware.bin";
  ASSERT_EQ(WriteNewFile(firmware, AsBytes("firmware"), 0644), absl::OkStatus());
  EXPECT_EQ(SignAndVerify(path_, firmware).value().ToDecimal(), "0");
  EXPECT_TRUE(absl::IsInvalidArgument(SignAndVerify(folder_ / "none", firmware).status()));
}

TEST_F(ReleasedSigning, AnExhaustedKeyIsOutOfRangeAndAnInvalidSignatureIsDataLoss) {
  const std::unique_ptr<Signer> signer = Signer::Open(path_).value();
  const IndexRange range = signer->range();
  EXPECT_EQ(signer->remaining(), SignatureCount(signer->params()));
  EXPECT_EQ(signer->profile(), "");
  ASSERT_EQ(signer->Advance(range.end - 1), absl::OkStatus());
  const SignedMessage last = signer->Sign(message_, /*trials=*/1).value();
  EXPECT_EQ(signer->next_index(), range.end);
  EXPECT_TRUE(absl::IsOutOfRange(signer->CheckMaySign()));
  EXPECT_TRUE(absl::IsOutOfRange(signer->Sign(message_).status()));

  const Verifier verifier(signer->public_key());
  EXPECT_EQ(verifier.Verify(last.signature, message_).value(), last.index);
  EXPECT_TRUE(absl::IsDataLoss(verifier.Verify(last.signature, MessageIn(AsBytes("x"))).status()));
  const ByteView bare = WithoutHssCount(last.signature);
  EXPECT_TRUE(Verifier::Open(kPublicKey, "lms").value().Verify(bare, message_).ok());
  EXPECT_FALSE(Verifier::Open(kPublicKey, "hss").value().Verify(bare, message_).ok());
}

TEST_F(ReleasedSigning, OptionsInTheirReleasedOrderGiveAMarkAPassphraseAndAHasher) {
  const Passphrase passphrase{SecretBytes(AsBytes("secret"))};
  const SecretBytes locked = LockKeyFile(file_.Reveal(), passphrase).value();
  ASSERT_EQ(StateFile::Open(path_, nullptr).value().Replace(locked.Reveal()), absl::OkStatus());
  EXPECT_FALSE(Signer::Open(path_).ok());

  const CountingHasher hasher;
  const fs::path marks = folder_ / "marks";
  const SignerOptions options = {marks, &passphrase, [] {}, &hasher};
  EXPECT_EQ(options.state_folder, marks);
  EXPECT_EQ(options.passphrase, &passphrase);
  EXPECT_NE(options.on_wait, nullptr);
  EXPECT_EQ(options.hasher, &hasher);
  {
    const std::unique_ptr<Signer> signer = Signer::Open(path_, options).value();
    EXPECT_EQ(signer->Sign(message_).value().index, 0);
    EXPECT_EQ(signer->mark()->value(), 1);
  }
  EXPECT_GT(hasher.signatures, 0);
  EXPECT_EQ(HighWaterMark::Open(marks, key_, nullptr).value().value(), 1);
}

TEST_F(ReleasedSigning, AUsersRulesRecomputeTheKeysRoot) {
  const OwnRules rules;
  const TreeParams& top = key_.params.top();
  EXPECT_EQ(rules.SeedSize(top), key_.seeds.size());
  const TreeSpec tree = rules.TreeFromSeeds(top, key_.seeds);
  const BdsState& state = key_.levels.at(0).bds;
  const std::vector<Node> path = AuthenticationPath(state.nodes, top.height, 0);
  EXPECT_EQ(Climb(tree, 0, rules.Leaf(tree, 0), path), key_.public_key.root);
  EXPECT_EQ(PlainSubtree(tree, SiblingOf(NodeId{0, 0})), path.at(0));
  EXPECT_EQ(RulesFor(top).Leaf(tree, 1), path.at(0));
  EXPECT_EQ(state.k, DefaultBdsK(top.height));
}

TEST_F(ReleasedSigning, AUsersWireFormatReadsWhatTheSignerWrites) {
  const OwnWire wire;
  const Bytes raw = PublicKeyOf(key_);
  const PublicKey key = ParsePublicKey(raw).at(0);
  EXPECT_EQ(wire.EncodePublicKey(key), raw);
  EXPECT_EQ(FindParameterSet(ParamsName(key)).value(), key_.params);
  EXPECT_EQ(FindLmsTypes(key.top.tree_type, key.top.ots_type)->name, key_.params.name);
  EXPECT_EQ(SchemeName(key), "lms");
  EXPECT_EQ(XmssWire().SchemeName(2), "xmssmt");
  EXPECT_EQ(Fingerprint(raw).size(), 64);

  const Bytes bytes = Signer::Open(path_).value()->Sign(message_).value().signature;
  const Signature signature = wire.ParseSignature(key, bytes).value();
  EXPECT_EQ(IndexOf(signature), Verify(PlainHasher(), key, bytes, message_).value());
  EXPECT_EQ(WithHssCount(0, EncodeLmsSignature(signature.at(0))), bytes);
  EXPECT_EQ(WireFor(key.top).SignatureSize(key_.params), bytes.size());
}

TEST_F(ReleasedSigning, AHasherOnAChosenInstructionSetAgreesWithThePlainOne) {
  const InstructionSet& portable = InstructionSets().at(0);
  EXPECT_EQ(portable.name, "portable");
  const LaneKernel kernel = PortableKernel(key_.params.top().leaf);
  EXPECT_GT(kernel.lanes, 0);
  EXPECT_LE(kernel.lanes, kMaxLanes);
  const TreeSpec tree = RulesFor(Scheme::kLms).TreeFromSeeds(key_.params.top(), key_.seeds);
  EXPECT_EQ(MakeLaneHasher(portable.select)->Leaves(tree, {3}), PlainHasher().Leaves(tree, {3}));
  const Wiped<TreeInput> input;
  EXPECT_GE(sizeof(input.value.secret_seed), tree.secret_seed.size());
}

TEST(ReleasedBytes, ConvertBetweenNumbersNodesAndText) {
  const Bytes bytes = Join({BigEndian(258, 2), AsBytes("a")});
  EXPECT_EQ(ToHex(bytes), "010261");
  const Node node = NodeFrom(bytes);
  EXPECT_EQ(ReadBigEndian(ValueOf(node, 2)), 258);
  EXPECT_EQ(JoinNodes({node}, 3), bytes);
  EXPECT_EQ(SignatureIndex::FromDecimal("18446744073709551616").value(), SignatureIndex(1) << 64);
}

}  // namespace
}  // namespace keygrove
