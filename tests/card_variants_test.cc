// The arithmetic that only a card uses, and that of the kernels' variants, run on the host.
#include <bit>

#include "kernels/cuda/cards.h"
#include "kernels/cuda/emulator.h"
#include "kernels/cuda/halves.h"
#include "kernels/cuda/variants/trial.h"
#include "kernels/cuda/variants/variants.h"
#include "tests/support/keys.h"

namespace keygrove {
namespace {

std::unique_ptr<Backend> EmulatedCard(EmulatorOptions options) {
  const std::shared_ptr<CardDriver> emulator = Emulator::Create(std::move(options));
  return Must(std::move(OfferCards("cuda", emulator).front().backend));
}

TEST(WordsInHalves, GiveWhatWholeWordsDo) {
  std::mt19937_64 random(7);
  for (int bits = 1; bits < 64; ++bits) {
    const uint64_t x = random();
    const uint64_t y = random();
    const uint64_t z = random();
    EXPECT_EQ(ByHalves::RotateRight(x, bits), std::rotr(x, bits)) << bits;
    EXPECT_EQ(ByHalves::Xor3(x, y, z), x ^ y ^ z);
    EXPECT_EQ(ByHalves::XorAndNot(x, y, z), x ^ (~y & z));
  }
}

TEST(KernelVariants, EachMatchesThePlainSchemeAndTheProduct) {
  std::mt19937 random(8);
  const std::unique_ptr<Backend> product = EmulatedCard({});
  for (const KernelVariant<EmulatedKernel>& variant : EmulatedVariants()) {
    const auto find = variant.Finder(&FindEmulatedKernel);
    EXPECT_EQ(find(variant.kind, variant.params), variant.kernel) << variant.name;
    const std::unique_ptr<Backend> card = EmulatedCard({.find_kernel = find});
    // So many leaves are not handed to the chains kernel.
    EXPECT_TRUE(BatchMatchesPlain(*card, {variant.params, 20}, {3, 1}, random)) << variant.name;
    EXPECT_OK(CheckEqualResults(*product, *card, variant.params)) << variant.name;
  }
}

TEST(KernelVariants, OneThatComputesOtherLeavesIsCaught) {
  KernelVariant<EmulatedKernel> wrong = EmulatedVariants().front();
  LeafParams other = wrong.params;
  other.hash = HashFunction::kShake256;
  wrong.kernel = FindEmulatedKernel(wrong.kind, other);
  const auto card = EmulatedCard({.find_kernel = wrong.Finder(&FindEmulatedKernel)});
  EXPECT_THAT(CheckEqualResults(*EmulatedCard({}), *card, wrong.params),
              IsError(absl::StatusCode::kDataLoss, "roots differ"));
}

}  // namespace
}  // namespace keygrove
