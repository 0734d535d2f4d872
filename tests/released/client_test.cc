// A program written against the first release of //client.
#include "client/client.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/deliver.h"
#include "engine/engine.h"
#include "keygrove/v1/key_service.pb.h"
#include "keys/key_pair.h"
#include "keys/openssl.h"
#include "keys/passphrase.h"
#include "schemes/bytes.h"
#include "schemes/key.h"
#include "schemes/owned.h"
#include "schemes/params.h"
#include "schemes/scheme.h"
#include "schemes/secret.h"
#include "schemes/status_macros.h"
#include "schemes/wire.h"
#include "service/layout.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSet = "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2";

// Holds one operation in memory, so that DeliverOnce needs no server process.
class OwnClient final : public Client {
 public:
  absl::Status Generate(const v1::KeySpec& spec, const Receiver& receive) override {
    return inner_->Generate(spec, receive);
  }
  absl::StatusOr<v1::Operation> Submit(const v1::KeySpec& spec,
                                       const std::string& /*request_id*/) override {
    KG_RETURN_IF_ERROR(Generate(spec, [&](const v1::Progress& progress, const KeyMessages& keys) {
      *operation_.mutable_progress() = progress;
      keys_.MergeFrom(keys);
      return absl::OkStatus();
    }));
    operation_.set_id("only");
    operation_.set_state(v1::Operation::STATE_SUCCEEDED);
    return operation_;
  }
  absl::Status Fetch(const std::string& /*operation*/, uint64_t first,
                     const Receiver& receive) override {
    return receive(operation_.progress(), KeyMessages(keys_.begin() + first, keys_.end()));
  }
  absl::StatusOr<v1::Operation> Acknowledge(const std::string& /*operation*/,
                                            uint64_t count) override {
    operation_.mutable_progress()->set_keys_acknowledged(count);
    return operation_;
  }
  absl::StatusOr<v1::Operation> Cancel(const std::string& /*operation*/) override {
    return operation_;
  }
  absl::StatusOr<v1::ListOperationsResponse> ListOperations(const std::string& /*page*/) override {
    v1::ListOperationsResponse response;
    *response.add_operations() = operation_;
    return response;
  }
  absl::StatusOr<v1::EstimateResponse> Estimate(const v1::KeySpec& spec) override {
    return inner_->Estimate(spec);
  }
  absl::StatusOr<v1::ListParameterSetsResponse> ListParameterSets() override {
    return inner_->ListParameterSets();
  }
  absl::StatusOr<v1::ListDevicesResponse> ListDevices() override { return inner_->ListDevices(); }
  absl::StatusOr<v1::BenchmarkResponse> Benchmark(const v1::BenchmarkRequest& request) override {
    return inner_->Benchmark(request);
  }
  void Interrupt() override { inner_->Interrupt(); }
  bool interrupted() const override { return inner_->interrupted(); }

 private:
  const std::unique_ptr<Client> inner_ = Client::Embedded({}).value();
  v1::Operation operation_;
  KeyMessages keys_;
};

fs::path NewFolder(const std::string& name) {
  fs::path folder = fs::path(testing::TempDir()) / name;
  fs::remove_all(folder);
  return folder;
}

TEST(ReleasedClient, AnEmbeddedServerStoresOneSectorLockedAndOneSealed) {
  EngineOptions options;
  options.threads = 1;
  const std::unique_ptr<Client> client =
      Client::Embedded(std::move(options), KeyPair::Generate(KeyUse::kIssuer).value()).value();
  const KeyPair vault = KeyPair::Generate(KeyUse::kRecipient).value();
  const Passphrase passphrase{SecretBytes(AsBytes("secret"))};
  std::string public_key;
  Delivery delivery;
  delivery.spec.set_params(kSet);
  delivery.spec.set_sectors(2);
  delivery.spec.add_recipients();
  delivery.spec.add_recipients()->set_public_key(AsText(vault.public_half().der()));
  delivery.folder = NewFolder("embedded");
  delivery.first_number = 7;
  delivery.passphrase = &passphrase;
  delivery.observe = [&](const v1::Progress&, const KeyMessages& keys) {
    for (const v1::Key& key : keys) public_key = key.public_key();
    return absl::OkStatus();
  };
  uint64_t stored = 0;
  ASSERT_EQ(GenerateInto(*client, delivery, stored), absl::OkStatus());
  EXPECT_EQ(stored, 1);
  EXPECT_TRUE(fs::exists(delivery.folder / "key-000007.sector-0.key"));
  EXPECT_TRUE(fs::exists(delivery.folder / "key-000007.sector-1.key.sealed"));
  EXPECT_EQ(ParamsName(ParsePublicKey(AsBytes(public_key)).at(0)), kSet);
  delivery.spec.clear_recipients();
  EXPECT_EQ(client->Estimate(delivery.spec).value().params().signatures(), "32");
}

TEST(ReleasedClient, DeliverOnceStoresAndAcknowledgesThroughAUsersClient) {
  OwnClient client;
  Delivery delivery;
  delivery.spec.set_params(kSet);
  delivery.spec.set_count(2);
  delivery.folder = NewFolder("once");
  delivery.patience = absl::ZeroDuration();
  delivery.notify = [](std::string_view) {};
  delivery.cancel_if_interrupted = [] { return true; };
  uint64_t stored = 0;
  ASSERT_EQ(DeliverOnce(client, delivery, stored), absl::OkStatus());
  EXPECT_EQ(stored, 2);
  EXPECT_TRUE(fs::exists(delivery.folder / "key-000001.key"));
  EXPECT_EQ(client.ListOperations("").value().operations(0).progress().keys_acknowledged(), 2);
}

TEST(ReleasedClient, AnAbsentServerIsUnavailableAndAnAbsentIdentityIsInvalid) {
  const std::unique_ptr<Client> client = Client::Connect("unix:absent.sock").value();
  EXPECT_TRUE(absl::IsUnavailable(client->ListDevices().status()));
  const IdentityFolder identity = {"absent"};
  EXPECT_TRUE(absl::IsInvalidArgument(Client::Connect("localhost:7443", identity).status()));
}

TEST(ReleasedLayout, NamesTheDocumentedFiles) {
  const ConfigFolder config = {"config"};
  EXPECT_EQ(config.policy(), "config/policy.toml");
  EXPECT_EQ(StateFolder{config.default_state()}.database(), "config/state/operations.db");
  EXPECT_EQ(IdentityFolder{"alice"}.certificate(), "alice/client.crt");
}

TEST(ReleasedKeyPair, APublicHalfThatOpenSslEncodedVerifies) {
  const KeyPair issuer = KeyPair::Generate(KeyUse::kIssuer).value();
  const Bytes der = ToDer(&i2d_PUBKEY, issuer.get());
  const Owned<EVP_PKEY, EVP_PKEY_free> decoded = FromDer<EVP_PKEY_free>(&d2i_PUBKEY, der);
  EXPECT_NE(decoded, nullptr);
  const PublicHalf half =
      PublicHalf::Parse(AsBytes(ToPem("PUBLIC KEY", der)), KeyUse::kIssuer).value();
  EXPECT_TRUE(half.Verifies("use", der, issuer.Sign("use", der).value()));
}

}  // namespace
}  // namespace keygrove
