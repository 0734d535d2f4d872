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
#include "engine/device.h"
#include "engine/device_pool.h"
#include "engine/engine.h"
#include "engine/key_layout.h"
#include "engine/order.h"
#include "engine/race.h"
#include "engine/route.h"
#include "kernels/backend.h"
#include "kernels/tree_input.h"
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

// These two override what was pure at the release, so a new pure method stops the build.

class OwnBackend final : public Backend {
 public:
  explicit OwnBackend(std::unique_ptr<Backend> inner) : inner_(std::move(inner)) {}

  absl::StatusOr<BatchShape> ShapeFor(const LeafParams& params) override {
    return inner_->ShapeFor(params);
  }
  absl::StatusOr<std::vector<SubtreeResult>> Compute(const LeafParams& params,
                                                     absl::Span<const SubtreeJob> jobs) override {
    return inner_->Compute(params, jobs);
  }

 private:
  std::unique_ptr<Backend> inner_;
};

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

Order SmallOrder() {
  Order order;
  order.params = FindParameterSet(kSet).value();
  order.seeds = SecretBytes(RulesFor(order.params.top()).SeedSize(order.params.top()));
  order.verification = Verification::kFull;
  return order;
}

absl::StatusOr<std::shared_ptr<const GeneratedKey>> MakeKey(Engine& engine) {
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Generation> generation, engine.Start(SmallOrder()));
  const Progress progress = generation->Await(0, absl::Minutes(1));
  KG_RETURN_IF_ERROR(progress.status);
  return generation->Keys(0, 1).at(0);
}

Node PlainRoot(const Order& order) {
  const TreeParams& top = order.params.top();
  return PlainSubtree(RulesFor(top).TreeFromSeeds(top, *order.seeds), RootOf(top));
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

TEST(ReleasedEngine, WithDefaultOptionsItPlansAndMakesAKey) {
  Engine engine({});
  const Order order = SmallOrder();
  EXPECT_EQ(Validate(order), absl::OkStatus());
  EXPECT_EQ(KeyLayout(order).leaves(), 32);
  const Estimate estimate = engine.EstimateFor(order).value();
  EXPECT_FALSE(estimate.devices.empty());
  const Route route = engine.RouteFor(order).value();
  EXPECT_NE(route.makers & Only(Race().Pick(route, route.makers)), 0);
  const std::shared_ptr<const GeneratedKey> made = MakeKey(engine).value();
  const PrivateKey& key = made->key();
  EXPECT_EQ(key.public_key.root, PlainRoot(order));
}

TEST(ReleasedEngine, ItComputesOnAUsersBackEnd) {
  DeviceSources sources = DeviceSources::ThisMachine();
  sources.cpu = [all = sources.cpu] {
    std::unique_ptr<Backend> portable = std::move(all().at(0).backend).value();
    std::vector<BackendOffer> offers;
    offers.push_back({"own", std::make_unique<OwnBackend>(std::move(portable))});
    return offers;
  };
  const Device::FaultLog log = [](const Device& device, const absl::Status& reason) {
    ADD_FAILURE() << device.info().name << ": " << reason;
  };
  Engine engine({1, sources, log});
  EXPECT_EQ(MakeKey(engine).value()->backend, "own");

  const Order order = SmallOrder();
  const TreeParams& top = order.params.top();
  Wiped<TreeInput> input;
  FillTreeInput(RulesFor(top).TreeFromSeeds(top, *order.seeds), input.value);
  const SubtreeJob job = {&input.value, RootOf(top), {}};
  DevicePool pool(1, sources, log);
  const Station station = pool.Choose(order, KeyLayout(order)).value().stations.at(0);
  EXPECT_EQ(station.device->backend().Compute(top.leaf, {job}).value().at(0).root,
            PlainRoot(order));
}

}  // namespace
}  // namespace keygrove
