// Other tools' private keys and the profiles, through `keygrove gen`. tests/peers runs the tools.
#include "keys/formats/format.h"
#include "base/environment.h"
#include "keys/formats/foreign_key.h"
#include "tests/support/child.h"
#include "tests/support/signing.h"
#include "tests/support/vectors.h"

namespace keygrove {
namespace {

using testing::HasSubstr;

class Formats : public testing::Test {
 protected:
  Outcome Gen(const Words& more) const {
    std::filesystem::remove_all(scratch_ / "keys");
    return Keygrove(Words{"gen", "--out", scratch_ / "keys"} + more);
  }
  Outcome GenFrom(const std::string& seeds, const std::string& params, const std::string& format,
                  const Words& more = {}) const {
    Spit(scratch_ / "seeds", seeds);
    // An account makes a seeded key in another tool's format only once.
    std::filesystem::remove_all(AccountFolder().value());
    return Gen(Words{"-p", params, "--format", format, "--seed-file", scratch_ / "seeds"} + more);
  }
  std::string Made(const std::string& suffix) const { return Slurp(stem_ + suffix); }

  // Our own signer, from the same seeds, must make the tool's very signature.
  static void ExpectSameSignature(const Fields& sample, const std::string& folder,
                                  const std::string& seeds) {
    Order order = SeededOrder(Set(sample.at("params")), FromHex(seeds));
    order.range = {std::stoull(sample.at("signature_index")), SignatureCount(order.params)};
    PrivateKey key = KeyFrom(std::move(order));
    const std::string message = Slurp(folder + sample.at("message"));
    EXPECT_TRUE(AsText(Must(Sign(FastHasher(), key, MessageIn(AsBytes(message))))) ==
                Slurp(folder + sample.at("signature")))
        << sample.at("signature");
  }

  ScratchFolder scratch_;
  const std::string stem_ = scratch_ / "keys/key-000000";
};

TEST_F(Formats, XmssReferencesSamplesAreReproducedByteForByte) {
  SKIP_WITHOUT_VECTORS();
  const std::string folder = SharedPath("samples/xmss-reference/");
  const std::vector<Fields> samples = ReadJsonLines(Slurp(folder + "index.jsonl"));
  ASSERT_FALSE(samples.empty());
  for (const Fields& sample : samples) {
    if (kSanitized && sample.at("params") != "XMSSMT-SHA2_40/8_192") continue;
    const std::string seeds = sample.at("sk_seed") + sample.at("sk_prf") + sample.at("pub_seed");
    ASSERT_THAT(GenFrom(seeds, sample.at("params"), sample.at("format")), Succeeds());
    EXPECT_TRUE(Made(".key") == Slurp(folder + sample.at("key"))) << sample.at("key");
    EXPECT_EQ(Made(".pub"), Slurp(folder + sample.at("pub")));
    ExpectSameSignature(sample, folder, seeds);
  }
}

TEST_F(Formats, HashSigsSamplesAreReproducedByteForByte) {
  SKIP_WITHOUT_VECTORS();
  const std::string folder = SharedPath("samples/hash-sigs/");
  const std::vector<Fields> samples = ReadJsonLines(Slurp(folder + "index.jsonl"));
  ASSERT_FALSE(samples.empty());
  for (const Fields& sample : samples) {
    if (kSanitized && Set(sample.at("params")).top().height > 5) continue;
    const std::string seeds = sample.at("i") + sample.at("seed");
    ASSERT_THAT(GenFrom(seeds, sample.at("params"), "hash-sigs"), Succeeds());
    EXPECT_EQ(Made(".prv"), Slurp(folder + sample.at("prv")));
    EXPECT_EQ(Made(".pub"), Slurp(folder + sample.at("pub")));
    const std::string aux = Slurp(folder + sample.at("aux"));
    if (sample.at("aux_full") == "true") {
      EXPECT_TRUE(Made(".aux") == aux) << sample.at("aux");
    } else {
      // The tool kept fewer levels than we do, so its mask and its tag differ.
      const size_t nodes = aux.size() - 4 - 32;
      EXPECT_TRUE(Made(".aux").substr(4, nodes) == aux.substr(4, nodes)) << sample.at("aux");
      EXPECT_EQ(ToHex(AsBytes(Made(".aux").substr(0, 4))), "80002aaa");
    }
    ExpectSameSignature(sample, folder, seeds);
  }
}

TEST_F(Formats, EachHasThePublicKeyOfItsSeedsAndTheSizeThatWasEstimated) {
  const std::string lms = "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W2";
  const std::string xmss = "XMSSMT-SHA2_20/4_256";
  const std::string hss = lms + "," + lms;
  for (const std::string& format : FormatNames()) {
    for (const std::string& params : {lms, hss, xmss}) {
      if (!Must(FindFormat(format))->Plan(Set(params)).ok() || (kSanitized && params != lms))
        continue;
      const std::string seeds(params == xmss ? 192 : 96, '7');
      const Fields estimate =
          ReadJsonLines(GenFrom(seeds, params, format, {"--dry-run", "--json"}).out).at(0);
      ASSERT_THAT(GenFrom(seeds, params, format), Succeeds());
      const size_t size =
          format == "hash-sigs" ? Made(".prv").size() + Made(".aux").size() : Made(".key").size();
      EXPECT_EQ(estimate.at("private_key_bytes"), std::to_string(size)) << format << " " << params;
      const Bytes own = PublicKeyOf(KeyFrom(SeededOrder(Set(params), FromHex(seeds))));
      const bool has_older_derivation = format == "bouncycastle" && params == xmss;
      EXPECT_EQ(Made(".pub") != AsText(own), has_older_derivation) << format << " " << params;
    }
  }
}

TEST_F(Formats, WhatAToolCannotHoldIsRefusedBeforeAnyWork) {
  const std::string tall = "LMS_SHA256_M32_H25/LMOTS_SHA256_N32_W8";
  const std::string two_tall = tall + "," + tall;
  for (const auto& [flags, reason] : std::vector<std::pair<Words, std::string>>{
           {{"bouncycastle", "-p", "XMSS-SHA2_20_192"}, "not SP 800-208's"},
           {{"botan", "-p", "XMSSMT-SHA2_60/3_256"}, "no XMSS^MT"},
           {{"hash-sigs", "-p", kEndlessSet}, "n = 32"},
           {{"xmss-reference", "-p", tall}, "XMSS and XMSS^MT only"},
           {{"wolfssl", "-p", two_tall}, "only some SHA-256 sets"},
           {{"wolfssl-lms-state", "-p", two_tall}, "single LMS tree"},
           {{"hash-sigs", "-p", tall, "--sectors", "2"}, "only the keygrove format"},
           {{"botan", "-p", tall, "--bds-k", "5"}, "only the keygrove format"},
           {{"keygrove", "-p", tall, "--profile", "caliptra"}, "M24_H15"},
           {{"keygrove", "-p", tall, "--profile", "cnsa2"}, "M24"},
           {{"keygrove", "-p", kEndlessSet, "--profile", "wolfboot"}, "n = 32"}}) {
    EXPECT_THAT(Gen(Words{"--format"} + flags), Exits(2, reason));
    EXPECT_FALSE(std::filesystem::exists(scratch_ / "keys"));
  }
  EXPECT_THAT(Gen({"--format", "botan", "-p", kSmallSet}), Exits(0, "rebuilds every tree"));
}

TEST_F(Formats, AnotherToolsKeyThatIsCutOrChangedNamesAListedSetOrNone) {
  const std::string lms = "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W2";
  const std::string hss = lms + "," + lms;
  const std::string xmss = "XMSSMT-SHA2_20/4_256";
  for (const auto& [format, params] : {std::pair("botan", hss),
                                       {"bouncycastle", hss},
                                       {"bouncycastle", xmss},
                                       {"wolfboot", hss},
                                       {"wolfssl-lms-state", lms},
                                       {"xmss-reference", xmss}}) {
    ASSERT_THAT(Gen({"-p", params, "--format", format}), Succeeds());
    const Bytes file = ToBytes(AsBytes(Made(".key")));
    ASSERT_EQ(ReadForeignKey(file).value().params.name, params);
    for (size_t at = 0; at < std::min<size_t>(file.size(), 200); ++at) {
      Bytes changed = file;
      changed[at] ^= 0x83;
      for (const Bytes& damaged : {changed, Bytes(file.begin(), file.begin() + at)}) {
        const std::optional<ForeignKey> key = ReadForeignKey(damaged);
        EXPECT_TRUE(!key.has_value() ||
                    (CheckListed(key->params).ok() && key->next_index <= key->end_index))
            << format << " at " << at;
      }
    }
  }
}

TEST_F(Formats, CaliptraGetsBareKeysAndSignatures) {
  if (kSanitized) GTEST_SKIP() << "its tree takes minutes";
  ASSERT_THAT(Gen({"--profile", "caliptra"}), Succeeds());
  EXPECT_EQ(Made(".pub").size(), 48);
  EXPECT_EQ(ToHex(AsBytes(Made(".pub").substr(0, 8))), "0000000c00000007");
  Spit(scratch_ / "digest", std::string(48, 'd'));
  EXPECT_EQ(Keygrove({"sign", "--key", stem_ + ".key", scratch_ / "digest"}).err, "");
  EXPECT_EQ(Slurp(scratch_ / "digest.sig").size(), 1620);
  EXPECT_THAT(Keygrove({"verify", "--pub", stem_ + ".pub", scratch_ / "digest"}), Succeeds());
  Spit(scratch_ / "image", "not a digest");
  EXPECT_THAT(Keygrove({"sign", "--key", stem_ + ".key", scratch_ / "image"}),
              Exits(2, "48-byte digest"));
}

TEST_F(Formats, WolfBootGetsItsSigningToolsFile) {
  const std::string level = "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W2";
  EXPECT_THAT(Gen({"--profile", "wolfboot"}), Exits(2, "--params"));
  ASSERT_THAT(Gen({"--profile", "wolfboot", "-p", level + "," + level}), Succeeds());
  EXPECT_EQ(Made(".pub").size(), 60);
  EXPECT_EQ(Made(".key").substr(64), Made(".pub"));
  EXPECT_THAT(Gen({"--profile", "cnsa2", "--dry-run"}).out, HasSubstr("LMS_SHA256_M24_H20"));
}

TEST_F(Formats, PubAndCertWriteWhatOpenSslParsesAndOverwriteNoKey) {
  const std::string openssl = ToolNamed("KEYGROVE_OPENSSL");
  if (openssl.empty()) GTEST_SKIP() << "tools/test provides openssl";
  ASSERT_THAT(Gen({"-p", kSmallHss}), Succeeds());
  const Words to_der = {"pub", "--in", stem_ + ".pub", "--to", "der", "--out"};
  ASSERT_THAT(Keygrove(to_der + Words{scratch_ / "der"}), Succeeds());
  EXPECT_THAT(Keygrove(to_der + Words{scratch_ / "der"}), Succeeds());
  EXPECT_THAT(Keygrove(to_der + Words{stem_ + ".key"}), Exits(2, "private key"));
  EXPECT_THAT(Keygrove(to_der + Words{stem_ + ".pub"}), Exits(2, "exists"));
  EXPECT_THAT(Child({openssl, "asn1parse", "-inform", "DER", "-in", scratch_ / "der"}).Wait().out,
              HasSubstr("BIT STRING"));
  EXPECT_THAT(Keygrove({"cert", "--key", stem_ + ".key", "--subject", "/O=Example/CN=Root", "--out",
                        scratch_ / "root.pem"})
                  .out,
              HasSubstr("index 0"));
  EXPECT_EQ(ReadKey(stem_ + ".key").spent, 1);
  EXPECT_THAT(Child({openssl, "x509", "-noout", "-text", "-in", scratch_ / "root.pem"}).Wait().out,
              testing::AllOf(HasSubstr("O=Example, CN=Root"), HasSubstr("CA:TRUE")));
  EXPECT_EQ(Keygrove({"pub", "--in", scratch_ / "root.pem", "--to", "raw"}).out, Made(".pub"));
}

}  // namespace
}  // namespace keygrove
