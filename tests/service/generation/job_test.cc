// Which requests a server computes twice, and what it charges for them.
#include "service/generation/job.h"

#include <functional>
#include <vector>

#include "engine/plans/key_layout.h"
#include "tests/support/keys.h"

namespace keygrove {
namespace {

using SpecEdit = std::function<void(v1::KeySpec&)>;

// What a quota is charged, in units of the key's one tree.
double TreesCharged(const SpecEdit& edit, v1::Verification verification) {
  v1::KeySpec spec;
  spec.set_params("LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W8");
  spec.set_verification(verification);
  edit(spec);
  const Job job = Must(Job::Take(spec));
  return CompressionsOf(job.order) / static_cast<double>(CompressionsPerKey(job.order.params));
}

TEST(JobVerification, AKeyInOurFormatIsComputedOnceUnlessAsked) {
  const SpecEdit none = [](v1::KeySpec& /*spec*/) {};
  EXPECT_NEAR(TreesCharged(none, v1::VERIFICATION_UNSPECIFIED), 1, 0.01);
  EXPECT_NEAR(TreesCharged(none, v1::VERIFICATION_FULL), 2, 0.01);
}

TEST(JobVerification, AnotherFormatAProfileOrSeedsAreComputedTwiceUnlessAsked) {
  const std::vector<SpecEdit> edits = {
      [](v1::KeySpec& spec) { spec.set_format("wolfssl"); },
      [](v1::KeySpec& spec) { spec.set_profile("wolfboot"); },
      [](v1::KeySpec& spec) { spec.set_seeds(std::string(48, 's')); }};
  for (const SpecEdit& edit : edits) {
    EXPECT_NEAR(TreesCharged(edit, v1::VERIFICATION_UNSPECIFIED), 2, 0.01);
    EXPECT_NEAR(TreesCharged(edit, v1::VERIFICATION_SAMPLE), 1, 0.01);
  }
}

}  // namespace
}  // namespace keygrove
