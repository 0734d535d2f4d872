// The bytes of LMS and HSS (RFC 8554). A single tree is published as HSS with one level.
#pragma once

#include "schemes/core/wire_rules.h"

namespace keygrove {

const WireRules& LmsWire();

// One LMS tree's key or signature without HSS's leading count, and back.
inline ByteView WithoutHssCount(ByteView bytes) { return bytes.subspan(4); }
Bytes WithHssCount(uint32_t count, ByteView bare);

// RFC 8554, sections 5.3 and 5.4.
Bytes EncodeLmsPublicKey(const TreeParams& params, ByteView id, const Node& root);
Bytes EncodeLmsSignature(const TreeSignature& part);

}  // namespace keygrove
