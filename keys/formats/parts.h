// Pieces that several tools' formats have in common.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "schemes/key.h"

namespace keygrove {

inline constexpr char kBotanHssIdentifier[] = "1.3.6.1.4.1.25258.1.13";

inline Bytes U8(uint64_t number) { return BigEndian(number, 1); }
inline Bytes U32(uint64_t number) { return BigEndian(number, 4); }
inline Bytes U64(uint64_t number) { return BigEndian(number, 8); }

inline bool IsXmss(const ParameterSet& params) { return params.top().leaf.scheme == Scheme::kXmss; }
inline bool IsLms(const ParameterSet& params) { return params.top().leaf.scheme == Scheme::kLms; }

absl::Status CannotHold(std::string_view tool, const ParameterSet& params, std::string_view reason);

std::vector<SecretBytes> OneFile(SecretBytes content);

// LMS's I and SEED, and XMSS's SK_SEED and SK_PRF.
ByteView LmsId(const PrivateKey& key);
ByteView LmsSeed(const PrivateKey& key);
ByteView SkSeed(const PrivateKey& key);
ByteView SkPrf(const PrivateKey& key);

inline ByteView RootBytes(const PrivateKey& key) {
  return ValueOf(key.public_key.root, key.params.top().leaf.n);
}

// The nodes at the given depths (the root's is 0), shallowest first and from the left.
std::vector<NodeId> NodesAtDepths(int height, const std::vector<int>& depths);

// The values of `ids`, joined.
Bytes ValuesOf(const NodeMap& nodes, absl::Span<const NodeId> ids, int n);

// The node (height, index) of the first tree on `level`; zeros if the tree is too narrow for it.
Bytes FirstTreeNode(const PrivateKey& key, size_t level, int height, uint32_t index);
Bytes FirstPath(const PrivateKey& key, size_t level);

// index || SK_SEED || SK_PRF || root || PUB_SEED, as xmss-reference and wolfSSL start.
SecretBytes XmssCore(const PrivateKey& key);

// What follows that in both: `state(level)` for each layer from the bottom, blank states for the
// following trees, then the signatures that link the layers.
Bytes XmssStates(const PrivateKey& key, Bytes (*state)(const PrivateKey&, size_t level));

inline uint8_t HssTypeByte(const TreeParams& tree) {
  return static_cast<uint8_t>(16 * tree.tree_type + tree.ots_type);
}

// index || a parameter byte for each level || SEED || I, as hash-sigs and wolfSSL store it.
SecretBytes HssCore(const PrivateKey& key);

// A PKCS#8 PrivateKeyInfo without parameters.
SecretBytes Pkcs8(const char* identifier, ByteView private_key);
}  // namespace keygrove
