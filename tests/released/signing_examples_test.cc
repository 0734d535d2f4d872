// The C++ examples of docs/reference/cpp.md and docs/reference/cpp.md, as they are printed.
#include "client/signing/signer.h"
#include "client/signing/verifier.h"
#include "tests/released/own_folder.h"

namespace {

absl::Status Save(const keygrove::SignedMessage& result) {
  std::ofstream file("firmware.bin.sig", std::ios::binary);
  file << std::string(result.signature.begin(), result.signature.end()) << std::flush;
  return file ? absl::OkStatus() : absl::UnavailableError("cannot write the signature");
}

absl::Status SigningExample() {
#include "tests/released/signing.inc"
  return Save(result);
}

absl::Status SlhDsaExample() {
  KG_ASSIGN_OR_RETURN(auto signer, keygrove::Signer::Open("slh/key-000000.key"));
#include "tests/released/slh-dsa.inc"
  return Save(result);
}

using Examples = InOwnFolder;

TEST_F(Examples, TheSigningPageReservesAndSignsUnderAMark) {
  EXPECT_TRUE(absl::IsInvalidArgument(SigningExample()));
  ASSERT_TRUE(MakeKey());
  ASSERT_EQ(SigningExample(), absl::OkStatus());
  EXPECT_TRUE(Shell("keygrove verify --pub keys/key-000000.pub firmware.bin"));
  EXPECT_TRUE(Shell(R"(keygrove inspect --json keys/key-000000.key | grep '"next_index":"100"')"));
  EXPECT_FALSE(std::filesystem::is_empty("marks"));
}

TEST_F(Examples, TheSlhDsaPageSignsUnderItsContext) {
  ASSERT_TRUE(MakeStatelessKey());
  ASSERT_EQ(SlhDsaExample(), absl::OkStatus());
  const std::string verify = "keygrove verify --pub slh/key-000000.pub -p SLH-DSA-SHA2-128s";
  EXPECT_TRUE(Shell(verify + " --context boot firmware.bin"));
  EXPECT_FALSE(Shell(verify + " firmware.bin"));
}

}  // namespace
