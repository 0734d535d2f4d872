// What the manual says of Verifier beyond its examples.
#include "client/signing/verifier.h"

#include <iterator>

#include "tests/released/own_folder.h"

namespace keygrove {
namespace {

absl::Status Check(const Bytes& signature, const char* public_key = "keys/key-000000.pub") {
  KG_ASSIGN_OR_RETURN(auto verifier, Verifier::Open(public_key));
  KG_RETURN_IF_ERROR(verifier.Verify(signature, MessageInFile("firmware.bin")).status());
  return absl::OkStatus();
}

class ReleasedVerifier : public InOwnFolder {
 protected:
  void SetUp() override {
    ASSERT_TRUE(MakeKey());
    ASSERT_TRUE(Shell("keygrove sign --key keys/key-000000.key firmware.bin"));
    std::ifstream file("firmware.bin.sig", std::ios::binary);
    signature_.assign(std::istreambuf_iterator<char>(file), {});
  }

  Bytes signature_;
};

TEST_F(ReleasedVerifier, AShortLongOrForeignSignatureIsDataLoss) {
  EXPECT_EQ(Check(signature_), absl::OkStatus());
  EXPECT_TRUE(absl::IsDataLoss(Check({signature_.begin(), signature_.end() - 1})));
  EXPECT_TRUE(
      absl::IsDataLoss(Check(signature_, (runfiles_ / "tests/fixtures/v1-lms.pub").c_str())));
  signature_.push_back(0);
  EXPECT_TRUE(absl::IsDataLoss(Check(signature_)));
}

TEST_F(ReleasedVerifier, GivesAVerdictForEachOfManyMessages) {
  const auto verdicts = Verifier::Open("keys/key-000000.pub")
                            .value()
                            .VerifyAll({{signature_, MessageInFile("firmware.bin")},
                                        {signature_, MessageInFile("firmware.bin.sig")}});
  ASSERT_EQ(verdicts.size(), 2);
  EXPECT_EQ(verdicts[0].status(), absl::OkStatus());
  EXPECT_TRUE(absl::IsDataLoss(verdicts[1].status()));
}

}  // namespace
}  // namespace keygrove
