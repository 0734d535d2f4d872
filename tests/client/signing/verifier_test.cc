// Many stateful signatures side by side get the verdicts that the plain scheme gives each alone.
#include "client/signing/verifier.h"

#include "tests/support/signing.h"

namespace keygrove {
namespace {

TEST(ManySignatures, EachGetsThePlainSchemesVerdict) {
  std::mt19937 random(25);
  for (const char* params :
       {"LMS_SHAKE_M24_H10/LMOTS_SHAKE_N24_W1", kMediumSet, kSmallHss, kSmallXmssMt}) {
    PrivateKey key = NewKey(params);
    std::vector<std::string> messages(70);
    std::vector<SignedSource> all;
    for (std::string& message : messages) {
      message = absl::StrCat(random());
      Bytes signature = Must(Sign(FastHasher(), key, MessageIn(AsBytes(message))));
      const auto damage = random() % 8;
      if (damage < 2) signature[random() % signature.size()] ^= 1 << random() % 8;
      if (damage == 2) signature.pop_back();
      if (damage == 3) message += "!";
      all.push_back({std::move(signature), MessageIn(AsBytes(message))});
    }
    const auto verdicts = Verifier(key.public_key).VerifyAll(all);
    size_t valid = 0;
    for (size_t i = 0; i < all.size(); ++i) {
      const auto plain = PlainVerify(key.public_key, all[i].signature, messages[i]);
      ASSERT_EQ(verdicts[i].status().code(), plain.status().code()) << params << " " << i;
      if (!plain.ok()) continue;
      EXPECT_EQ(*verdicts[i], i);
      ++valid;
    }
    EXPECT_THAT(valid, testing::AllOf(testing::Gt(20), testing::Lt(50))) << params;
  }
}

}  // namespace
}  // namespace keygrove
