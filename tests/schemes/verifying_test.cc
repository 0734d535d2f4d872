// The experimental schemes' names, sizes and verifiers.
#include <numeric>

#include "engine/plans/signature_plan.h"
#include "keys/formats/format.h"
#include "keys/public/public_key_forms.h"
#include "schemes/k2sn/one_time_key.h"
#include "schemes/table.h"
#include "tests/support/signing.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

constexpr char kWotsBr[] = "XMSS-BR-SHA2_10_256";
constexpr char kWotsC[] = "XMSS-C520-SHA2_10_256";
constexpr char kHaraka[] = "SPHINCS+-Haraka-128f";

const Bytes kFirmware = {1, 2, 3};

Bytes SignatureBy(PrivateKey& key) {
  if (!key.params.stateless) return Must(Sign(FastHasher(), key, MessageIn(kFirmware)));
  const MessageDigest digest = Must(DigestToSign(key.params, key.seeds, key.public_key,
                                                 key.public_key.public_seed, MessageIn(kFirmware)));
  return Must(SignOnEngine(SharedEngine(), key, {digest})).at(0);
}

absl::Status Verdict(const PublicKey& key, ByteView signature) {
  return Verify(FastHasher(), key, signature, MessageIn(kFirmware)).status();
}

// An XMSS variant's lowest tree takes the sanitizers long, so all tests share one of each.
PrivateKey SharedKey(const std::string& params) {
  static auto* const kKeys = new std::map<std::string, PrivateKey>;
  if (!kKeys->contains(params)) kKeys->emplace(params, NewKey(params));
  return Reloaded(kKeys->at(params));
}

TEST(ExperimentalNames, TakeAnyCaseAndGiveTheUsualSpelling) {
  for (const auto& [typed, name] : {std::pair("xmss-c-sha2_16_256", "XMSS-C640-SHA2_16_256"),
                                    {" gmss-sha2_h10w4, h10w8 ", "GMSS-SHA2_H10W4,H10W8"},
                                    {"GMSS-SHA2_H20W9", "MSS-SHA2_H20W9"},
                                    {"k2sn-mss_h4", "K2SN-MSS_H4"}}) {
    EXPECT_EQ(Set(typed).name, name);
    EXPECT_OK(CheckListed(Set(typed)));
  }
}

TEST(ExperimentalNames, PastALimitAreRefusedWithTheCause) {
  for (const auto& [name, cause] : {std::pair("XMSS-C701-SHA2_10_256", "trials for each signature"),
                                    {"XMSS-C961-SHA2_10_256", "more than a digest's digits"},
                                    {"XMSS-C479-SHA2_10_256", "would only slow"},
                                    {"XMSS-C640-SHA2_12_256", "height of 10, 16 or 20"},
                                    {"MSS-SHA2_H3W4", "H from 4 to 20"},
                                    {"MSS-SHA2_H21W4", "H from 4 to 20"},
                                    {"MSS-SHA2_H10W5", "W of 2, 3, 4, 8 or 9"},
                                    {"GMSS-SHA2_H4W4,", "named like"},
                                    {"GMSS-SHA2_H4W4,H4W4,H4W4,H4W4,H4W4", "up to four layers"},
                                    {"K2SN-MSS_H21", "H from 4 to 20"}}) {
    EXPECT_THAT(FindParameterSet(name), IsError(kInvalidArgument, cause)) << name;
  }
}

TEST(ExperimentalSets, HaveThePublishedSizes) {
  for (const auto& [name, size] : {std::pair(kWotsBr, 2508),
                                   {"XMSS-C640-SHA2_10_256", 2412},
                                   {"MSS-SHA2_H10W4", 2468},
                                   {"K2SN-MSS_H20", 21332}}) {
    EXPECT_EQ(WireFor(Set(name).top()).SignatureSize(Set(name)), size) << name;
  }
}

TEST(ExperimentalSets, FitNoOtherToolsFormatAndNoIdentifier) {
  for (const ParameterSet& set : ExperimentalSets()) {
    if (!CheckLeafKinds(set).ok()) continue;
    EXPECT_EQ(std::ranges::count(AllParameterSets(), set), 0);
    for (const std::string& format : FormatNames()) {
      EXPECT_EQ(Must(FindFormat(format))->Plan(set).ok(), format == kOwnFormat) << format;
    }
    EXPECT_THAT(EncodePublicKeyAs({set.top(), set.levels.size(), {}, {}}, "der"),
                IsError(kInvalidArgument, "is experimental"));
  }
}

TEST(ExperimentalVerifiers, RejectEveryDamagedFieldAndEveryOtherLength) {
  for (const char* params : {kWotsBr, kWotsC, "GMSS-SHA2_H4W3,H4W2", "K2SN-MSS_H4", kHaraka}) {
    if (absl::IsUnavailable(FindParameterSet(params).status())) continue;
    PrivateKey key = SharedKey(params);
    const Bytes good = SignatureBy(key);
    ASSERT_OK(Verdict(key.public_key, good)) << params;
    // Every byte of the short fields, which come first, and at least one of each node.
    const size_t stride = kSanitized ? 509 : 13;
    for (size_t at = 0; at < good.size(); at += at < 48 ? 1 : stride) {
      Bytes damaged = good;
      damaged[at] ^= 1 << at % 8;
      EXPECT_EQ(Verdict(key.public_key, damaged).code(), kDataLoss) << params << " at " << at;
    }
    for (const size_t size : {size_t{0}, good.size() - 1, good.size() + 1}) {
      Bytes resized = good;
      resized.resize(size);
      EXPECT_EQ(Verdict(key.public_key, resized).code(), kDataLoss) << params;
    }
    EXPECT_EQ(Verify(FastHasher(), key.public_key, good, MessageIn({})).status().code(), kDataLoss);
    key.public_key.root.bytes[0] ^= 1;
    EXPECT_EQ(Verdict(key.public_key, good).code(), kDataLoss) << params;
  }
}

TEST(Gmss, RejectsEachLayersLeafNumberPastItsTree) {
  PrivateKey key = NewKey("GMSS-SHA2_H4W3,H4W2");
  const Bytes good = SignatureBy(key);
  for (const size_t at : {0, 4 + (133 + 4) * 32}) {
    Bytes damaged = good;
    damaged[at] = 16;
    EXPECT_THAT(Verdict(key.public_key, damaged), IsError(kDataLoss, "out of range"));
  }
}

// The next signature with this counter, whatever its digest's sum, and with the chains at `digits`.
Bytes SignatureWith(const PrivateKey& key, uint64_t counter,
                    const std::function<Digits(const Node&)>& digits) {
  Signature parts = DraftSignature(key);
  TreeSignature& part = parts[0];
  part.counter = counter;
  const Bytes prefix =
      TreeRulesFor(part.tree.params)
          .MessagePrefix(key.public_key.root, part.tree, part.leaf, part.randomizer);
  const Node digest = Must(UncountedHash::Of(prefix, MessageIn(kFirmware))).DigestWith(counter);
  part.values =
      ChainRulesFor(part.tree.params.leaf).StartChains(part.tree, part.leaf, digits(digest));
  return WireFor(part.tree.params).EncodeSignature(parts);
}

TEST(WotsC, AcceptsItsTargetSumAndNoOther) {
  const PrivateKey key = SharedKey(kWotsC);
  std::set<uint32_t> sums;
  for (uint64_t counter = 0; counter < 200 || !sums.contains(520); ++counter) {
    uint32_t sum = 0;
    const Bytes signature = SignatureWith(key, counter, [&](const Node& digest) {
      sum = DigitSum(digest);
      return DigitsOf(key.params.top().leaf, digest);
    });
    EXPECT_EQ(Verdict(key.public_key, signature).ok(), sum == 520) << sum;
    sums.insert(sum);
  }
  EXPECT_GT(*sums.rbegin(), 520);
}

TEST(WotsBr, AcceptsOnlyThePaddedChecksum) {
  const PrivateKey key = SharedKey(kWotsBr);
  for (const int padding : {0, 11, 12}) {
    const Bytes signature = SignatureWith(key, 7, [&](const Node& digest) {
      Digits digits = DigitsOf(key.params.top().leaf, digest);
      digits[64] += padding;
      return digits;
    });
    EXPECT_EQ(Verdict(key.public_key, signature).ok(), padding == 12) << padding;
  }
}

TEST(WotsBr, LessItsCounterAndPaddingIsStandardXmssOfTheMessageAndCounter) {
  const PrivateKey key = SharedKey(kWotsBr);
  Bytes signature = SignatureWith(
      key, 7, [&](const Node& digest) { return DigitsOf(key.params.top().leaf, digest); });
  signature.erase(signature.begin() + 36, signature.begin() + 44);
  PublicKey standard = key.public_key;
  standard.top = Set("XMSS-SHA2_10_256").top();
  const Bytes counted = Join({kFirmware, BigEndian(7, 8)});
  EXPECT_OK(Verify(PlainHasher(), standard, signature, MessageIn(counted)).status());
}

TEST(XmssVariants, AreNeverReadAsEachOtherOrAsXmss) {
  std::vector<std::pair<PublicKey, Bytes>> made;
  for (const char* params : {kWotsBr, kWotsC, "XMSS-SHA2_10_256"}) {
    PrivateKey key = KeyFrom(SeededOrder(Set(params), Bytes(96, 1)));
    for (const PublicKey& reading : ParsePublicKey(PublicKeyOf(key))) {
      EXPECT_EQ(reading.top.leaf.scheme, key.params.top().leaf.scheme);
    }
    made.emplace_back(key.public_key, SignatureBy(key));
  }
  for (const auto& [key, own] : made) {
    for (const auto& [signer, signature] : made) {
      EXPECT_EQ(Verdict(key, signature).ok(), signer == key);
    }
  }
}

TEST(CounterSearch, FindsTheSameCounterInAnyOrderOfItsShares) {
  const LeafParams params = Set(kWotsBr).top().leaf;
  const UncountedHash hash = Must(UncountedHash::Of(kFirmware, MessageIn({})));
  const LoopRunner backwards = [](size_t count, absl::FunctionRef<void(size_t)> body) {
    for (size_t i = std::min<size_t>(count, 40); i-- > 0;) body(i);
    for (size_t i = 40; i < count; ++i) body(i);
  };
  for (const uint32_t target : {0, 615}) {
    EXPECT_EQ(Must(FindCounter(FastHasher(), params, hash, target, 70'001, backwards)),
              Must(FindCounter(FastHasher(), params, hash, target, 70'001, {})));
  }
}

TEST(CounterSearch, ReadsTheMessageOnce) {
  for (const char* params : {kWotsBr, kWotsC}) {
    PrivateKey key = SharedKey(params);
    int readings = 0;
    const MessageSource message = [&](const auto& take) {
      ++readings;
      take(kFirmware);
      return absl::OkStatus();
    };
    const uint32_t trials = RowOf(key.params).has_trials ? 1000 : 1;
    EXPECT_OK(Verdict(key.public_key, Must(Sign(FastHasher(), key, message, trials))));
    EXPECT_EQ(readings, 1);
  }
}

TEST(K2sn, TheLeastDigestsSelectTheFirstSubsets) {
  std::vector<int> subset(kKsnSelected);
  std::iota(subset.begin(), subset.end(), 0);
  EXPECT_EQ(SubsetFor(Node()), subset);
  subset.back() += 5;
  EXPECT_EQ(SubsetFor(NodeFrom({5})), subset);
}

TEST(K2sn, RejectsASumAboveItsBoundAndACoordinateAbove256) {
  PrivateKey key = SharedKey("K2SN-MSS_H4");
  const Bytes good = SignatureBy(key);
  for (const size_t at : {size_t{4 + 1024}, good.size() - 72}) {
    Bytes damaged = good;
    damaged[at] |= 1;
    damaged[at + 1] |= 1;
    EXPECT_THAT(Verdict(key.public_key, damaged), IsError(kDataLoss, "above 256"));
  }

  // A signer who chooses the components can make any sum hash to theirs.
  const TreeSpec tree = std::move(DraftSignature(key)[0].tree);
  const K2snTree rules(tree);
  for (const int entry : {kKsnSelected, kKsnSelected + 1}) {
    std::vector<Node> values(kSumPieces + kKsnComponents);
    values[0].bytes[0] = entry;
    SwifftInput sum = {static_cast<int16_t>(entry)};
    const Coordinates hash = Swifft(rules.key(), 0, 0, sum);
    values[kSumPieces] = PackCoordinates(hash);
    EXPECT_EQ(rules.Admits(0, Node(), values), entry == kKsnSelected);
  }
}

}  // namespace
}  // namespace keygrove
