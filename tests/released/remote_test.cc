// The C++ example of docs/reference/cpp.md, as it is printed, and the other calls on a real server.
#include "client/client.h"
#include "client/remote/deliver.h"
#include "tests/released/own_folder.h"

namespace keygrove {
namespace {

constexpr const char* kPolicy = R"(version = 1
[callers.unix-socket]
methods = ["Generate", "Submit", "Fetch", "Acknowledge", "Cancel", "ListOperations"]
params = ["*"]
recipients = ["*"]
max_batch = 3
compressions_per_day = 1e9
admin = true
)";

absl::Status Example() {
#include "tests/released/api.inc"
  return absl::OkStatus();
}

class ReleasedRemote : public InOwnFolder {
 protected:
  void SetUp() override {
    ASSERT_TRUE(Shell("keygroved init config"));
    std::ofstream("config/policy.toml") << kPolicy;
    // The timeout ends the server if this test dies before TearDown.
    ASSERT_TRUE(
        Shell("timeout 300 keygroved serve --config config --listen unix:keygrove.sock "
              "--drain-seconds 0 & echo $! >pid"));
    client_ = Client::Connect("unix:keygrove.sock").value();
    ASSERT_EQ(client_->AwaitServer(absl::Minutes(1)), absl::OkStatus());
  }
  void TearDown() override { EXPECT_TRUE(Shell("kill $(cat pid)")); }

  std::unique_ptr<Client> client_;
};

TEST_F(ReleasedRemote, TheApiPageDeliversThreeKeysThroughAnOperation) {
  ASSERT_EQ(Example(), absl::OkStatus());
  EXPECT_TRUE(Shell("keygrove sign --key keys/key-000002.key firmware.bin"));
  EXPECT_TRUE(Shell("keygrove verify --pub keys/key-000002.pub firmware.bin"));
  EXPECT_EQ(client_->ListOperations("").value().operations_size(), 1);
  EXPECT_EQ(client_->ListAllOperations("").value().operations_size(), 1);
  EXPECT_EQ(client_->ListQuotas().status(), absl::OkStatus());
}

TEST_F(ReleasedRemote, GenerateIntoNeedsNoOperation) {
  Delivery delivery;
  delivery.spec.set_params("LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2");
  delivery.folder = "keys";
  uint64_t stored = 0;
  ASSERT_EQ(GenerateInto(*client_, delivery, stored), absl::OkStatus());
  EXPECT_EQ(stored, 1);
  EXPECT_TRUE(Shell("keygrove sign --key keys/key-000000.key firmware.bin"));
  EXPECT_EQ(client_->ListOperations("").value().operations_size(), 0);
}

TEST_F(ReleasedRemote, AnOperationIsSubmittedFetchedAndAcknowledged) {
  const KeyPair vault = KeyPair::Generate(KeyUse::kRecipient).value();
  v1::KeySpec spec;
  spec.set_params("LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2");
  spec.add_recipients()->set_public_key(AsText(vault.public_half().der()));
  const std::string id = client_->Submit(spec, "first").value().id();
  int fetched = 0;
  const auto count = [&](const v1::Progress&, const KeyMessages& keys) {
    fetched += keys.size();
    return absl::OkStatus();
  };
  ASSERT_EQ(client_->Fetch(id, 0, count), absl::OkStatus());
  EXPECT_EQ(fetched, 1);
  EXPECT_EQ(client_->Acknowledge(id, 1).value().progress().keys_acknowledged(), 1);
  EXPECT_TRUE(absl::IsNotFound(client_->Cancel("none").status()));
}

TEST(ReleasedConnect, AnAbsentServerIsUnavailableAndAnAbsentIdentityIsInvalid) {
  const std::unique_ptr<Client> client = Client::Connect("unix:absent.sock").value();
  EXPECT_TRUE(absl::IsUnavailable(client->ListDevices().status()));
  const IdentityFolder identity = {"absent"};
  EXPECT_TRUE(absl::IsInvalidArgument(Client::Connect("localhost:7443", identity).status()));
}

}  // namespace
}  // namespace keygrove
