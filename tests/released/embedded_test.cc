// The calls of Client on a service in this process. client/client.h must suffice for all of them.
#include "client/client.h"
#include "tests/released/own_folder.h"

namespace keygrove {
namespace {

using ReleasedEmbedded = InOwnFolder;

TEST_F(ReleasedEmbedded, EstimatesListsAndGeneratesSealedKeys) {
  const auto client = Client::Embedded({}, KeyPair::Generate(KeyUse::kIssuer).value()).value();
  const KeyPair vault = KeyPair::Generate(KeyUse::kRecipient).value();
  v1::KeySpec spec;
  spec.set_params("LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2");
  spec.set_count(2);
  spec.add_recipients()->set_public_key(AsText(vault.public_half().der()));
  EXPECT_EQ(client->Estimate(spec).value().params().signatures(), "32");
  EXPECT_GT(client->ListParameterSets().value().ByteSizeLong(), 0);
  EXPECT_GT(client->ListDevices().value().devices_size(), 0);

  KeyMessages all;
  const auto keep = [&](const v1::Progress&, const KeyMessages& keys) {
    all.MergeFrom(keys);
    return absl::OkStatus();
  };
  ASSERT_EQ(client->Generate(spec, keep), absl::OkStatus());
  ASSERT_EQ(all.size(), 2);
  EXPECT_EQ(all[1].envelopes(0).protection(), v1::Envelope::PROTECTION_CMS);
}

}  // namespace
}  // namespace keygrove
