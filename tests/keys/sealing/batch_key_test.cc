// Keys that share one encapsulation, between a real server and its callers.
#include "client/remote/unpacker.h"
#include "keys/private/key_file.h"
#include "tests/support/daemon.h"

namespace keygrove {
namespace {

class BatchEnvelopes : public Daemon {
 protected:
  static constexpr uint64_t kKeys = 40;

  BatchEnvelopes() {
    Start();
    spec_.set_params(kSmallSet);
    spec_.set_count(kKeys);
  }

  KeyMessages Generate(bool share_encapsulation = true) const {
    KeyMessages all;
    const auto keep = [&](const v1::Progress&, const KeyMessages& keys) {
      all.MergeFrom(keys);
      return absl::OkStatus();
    };
    EXPECT_OK(Connect()->Generate(spec_, keep, share_encapsulation));
    return all;
  }

  static absl::Status UnpackAlone(const Unpacker& unpacker, const v1::Key& key) {
    KeyMessages alone;
    *alone.Add() = key;
    return unpacker.UnpackAll(alone).status();
  }

  static bool AllHave(const KeyMessages& keys, v1::Envelope::Protection protection) {
    return !keys.empty() && std::ranges::all_of(keys, [&](const v1::Key& key) {
      return key.envelopes(0).protection() == protection;
    });
  }

  v1::KeySpec spec_;
};

TEST_F(BatchEnvelopes, KeysShareEncapsulationsAndNoSeedIsInTheOpen) {
  const Unpacker unpacker = Must(Unpacker::Create(spec_, recipient_));
  const KeyMessages keys = Generate();
  ASSERT_TRUE(AllHave(keys, v1::Envelope::PROTECTION_BATCH));
  const std::vector<KeyFiles> files = Must(unpacker.UnpackAll(keys));
  ASSERT_EQ(files.size(), kKeys);
  std::set<std::string> batch_keys;
  std::set<std::string> nonces;
  for (const v1::Key& key : keys) {
    const ByteView file = files[key.index()].private_files.at(0).content.Reveal();
    const PrivateKey opened = Must(DecodeKeyFile(file)).key;
    EXPECT_EQ(AsText(PublicKeyOf(opened)), key.public_key());
    EXPECT_EQ(key.SerializeAsString().find(AsText(opened.seeds.Reveal().last(24))),
              std::string::npos);
    batch_keys.insert(key.envelopes(0).batch_key());
    nonces.insert(key.envelopes(0).content().substr(0, 12));
  }
  EXPECT_LT(batch_keys.size(), kKeys);
  EXPECT_EQ(nonces.size(), kKeys);
}

TEST_F(BatchEnvelopes, ACallerThatDoesNotAskGetsAnEnvelopeEachAndTheyOpenToo) {
  const Unpacker unpacker = Must(Unpacker::Create(spec_, recipient_));
  const KeyMessages keys = Generate(/*share_encapsulation=*/false);
  EXPECT_TRUE(AllHave(keys, v1::Envelope::PROTECTION_CMS));
  EXPECT_EQ(Must(unpacker.UnpackAll(keys)).size(), kKeys);
}

TEST_F(BatchEnvelopes, KeysThatStaySealedGetAnEnvelopeEach) {
  spec_ = Spec(kSmallSet, 3);
  spec_.mutable_recipients(0)->set_omit_trailer(false);
  EXPECT_TRUE(AllHave(Generate(), v1::Envelope::PROTECTION_CMS));

  // One that came in a batch all the same could never be opened from its file.
  const Unpacker storing = Must(Unpacker::Create(spec_, std::nullopt));
  spec_.mutable_recipients(0)->set_omit_trailer(true);
  EXPECT_THAT(storing.UnpackAll(Generate()),
              IsError(absl::StatusCode::kInternal, "not sealed by itself"));
}

TEST_F(BatchEnvelopes, AChangedCutOrMisplacedEnvelopeIsRefused) {
  spec_.set_count(2);
  spec_.set_format("wolfssl");  // The client cannot check its content, so the envelope must do it.
  spec_.set_params("LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4");
  const Unpacker unpacker = Must(Unpacker::Create(spec_, recipient_));
  const KeyMessages keys = Generate();
  ASSERT_OK(UnpackAlone(unpacker, keys[0]));
  const auto opens_after = [&](const std::function<void(v1::Key&, v1::Envelope&)>& change) {
    v1::Key key = keys[0];
    change(key, *key.mutable_envelopes(0));
    return UnpackAlone(unpacker, key).ok();
  };
  const size_t size = keys[0].envelopes(0).content().size();
  for (const size_t at : {size_t{0}, size_t{11}, size_t{12}, size_t{28}, size - 17, size - 1}) {
    EXPECT_FALSE(opens_after([&](auto&, auto& e) { e.mutable_content()->at(at) ^= 1; })) << at;
    EXPECT_FALSE(opens_after([&](auto&, auto& e) { e.mutable_content()->resize(at); })) << at;
  }
  EXPECT_FALSE(opens_after([](auto&, auto& e) { e.mutable_batch_key()->back() ^= 1; }));
  EXPECT_FALSE(opens_after([](auto&, auto& e) { e.clear_batch_key(); }));
  EXPECT_FALSE(opens_after([](auto& key, auto&) { key.set_index(1); }));
  EXPECT_FALSE(opens_after([&](auto& key, auto&) { key.set_public_key(keys[1].public_key()); }));
  EXPECT_FALSE(opens_after([&](auto&, auto& e) { e = keys[1].envelopes(0); }));
}

TEST_F(BatchEnvelopes, EachKeyOfAnOperationOpensWithoutThoseBeforeIt) {
  const Unpacker unpacker = Must(Unpacker::Create(spec_, recipient_));
  const std::unique_ptr<Client> client = Connect();
  const std::string id = Must(client->Submit(spec_, "batch", /*share_encapsulation=*/true)).id();
  Finished(*client, spec_, "batch");
  ASSERT_OK(client->Acknowledge(id, kKeys - 1).status());
  const v1::Key last = Must(FetchAll(*client, id, kKeys - 1)).at(0);
  EXPECT_EQ(last.envelopes(0).protection(), v1::Envelope::PROTECTION_BATCH);
  EXPECT_OK(UnpackAlone(unpacker, last));
}

}  // namespace
}  // namespace keygrove
