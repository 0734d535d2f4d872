// Whatever does not know a parameter set refuses it, and never takes it for a similar one.
#include "schemes/table.h"
#include "client/signing/verifier.h"
#include "kernels/cpu/backend.h"
#include "kernels/cpu/hasher.h"
#include "kernels/cuda/cards.h"
#include "kernels/cuda/device/kernels.h"
#include "keys/formats/format.h"
#include "keys/formats/profile.h"
#include "keys/public/key_info.h"
#include "keys/public/public_key_forms.h"
#include "schemes/signing.h"
#include "tests/support/signing.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

struct Change {
  std::string name;
  void (*apply)(LeafParams& leaf);
};

void PrintTo(const Change& change, std::ostream* out) { *out << change.name; }

const Change kChanges[] = {
    {"UnknownScheme", [](LeafParams& leaf) { leaf.scheme = static_cast<Scheme>(200); }},
    {"N16Or8",
     [](LeafParams& leaf) {
       const int n = leaf.scheme == Scheme::kSlhDsa ? 8 : 16;
       leaf = WinternitzLeaf(leaf.scheme, leaf.hash, n, leaf.log_w);
     }},
    {"UnknownHash", [](LeafParams& leaf) { leaf.hash = static_cast<HashFunction>(200); }},
    {"UnknownDerivation", [](LeafParams& leaf) { leaf.derivation = static_cast<Derivation>(200); }},
    {"OddDigits",
     [](LeafParams& leaf) {
       leaf =
           WinternitzLeaf(leaf.scheme, leaf.hash, leaf.n, leaf.scheme == Scheme::kSlhDsa ? 5 : 3);
     }},
    {"NoChecksum", [](LeafParams& leaf) { leaf.chains = 8 * leaf.n / leaf.log_w; }},
};

class UnknownSet : public testing::TestWithParam<Change> {
 protected:
  static std::vector<LeafParams> Leaves() {
    std::vector<LeafParams> leaves = AllLeafParams();
    std::ranges::for_each(leaves, GetParam().apply);
    return leaves;
  }

  // Each keeps the name and the type codes of a real set.
  static std::vector<ParameterSet> Sets() {
    std::vector<ParameterSet> sets = AllParameterSets();
    sets.push_back(Set(kSmallHss));
    for (ParameterSet& set : sets) {
      for (TreeParams& tree : set.levels) GetParam().apply(tree.leaf);
    }
    return sets;
  }
};

INSTANTIATE_TEST_SUITE_P(, UnknownSet, testing::ValuesIn(kChanges),
                         [](const auto& info) { return info.param.name; });

// Choosing a device kernel needs no card.
TEST_P(UnknownSet, HasNoKernel) {
  const absl::StatusOr<std::shared_ptr<CardDriver>> cuda = OpenCudaDriver();
  for (const LeafParams& leaf : Leaves()) {
    for (const InstructionSet& set : InstructionSets()) {
      if (set.supported) {
        EXPECT_EQ(set.select(leaf).lanes, 0) << set.name;
      }
    }
    for (const KernelKind kind : {KernelKind::kChains, KernelKind::kLeaves, KernelKind::kParents}) {
      EXPECT_EQ(FindEmulatedKernel(kind, leaf), nullptr);
      if (cuda.ok()) {
        EXPECT_EQ(Must((*cuda)->ResidentThreads(/*card=*/0, kind, leaf, /*variant=*/0)), 0);
      }
    }
  }
}

TEST_P(UnknownSet, IsRefusedByEveryBackEndWhichStaysFitForUse) {
  const TreeInput input = {.height = 5};
  const SubtreeJob job = {&input, {1, 0}, {}};
  for (const auto offers : {&OfferCpuBackends, &OfferEmulatedCard, &OfferCudaCards}) {
    for (const BackendOffer& offer : offers()) {
      if (!offer.backend.ok()) continue;
      Backend& backend = **offer.backend;
      for (const LeafParams& leaf : Leaves()) {
        EXPECT_EQ(Must(backend.ShapeFor(leaf)).lanes, 0) << offer.name;
        EXPECT_EQ(backend.Compute(leaf, {job}).status(), NoKernel()) << offer.name;
        EXPECT_EQ(backend.MeasureCeiling(leaf).status(), NoKernel()) << offer.name;
      }
      EXPECT_OK(backend.Compute(Set(kSmallSet).top().leaf, {job}).status()) << offer.name;
    }
  }
}

TEST_P(UnknownSet, IsRefusedByTheEngine) {
  for (const ParameterSet& set : Sets()) {
    EXPECT_THAT(SharedEngine().Start(OrderFor(set)), IsError(kInvalidArgument, "such leaves"));
    EXPECT_THAT(SharedEngine().EstimateFor(OrderFor(set)),
                IsError(kInvalidArgument, "such leaves"));
  }
}

TEST_P(UnknownSet, IsRefusedByEveryFormatAndProfile) {
  for (const ParameterSet& set : Sets()) {
    for (const std::string& name : FormatNames()) {
      EXPECT_TRUE(absl::IsInvalidArgument(Must(FindFormat(name))->Plan(set).status())) << name;
    }
    for (const std::string& name : ProfileNames()) {
      EXPECT_TRUE(absl::IsInvalidArgument(Must(FindProfile(name)).check(set))) << name;
    }
    const PublicKey key = {set.top(), set.levels.size(), Bytes(16), {}};
    for (const std::string& form : PublicKeyForms()) {
      EXPECT_TRUE(absl::IsInvalidArgument(EncodePublicKeyAs(key, form).status())) << form;
    }
    EXPECT_TRUE(absl::IsInvalidArgument(IdentifiersOf(key).status()));
  }
}

TEST_P(UnknownSet, NeitherSignsNorVerifies) {
  PrivateKey key = NewKey(kSmallSet);
  const Bytes signature = Must(Sign(FastHasher(), key, MessageIn({})));
  GetParam().apply(key.params.levels[0].leaf);
  GetParam().apply(key.public_key.top.leaf);
  EXPECT_THAT(Sign(FastHasher(), key, MessageIn({})), IsError(kInvalidArgument, "such leaves"));
  EXPECT_THAT(Skip(FastHasher(), key), IsError(kInvalidArgument, "such leaves"));
  EXPECT_EQ(key.next_index, 1);
  EXPECT_THAT(Verify(FastHasher(), key.public_key, signature, MessageIn({})),
              IsError(kInvalidArgument, "such leaves"));
}

TEST_P(UnknownSet, EndsAProgramThatHandsItStraightToTheLanes) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  TreeSpec tree = {Set(kSmallSet).top(), SecretBytes(24), Bytes(16)};
  GetParam().apply(tree.params.leaf);
  EXPECT_DEATH(FastHasher().Leaves(tree, {0}), "no kernel");
}

TEST(SchemeTable, AFormatRefusesKnownLeavesInATreeThatNoStandardNames) {
  ParameterSet set = Set("XMSS-SHA2_10_256");
  set.levels[0].height = 11;
  for (const std::string& name : FormatNames()) {
    EXPECT_THAT(Must(FindFormat(name))->Plan(set), IsError(kInvalidArgument, "not the parameters"));
  }
}

TEST(SchemeTable, EachSetIsItsRowsAndHasANameThere) {
  for (const SchemeRow& row : SchemeTable()) {
    for (const ParameterSet& set : *row.sets) {
      EXPECT_EQ(&RowOf(set.top().leaf.scheme), &row) << set.name;
      EXPECT_EQ(std::ranges::count(row.aliases, SchemeName(set), &SchemeAlias::name), 1)
          << set.name;
      EXPECT_OK(CheckListed(set));
    }
  }
}

TEST(SchemeTable, AnUnknownSchemeHasNoRules) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const TreeParams tree = {{.scheme = static_cast<Scheme>(200)}};
  EXPECT_DEATH(WireFor(tree), "scheme table");
  EXPECT_DEATH(TreeRulesFor(tree), "scheme table");
  EXPECT_DEATH(OtsRulesFor(tree.leaf), "scheme table");
}

}  // namespace
}  // namespace keygrove
