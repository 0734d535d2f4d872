// The .prv and .aux files of Cisco's hash-sigs.
#include <openssl/evp.h>

#include <algorithm>
#include "absl/log/check.h"
#include "keys/formats/foreign_key.h"
#include "keys/formats/format.h"
#include "keys/formats/parts.h"
#include "schemes/core/plain_hash.h"
#include "schemes/lms/rules.h"

namespace keygrove {
namespace {

constexpr int kN = 32;

// Only H25 has deeper levels. They would grow its file from 22 MB to 358 MB, to spare the tool a
// few times 64 leaves at each load.
constexpr int kMaxDepth = 19;

std::vector<int> SavedDepths(int height) {
  std::vector<int> depths;
  for (int depth = 2 - height % 2; depth <= std::min(height - 2, kMaxDepth); depth += 2) {
    depths.push_back(depth);
  }
  return depths;
}

SecretBytes Aux(const PrivateKey& key, const NodeMap& nodes) {
  const int height = key.params.top().height;
  const std::vector<int> depths = SavedDepths(height);
  uint32_t mask = uint32_t{1} << 31;
  for (const int depth : depths) mask |= uint32_t{1} << depth;
  const Bytes content = Join({U32(mask), ValuesOf(nodes, NodesAtDepths(height, depths), kN)});

  Wiped<Node> mac_key;
  PlainHash(HashFunction::kSha256, kN)
      .Into(mac_key.value, {Bytes(20), BigEndian(0xfdfd, 2), LmsSeed(key)});
  Bytes tag(kN);
  CHECK(EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, mac_key.value.bytes, kN,
                  content.data(), content.size(), tag.data(), tag.size(), nullptr) != nullptr);
  return JoinSecret({content, tag});
}

std::vector<SecretBytes> EncodeHashSigs(const PrivateKey& key,
                                        absl::Span<const NodeMap> extra_nodes) {
  std::vector<SecretBytes> files = OneFile(HssCore(key));
  files.push_back(Aux(key, extra_nodes.front()));
  return files;
}

absl::StatusOr<FormatPlan> PlanHashSigs(const ParameterSet& params) {
  const TreeParams& top = params.top();
  if (top.leaf.hash != HashFunction::kSha256 || top.leaf.n != kN) {
    return CannotHold("hash-sigs", params, "it has only LMS and HSS with SHA-256 and n = 32");
  }
  FormatPlan plan;
  plan.top_tree_only = true;
  plan.extra_nodes = {NodesAtDepths(top.height, SavedDepths(top.height))};
  plan.suffixes = {".prv", ".aux"};
  if (params.levels.size() > 1) {
    plan.caveat = "hash-sigs rebuilds a tree on each lower level whenever it loads the key";
  }
  return plan;
}

}  // namespace

constexpr KeyFormat kHashSigsFormat = {"hash-sigs", {Scheme::kLms}, &PlanHashSigs, &EncodeHashSigs};

std::optional<ForeignKey> FromHssCore(ByteView core, std::string_view format) {
  ByteReader reader(core);
  const uint64_t index = reader.TakeInteger(8);
  Bytes types = reader.TakeBytes(kMaxHssLevels);
  while (!types.empty() && types.back() == 0xff) types.pop_back();
  std::vector<const ParameterSet*> levels;
  for (const uint8_t type : types) {
    const auto found = std::ranges::find_if(LmsSets(), [&](const ParameterSet& set) {
      return HssTypeByte(set.top()) == type &&
             std::cmp_equal(reader.left(), set.top().leaf.n + kLmsIdSize);
    });
    levels.push_back(found == LmsSets().end() ? nullptr : &*found);
  }
  if (levels.empty()) return std::nullopt;
  std::optional<ForeignKey> key = KeyOfLevels(format, levels, index);
  if (key.has_value()) key->seeds = TakeSeedAndId(reader, key->params);
  return key;
}

// Such a file ends with a master seed, and has no I.
bool IsEarlyHashSigsKey(ByteView file) {
  return file.size() == 8 + kMaxHssLevels + kN &&
         FromHssCore(JoinSecret({file, Bytes(kLmsIdSize)}).Reveal(), "").has_value();
}

}  // namespace keygrove
