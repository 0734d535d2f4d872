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
