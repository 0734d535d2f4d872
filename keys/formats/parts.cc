#include "keys/formats/parts.h"

#include <algorithm>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "base/crypto/openssl.h"
#include "schemes/lms/rules.h"
#include "schemes/xmss/rules.h"

namespace keygrove {

absl::Status CannotHold(std::string_view tool, const ParameterSet& params,
                        std::string_view reason) {
  return absl::InvalidArgumentError(absl::StrCat(tool, " cannot use ", params.name, ": ", reason));
}

std::vector<SecretBytes> OneFile(SecretBytes content) {
  std::vector<SecretBytes> files;
  files.push_back(std::move(content));
  return files;
}

ByteView LmsId(const PrivateKey& key) { return key.seeds.Reveal().first(kLmsIdSize); }
ByteView LmsSeed(const PrivateKey& key) { return key.seeds.Reveal().subspan(kLmsIdSize); }
ByteView SkSeed(const PrivateKey& key) { return key.seeds.Reveal().first(key.params.top().leaf.n); }
ByteView SkPrf(const PrivateKey& key) {
  return key.seeds.Reveal().subspan(key.params.top().leaf.n, key.params.top().leaf.n);
}

std::vector<NodeId> NodesAtDepths(int height, const std::vector<int>& depths) {
  std::vector<NodeId> ids;
  for (const int depth : depths) {
    for (uint32_t index = 0; index >> depth == 0; ++index) {
      ids.push_back({static_cast<uint32_t>(height - depth), index});
    }
  }
  return ids;
}

Bytes ValuesOf(const NodeMap& nodes, absl::Span<const NodeId> ids, int n) {
  Bytes values;
  for (const NodeId id : ids) Append(values, ValueOf(nodes.at(id), n));
  return values;
}

Bytes FirstTreeNode(const PrivateKey& key, size_t level, int height, uint32_t index) {
  const TreeParams& tree = key.params.levels[level];
  const NodeId id = {static_cast<uint32_t>(height), index};
  if (!IsWithin(id, RootOf(tree))) return Bytes(tree.leaf.n);
  return ValuesOf(key.levels[level].bds.nodes, {id}, tree.leaf.n);
}

Bytes FirstPath(const PrivateKey& key, size_t level) {
  const TreeParams& tree = key.params.levels[level];
  return ValuesOf(key.levels[level].bds.nodes, PathIds(tree.height, 0), tree.leaf.n);
}

SecretBytes XmssCore(const PrivateKey& key) {
  return JoinSecret({Bytes(XmssIndexSize(key.params.top(), key.params.levels.size())), SkSeed(key),
                     SkPrf(key), RootBytes(key), key.public_key.public_seed});
}

Bytes XmssStates(const PrivateKey& key, Bytes (*state)(const PrivateKey&, size_t level)) {
  const size_t layers = key.levels.size();
  Bytes bytes;
  for (size_t level = layers; level-- > 0;) Append(bytes, state(key, level));
  bytes.resize(bytes.size() / layers * (2 * layers - 1));
  for (size_t level = layers - 1; level-- > 0;) {
    Append(bytes, JoinNodes(key.levels[level].link, key.params.top().leaf.n));
  }
  return bytes;
}

SecretBytes HssCore(const PrivateKey& key) {
  Bytes types(kMaxHssLevels, 0xff);
  std::ranges::transform(key.params.levels, types.begin(), HssTypeByte);
  return JoinSecret({U64(0), types, LmsSeed(key), LmsId(key)});
}

// OpenSSL wipes the private key of a PKCS8_PRIV_KEY_INFO that it frees.
SecretBytes Pkcs8(const char* identifier, ByteView private_key) {
  const Owned<PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free> info(PKCS8_PRIV_KEY_INFO_new());
  auto* copy = static_cast<uint8_t*>(OPENSSL_memdup(private_key.data(), private_key.size()));
  CHECK(info != nullptr && copy != nullptr &&
        PKCS8_pkey_set0(info.get(), OBJ_txt2obj(identifier, /*no_name=*/1), /*version=*/0,
                        V_ASN1_UNDEF, nullptr, copy, private_key.size()) == 1);
  return ToSecretDer(i2d_PKCS8_PRIV_KEY_INFO, info.get());
}

}  // namespace keygrove
