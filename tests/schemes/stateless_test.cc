// SLH-DSA keys in the library: their files, their counts, and what each check catches.
#include <atomic>
#include <filesystem>

#include "client/signing/signer.h"
#include "client/signing/verifier.h"
#include "engine/plans/signature_plan.h"
#include "kernels/cpu/backend.h"
#include "keys/public/public_key_file.h"
#include "keys/public/public_key_forms.h"
#include "schemes/signing.h"
#include "schemes/slhdsa/rules.h"
#include "schemes/slhdsa/sets.h"
#include "signing/engine_tools.h"
#include "tests/support/keys.h"
#include "tests/support/signing.h"
#include "tests/support/testing.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

constexpr char kFastSet[] = "SLH-DSA-SHA2-128f";

class SlhDsa : public testing::Test {
 protected:
  SlhDsa() { Spit(path_, FileOf(key_)); }

  std::unique_ptr<Signer> Open() {
    SignerOptions options;
    options.engine = &SharedEngine();
    return Must(Signer::Open(path_, options));
  }

  const PrivateKey key_ = NewKey(kFastSet);
  const Verifier verifier_{key_.public_key};
  const MessageSource message_ = MessageIn(AsBytes("firmware"));
  ScratchFolder folder_;
  const std::string path_ = folder_ / "key";
};

TEST(SlhDsaSets, HaveThePublishedSizes) {
  const std::map<std::string, size_t> sizes = {
      {"128s", 7856},  {"128f", 17088},  {"192s", 16224},  {"192f", 35664},  {"256s", 29792},
      {"256f", 49856}, {"128-24", 3856}, {"192-24", 7752}, {"256-24", 14944}};
  for (const auto& [suffix, size] : sizes) {
    for (const std::string family : {"slh-dsa-sha2-", "SLH-DSA-SHAKE-"}) {
      const ParameterSet set = Set(family + suffix);
      EXPECT_EQ(WireFor(set.top()).SignatureSize(set), size) << set.name;
      EXPECT_EQ(CountsSignatures(set), suffix.ends_with("-24"));
      EXPECT_EQ(set.is_draft, suffix.ends_with("-24"));
      EXPECT_LE(KeptIds(set).size() * set.top().leaf.n, 64 << 10);
    }
  }
  EXPECT_EQ(SignatureCount(Set("SLH-DSA-SHA2-128-24")), 1 << 24);
}

TEST(SlhDsaSets, ReadBackFromEachFormOfPublicKey) {
  for (const ParameterSet& set : SlhDsaSets()) {
    const int n = set.top().leaf.n;
    const PublicKey key = {set.top(), set.levels.size(), Bytes(n, 0x91), NodeFrom(Bytes(n, 0xe2))};
    EXPECT_EQ(ParamsName(key), set.name);
    for (const char* form : {"raw", "hex"}) {
      const Bytes file = Must(EncodePublicKeyAs(key, form));
      EXPECT_THAT(DecodePublicKeyFile(file, ""),
                  IsError(kInvalidArgument, "does not tell its set"));
      EXPECT_EQ(Must(DecodePublicKeyFile(file, "", set.name)), std::vector{key});
      EXPECT_THAT(DecodePublicKeyFile(Join({file, AsBytes("00")}), "", set.name),
                  IsError(kInvalidArgument, "no public key of"));
    }
    for (const char* form : {"der", "pem"}) {
      const absl::StatusOr<Bytes> file = EncodePublicKeyAs(key, form);
      if (set.is_draft) {
        EXPECT_THAT(file, IsError(kInvalidArgument, "draft"));
        continue;
      }
      EXPECT_EQ(Must(DecodePublicKeyFile(Must(file), "")), std::vector{key});
      EXPECT_THAT(DecodePublicKeyFile(*file, "", "SLH-DSA-SHA2-128-24"),
                  IsError(kInvalidArgument, "not of SLH-DSA"));
    }
  }
}

TEST_F(SlhDsa, SignaturesAreHedgedUnlessAskedAndLeaveTheFileAlone) {
  const std::string before = Slurp(path_);
  const std::unique_ptr<Signer> signer = Open();
  const std::unique_ptr<Signer> second = Open();  // A lock would make this wait for ever.
  const Bytes hedged = Must(signer->Sign(message_)).signature;
  EXPECT_OK(verifier_.Verify(hedged, message_).status());
  EXPECT_NE(Must(signer->Sign(message_)).signature, hedged);
  SigningOptions fixed;
  fixed.deterministic = true;
  const Bytes first = Must(signer->Sign(message_, fixed)).signature;
  EXPECT_TRUE(std::exchange(fixed.computes_twice, false));
  EXPECT_EQ(Must(second->Sign(message_, fixed)).signature, first);
  EXPECT_EQ(Slurp(path_), before);
}

TEST_F(SlhDsa, ASignatureHoldsOnlyUnderItsContextAndPrehash) {
  const std::vector<MessageOptions> all = {
      {}, {Bytes(255, 1)}, {Bytes(254, 1)}, {{}, "SHA2-256"}, {{}, "SHA3-256"}};
  for (const MessageOptions& signed_with : all) {
    SigningOptions options;
    options.message = signed_with;
    const Bytes signature = Must(Open()->Sign(message_, options)).signature;
    for (const MessageOptions& other : all) {
      EXPECT_EQ(verifier_.Verify(signature, message_, other).status().code(),
                other == signed_with ? kOk : kDataLoss);
    }
  }
  EXPECT_THAT(verifier_.Verify({}, message_, {Bytes(256)}), IsError(kInvalidArgument, "255"));
  EXPECT_THAT(verifier_.Verify({}, message_, {{}, "MD5"}), IsError(kInvalidArgument, "SHA2-256"));
  EXPECT_THAT(Verifier(NewKey(kSmallSet).public_key).Verify({}, message_, {Bytes(1)}),
              IsError(kInvalidArgument, "only SLH-DSA"));
}

TEST_F(SlhDsa, EveryDamagedNodeAndEveryOtherLengthIsInvalid) {
  const Bytes good = Must(Open()->Sign(message_)).signature;
  std::vector<SignedSource> all;
  for (size_t at = 0; at < good.size(); at += kSanitized ? 1601 : 16) {
    all.push_back({good, message_});
    all.back().signature[at + at / 16 % (kSanitized ? 1 : 16)] ^= 1 << at / 16 % 8;
  }
  for (const size_t size : {size_t{0}, size_t{16}, good.size() - 1, good.size() + 1}) {
    all.push_back({good, message_});
    all.back().signature.resize(size);
  }
  // Good ones among them must stay good.
  all.insert(all.begin() + 5, {good, message_});
  all.push_back({good, message_});
  const auto verdicts = verifier_.VerifyAll(all);
  for (size_t i = 0; i < all.size(); ++i) {
    EXPECT_EQ(verdicts.at(i).status().code(), all[i].signature == good ? kOk : kDataLoss) << i;
  }
}

TEST_F(SlhDsa, ABatchEqualsItsSignaturesOneByOne) {
  const std::vector<MessageSource> messages = {message_, MessageIn({}), MessageIn(AsBytes("b"))};
  SigningOptions options;
  options.deterministic = true;
  const std::vector<SignedMessage> batch = Must(Open()->SignAll(messages, options));
  for (size_t i = 0; i < messages.size(); ++i) {
    EXPECT_EQ(batch.at(i).signature, Must(Open()->Sign(messages[i], options)).signature);
  }
}

TEST_F(SlhDsa, ALongMessageThatChangesBetweenItsTwoReadingsIsRefused) {
  for (const size_t size : {kLongestMessageReadOnce, 2 * kLongestMessageReadOnce}) {
    uint8_t readings = 0;
    const absl::StatusOr<SignedMessage> result = Open()->Sign([&](const auto& take) {
      take(Bytes(size, readings++));
      return absl::OkStatus();
    });
    if (size == kLongestMessageReadOnce) {
      EXPECT_OK(verifier_.Verify(Must(result).signature, MessageIn(Bytes(size))).status());
    } else {
      EXPECT_THAT(result, IsError(kInvalidArgument, "changed"));
    }
  }
}

TEST_F(SlhDsa, WhatNeedsStateIsRefusedWithTheReason) {
  EXPECT_THAT(Open()->Advance(1), IsError(kInvalidArgument, "stateless"));
  EXPECT_THAT(Open()->Bind(), IsError(kInvalidArgument, "stateless"));
  SigningOptions two_trials;
  two_trials.trials = 2;
  EXPECT_THAT(Open()->Sign(message_, two_trials), IsError(kInvalidArgument, "XMSS"));
  SignerOptions options;
  options.state_folder = folder_ / "marks";
  EXPECT_THAT(Signer::Open(path_, options), IsError(kInvalidArgument, "stateless"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "marks"));
  Order order = OrderFor(key_.params);
  order.sectors = 2;
  EXPECT_THAT(Validate(order), IsError(kInvalidArgument, "no sectors"));
  order.sectors = 1;
  order.bds_k = 2;
  EXPECT_THAT(Validate(order), IsError(kInvalidArgument, "no BDS"));
  PrivateKey copy = Reloaded(key_);
  EXPECT_THAT(Sign(FastHasher(), copy, message_), IsError(kInvalidArgument, "stateless"));
}

TEST_F(SlhDsa, AKeyWhoseKeptNodesAreWrongDoesNotOpen) {
  PrivateKey damaged = Reloaded(key_);
  damaged.kept_nodes.back().bytes[0] ^= 1;
  EXPECT_THAT(DecodeKeyFile(AsBytes(FileOf(damaged))), IsError(kInvalidArgument, "top tree"));
  damaged.kept_nodes.pop_back();
  EXPECT_THAT(DecodeKeyFile(AsBytes(FileOf(damaged))), IsError(kInvalidArgument, "length"));
}

// Once, in a signature's bottom layer, it gets the sibling of the signing leaf wrong. If the fault
// `spreads`, the nodes above follow from it, as they would from a flipped bit in that leaf.
// The engine splits trees as its timings suggest, so the fault strikes any job that has the leaf.
class FaultyBackend final : public Backend {
 public:
  FaultyBackend(const PrivateKey& key, const MessageDigest& message, bool spreads,
                uint32_t max_leaves)
      : address_(LocateParts(key.params, message)[key.params.levels.size() - 1]),
        tree_(TreeOfPart(key, key.params.levels.size() - 1, address_)),
        spreads_(spreads),
        max_leaves_(max_leaves) {}

  absl::StatusOr<BatchShape> ShapeFor(const LeafParams& params) override {
    BatchShape shape = Must(real_.ShapeFor(params));
    shape.max_leaves = std::min(shape.max_leaves, max_leaves_);
    shape.lanes = std::min(shape.lanes, max_leaves_);
    return shape;
  }

  absl::StatusOr<std::vector<SubtreeResult>> Compute(const LeafParams& params,
                                                     absl::Span<const SubtreeJob> jobs) override {
    std::vector<SubtreeResult> results = Must(real_.Compute(params, jobs));
    for (size_t i = 0; i < jobs.size(); ++i) {
      const SubtreeJob& job = jobs[i];
      const bool is_bottom_tree = !IsFors(params) && job.tree->address[3] == 0 &&
                                  job.spec->public_seed == tree_.public_seed;
      if (!is_bottom_tree || !IsWithin(SiblingOf({0, address_.leaf}), job.root) ||
          struck_.exchange(true)) {
        continue;
      }
      std::vector<Node>& nodes = results[i].wanted;  // The path, then any wanted root.
      nodes.front().bytes[0] ^= 1;
      if (!spreads_) continue;
      results[i].root = job.root.level == 0
                            ? nodes.front()
                            : Climb(tree_, address_.leaf, PlainSubtree(tree_, {0, address_.leaf}),
                                    absl::MakeSpan(nodes).first(job.root.level));
      if (job.wanted.back() == job.root) nodes.back() = results[i].root;
    }
    return results;
  }

 private:
  Backend& real_ = *CpuBackendNamed("portable");
  const LeafAddress address_;
  const TreeSpec tree_;
  const bool spreads_;
  const uint32_t max_leaves_;
  std::atomic<bool> struck_ = false;
};

TEST_F(SlhDsa, OnlyTheDefaultSecondPassCatchesAWrongRootThatTheNextLayerSigns) {
  const MessageDigest digest = Must(DigestToSign(key_.params, key_.seeds, key_.public_key,
                                                 key_.public_key.public_seed, message_));
  const auto sign = [&](bool spreads, const SigningOptions& options,
                        uint32_t max_leaves = UINT32_MAX) {
    DeviceSources sources = DeviceSources::CpuOnly();
    sources.cpu = [&] {
      std::vector<BackendOffer> offers;
      offers.push_back(
          {"faulty", std::make_unique<FaultyBackend>(key_, digest, spreads, max_leaves)});
      return offers;
    };
    Engine engine({.threads = 1, .sources = sources});
    return EngineTools({.engine = &engine}).SignDigests(key_, {digest}, options);
  };
  SigningOptions once;
  once.computes_twice = false;
  EXPECT_THAT(sign(false, once), IsError(kInternal, "signature 0 was withheld"));
  const std::vector<Bytes> wrong = Must(sign(true, once));
  EXPECT_NE(wrong, Must(SignOnEngine(SharedEngine(), key_, {digest})));
  for (const uint32_t max_leaves : {1, 4}) {
    EXPECT_EQ(Must(sign(true, once, max_leaves)), wrong) << max_leaves;
  }
  EXPECT_THAT(sign(true, SigningOptions()), IsError(kInternal, "two computations"));
}

}  // namespace
}  // namespace keygrove
