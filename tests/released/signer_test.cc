// What the manual says of Signer beyond its examples.
#include "client/signing/signer.h"

#include <vector>

#include "engine/engine.h"
#include "tests/released/own_folder.h"

namespace keygrove {
namespace {

class ReleasedSigner : public InOwnFolder {
 protected:
  const MessageSource message_ = MessageIn(AsBytes("firmware"));
};

TEST_F(ReleasedSigner, AKeyWithNoSignaturesLeftIsOutOfRange) {
  ASSERT_TRUE(MakeKey());
  SignerOptions options;
  options.devices = &DeviceSources::ThisMachine;
  const auto signer = Signer::Open("keys/key-000000.key", options).value();
  ASSERT_EQ(signer->Advance(1023), absl::OkStatus());
  EXPECT_EQ(signer->Sign(message_).value().index, 1023);
  EXPECT_TRUE(absl::IsOutOfRange(signer->Sign(message_).status()));
}

TEST_F(ReleasedSigner, ABoundKeyWithoutItsMarkIsAFailedPrecondition) {
  ASSERT_TRUE(MakeKey());
  SignerOptions options;
  options.state_folder = "marks";
  ASSERT_EQ(Signer::Open("keys/key-000000.key", options).value()->Bind(), absl::OkStatus());
  EXPECT_TRUE(absl::IsFailedPrecondition(Signer::Open("keys/key-000000.key").status()));
  EXPECT_EQ(Signer::Open("keys/key-000000.key", options).value()->Sign(message_).value().index, 0);
}

TEST_F(ReleasedSigner, SignsManyMessagesOnAnEngineThatTheProgramKeeps) {
  ASSERT_TRUE(MakeStatelessKey());
  Engine engine({});
  SignerOptions options;
  options.engine = &engine;
  const auto signer = Signer::Open("slh/key-000000.key", options).value();
  const std::vector<SignedMessage> results = signer->SignAll({message_, message_}).value();
  ASSERT_EQ(results.size(), 2);
  std::ofstream("firmware.bin.sig", std::ios::binary) << AsText(results[1].signature);
  EXPECT_TRUE(Shell("keygrove verify --pub slh/key-000000.pub -p SLH-DSA-SHA2-128s firmware.bin"));
}

}  // namespace
}  // namespace keygrove
