#include "engine/devices/known_answers.h"

#include <algorithm>

#include "schemes/core/node.h"

namespace keygrove {
namespace {

struct LeafKind {
  Scheme scheme;
  HashFunction hash;
  int n;
  int log_w;
  Derivation derivation = Derivation::kStandard;

  bool operator==(const LeafKind&) const = default;
};

struct KnownAnswer {
  LeafKind kind;
  uint64_t first_bytes[kKeysAbreast];  // Of KnownNode in each key's SelfTestTree.
};

using enum Scheme;
using enum HashFunction;
using enum Derivation;

// The tests hold these against the plain schemes.
constexpr KnownAnswer kKnownAnswers[] = {
    {{kXmss, kSha256, 24, 4},
     {0x79f49331369b76f6, 0xc2965630a0125d0d, 0x26a9f2f506344c42, 0x90c142ef853bbbf1}},
    {{kXmss, kSha256, 32, 4},
     {0x57a7b7c768341179, 0x41c3305b34ace921, 0xf93368ce167aeb9b, 0xc4a55eb705e3e99f}},
    {{kXmss, kSha512, 64, 4},
     {0x9fca1b4d4037c70f, 0x90c99b9fae281b88, 0x9ebf962cb8a38998, 0x3f6034fd5871fbb8}},
    {{kXmss, kShake128, 32, 4},
     {0xc821dd1c7a1ffe45, 0x3af6fe69db59ac03, 0xcea686e1712378cd, 0x8b4295885c1c2bd8}},
    {{kXmss, kShake256, 24, 4},
     {0x70b6f3eee7e1a19b, 0xa3d4c7b000c3a01f, 0xd2de5b5c70360c3e, 0xb3ab9c8ededb90d3}},
    {{kXmss, kShake256, 32, 4},
     {0x70859f0ea2f367de, 0x0867e37e06e72659, 0xfe235e24500e9ae2, 0x33f8c2cef8fa1fda}},
    {{kXmss, kShake256, 64, 4},
     {0xc74701b56c7dac32, 0x78470d576b9cbbf9, 0xb0d8d4bf98b47375, 0xb500bb10dc5a2782}},
    {{kLms, kSha256, 24, 1},
     {0x0f763eac9515717b, 0x63de2a1be5d1b85c, 0x955250c253c1adc7, 0x1606ca31bd36cc08}},
    {{kLms, kSha256, 24, 2},
     {0xf1eef824eed289c5, 0x5d2d43b15c565af5, 0xaf7a72c7c0a11650, 0x15444ef15a39f78d}},
    {{kLms, kSha256, 24, 4},
     {0x8b1e40e0b8dbb716, 0x069356d432e0c338, 0x4d0be83ad392051a, 0x3f8a67e44af8317f}},
    {{kLms, kSha256, 24, 8},
     {0xdd96d417dcbadab3, 0xb4651d408f851b4c, 0x5016a6fd5523fa3b, 0xd368bd55c213ac8c}},
    {{kLms, kSha256, 32, 1},
     {0x850950bd9dcc7866, 0x832ba63690cd025d, 0x3948b09383515167, 0xae22fd5f17ca4eea}},
    {{kLms, kSha256, 32, 2},
     {0xb9ddef082ecaecee, 0x402fabf95a5d623b, 0x7bd8a0693a3fae60, 0x58a0639b5f4558a9}},
    {{kLms, kSha256, 32, 4},
     {0xd316a3113a2ecfa0, 0xf4b958a7519455e4, 0xa044ffd0b00dae8b, 0x9fc7f5b9ec3a1912}},
    {{kLms, kSha256, 32, 8},
     {0x37fb756de5d9824c, 0x8ae588ab17861ebd, 0x2ff0f12ebb390f8a, 0xb397ee4d2d03620f}},
    {{kLms, kShake256, 24, 1},
     {0xfe51650365d80625, 0x308f9eb052a4f78e, 0x2bbd772b1814784f, 0x3b7957c6a46689fb}},
    {{kLms, kShake256, 24, 2},
     {0xaef123301662f62e, 0xdb07c281c1b983c3, 0x0ab43819d3054253, 0x0453d3948f231959}},
    {{kLms, kShake256, 24, 4},
     {0xbcb078e4cb988a8d, 0xfef3ad3267cea9ff, 0x533d789ae98447aa, 0x65bbec6e7f75439f}},
    {{kLms, kShake256, 24, 8},
     {0x0038c4cf31627e0d, 0x19ad0684ad4287a6, 0x68c66eed1630c166, 0x31565547be9f0c0a}},
    {{kLms, kShake256, 32, 1},
     {0x9c05abe72f6f1c13, 0x3650ac171d90215a, 0x8223516a744b6ad3, 0x7a1c2ab95c5dbfd8}},
    {{kLms, kShake256, 32, 2},
     {0x4b476f891ac22cc5, 0xbba80f38e918245f, 0xde1a39289b887360, 0x804963033c16077f}},
    {{kLms, kShake256, 32, 4},
     {0x3cedcb7ff9959481, 0x75551213bc86197b, 0x8e24a1a5903ff3b0, 0xe5bc4cd0853cde52}},
    {{kLms, kShake256, 32, 8},
     {0xf8ac9e7ffe23004b, 0x676cd013df9579db, 0x57593a6bb199d95d, 0x908fa752cf6d3237}},
    {{kXmss, kSha256, 32, 4, kLeafSeed},
     {0x512f8ed57d87397a, 0x1e17dbe348b9ac8f, 0x8310ab2c6e8fdf74, 0xa173ba419bc7b43b}},
    {{kXmss, kSha512, 64, 4, kLeafSeed},
     {0xecad119b928ff3a9, 0xa1be76753ca6be68, 0x889cedd79ac7da00, 0x5fa753c42e1c64e4}},
    {{kXmss, kShake128, 32, 4, kLeafSeed},
     {0xdb7dd2309bf9c4e6, 0x41220235a552c206, 0xae1f19b92f523d0b, 0xc168c27be5c00e55}},
    {{kXmss, kShake256, 32, 4, kLeafSeed},
     {0x08eb26c387b7f572, 0xc951a6f00fe48b5b, 0x95f0bea119d9ce4b, 0xfa3f65d5e7bd7cdf}},
    {{kXmss, kShake256, 64, 4, kLeafSeed},
     {0xa0cf9b4dbdb409d8, 0x67378874db4e1578, 0x864726551eeaaa82, 0x9c1b7714f724783e}},
    {{kSlhDsa, kSha256, 16, 1},
     {0x91e485b990a2b1e0, 0xbbeaa1ffeae39f89, 0x27852e2ac1a9c861, 0x663005e3d4ebbb3e}},
    {{kSlhDsa, kSha256, 16, 2},
     {0xc9ea6907f558e088, 0xf4c77196f4f2f00d, 0x10b803fa52fb2e59, 0x3e2536ebeb49d329}},
    {{kSlhDsa, kSha256, 16, 4},
     {0x30d9b9fa7bf12887, 0x90ec2c371ad11cdf, 0xb60c0cc471d2cc0f, 0x897838c07f7c7249}},
    {{kSlhDsa, kSha256, 24, 1},
     {0xd4695b5af2687910, 0xab1688f2ac7a89ab, 0x8df47a6b6029e18a, 0x2d59fe7961679e50}},
    {{kSlhDsa, kSha256, 24, 3},
     {0xb1aec7f628e656a9, 0x4a2fce29b50bd636, 0x84d40f30d6c2249f, 0x75fdd896dddd35f2}},
    {{kSlhDsa, kSha256, 24, 4},
     {0xe7797529abfeadd8, 0x0502557ff0fa1623, 0xfa7df0768ef18957, 0xcbdee2847633bd95}},
    {{kSlhDsa, kSha256, 32, 1},
     {0xc5813a9cdf5ce170, 0x14ca8fb63710f1bf, 0x1d6032d4782d3ad2, 0x13e14689724bb1b2}},
    {{kSlhDsa, kSha256, 32, 2},
     {0xda18210157f8a61b, 0x889681d65c0a255f, 0xf402304cbd6a830a, 0x67ed4909f443d596}},
    {{kSlhDsa, kSha256, 32, 4},
     {0xfdd3dd20e1c8e25e, 0xf9040f574959add8, 0xfcc4ef31b89d49d6, 0xd289547133dbc7ff}},
    {{kSlhDsa, kShake256, 16, 1},
     {0x62b5cb2c96016d42, 0x56ed6d729b87b9df, 0x727c4210695d11b4, 0x4438932bb7e18dd2}},
    {{kSlhDsa, kShake256, 16, 2},
     {0xc17dccee1fe7a905, 0xf6d705df1953f0d5, 0x98bf6321fccceaf4, 0x70a11ce5ff0c5118}},
    {{kSlhDsa, kShake256, 16, 4},
     {0x5fb233afd09da1b2, 0x7e1dc37775196c9d, 0x39eb29f53ed86aba, 0xe40c99dc96b00baf}},
    {{kSlhDsa, kShake256, 24, 1},
     {0xc8d8d835491e05bc, 0x58698677e29a711f, 0x9a82dcdb8efaf09f, 0x1e0c18f5262f305c}},
    {{kSlhDsa, kShake256, 24, 3},
     {0xb61ba62b29f181a8, 0xa64e24d709d85d40, 0x5c653bcb583a911a, 0x10203284c0aa30a9}},
    {{kSlhDsa, kShake256, 24, 4},
     {0x455af8f0ba4ccc9b, 0xc231790c9376b285, 0x16d09a2defcfa971, 0xf4b51b3f9041131e}},
    {{kSlhDsa, kShake256, 32, 1},
     {0xfc249dabdeffbcf4, 0x44e5f874229f0dff, 0xe220e5d6f6a9c0f5, 0x734b9d79696dac53}},
    {{kSlhDsa, kShake256, 32, 2},
     {0x9bfa37eb6ad1e4bd, 0x8bee305e7b9ecf1f, 0xda51cc1d8036b3da, 0x3a08230d60efe627}},
    {{kSlhDsa, kShake256, 32, 4},
     {0x6adb4bb759ef301c, 0xb5dcbffe8e0faee9, 0x1d5f29773721a979, 0xc949cd75f749c81e}},
    {{kWotsBr, kSha256, 32, 4},
     {0x57a7b7c768341179, 0x41c3305b34ace921, 0xf93368ce167aeb9b, 0xc4a55eb705e3e99f}},
    {{kWotsC, kSha256, 32, 4},
     {0x2cc7ec9e107d0f48, 0xbbf6c802756d6b8e, 0x1c40a4d339f12eb6, 0xeb81c130b0465474}},
    {{kGmss, kSha256, 32, 2},
     {0x09115ce7e85b2808, 0x974a468a835f18a3, 0xf0cb55371a460a71, 0x968f1df1d9d3b7d8}},
    {{kGmss, kSha256, 32, 3},
     {0x8195c216ab47f2a1, 0x06da3b0e054acff4, 0xcf03566686ebcadf, 0x589a95fad153764e}},
    {{kGmss, kSha256, 32, 4},
     {0xcbba80afbb8334f7, 0x8f61f5a506e5b55d, 0xb7b906775c905b9a, 0xc68510deb8122716}},
    {{kGmss, kSha256, 32, 8},
     {0x4bb46231d64fb9c8, 0xdfb57133092e40df, 0x6c18686df073d9a6, 0xd53ce6abcffac9a6}},
    {{kGmss, kSha256, 32, 9},
     {0x92fd5e4bd72f8182, 0xe3daa54cf7cc20c0, 0x0ae7e6444b4723ea, 0x10e00aae00229ec3}},
    {{kSphincs, kHaraka, 16, 1},
     {0x405f23e68f716f89, 0xf5dac4b76cf401a3, 0x4083680e09b8705a, 0xc08b5d1eab0f54cb}},
    {{kSphincs, kHaraka, 16, 4},
     {0x145148da4db2ce71, 0xb5b7f94a2b0326f0, 0x684708e25c2f3e9c, 0xf36f5d6362e580ba}},
    {{kK2sn, kSwifft, 72, 1},
     {0xd0125132d023cf20, 0xbdb84968e589cca0, 0xa146f020e64053b1, 0x94e2d433a24c8e84}},
};

}  // namespace

bool IsKnownAnswer(const LeafParams& params, size_t key, const Node& node) {
  const LeafKind kind = {params.scheme, params.hash, params.n, params.log_w, params.derivation};
  return std::ranges::any_of(kKnownAnswers, [&](const KnownAnswer& known) {
    return known.kind == kind && known.first_bytes[key] == ReadBigEndian(ValueOf(node, 8));
  });
}

}  // namespace keygrove
