// What a reload has changed, as fields of an audit record.
#pragma once

#include <vector>

#include "base/json_line.h"
#include "rpc/anchors.h"
#include "service/access/identity.h"
#include "service/access/policy.h"
#include "service/access/revoked.h"

namespace keygrove {

// Holds lines of a RevokedSet.
inline constexpr char kRevokedField[] = "revoked";

Record ChangesBetween(const Policy& before, const Policy& after);
// As many records as it takes, or none. A restore learns revocations from them, so none is cut.
std::vector<Record> ChangesBetween(const RevokedSet& before, const RevokedSet& after);

// By their fingerprints.
Record KeysInUse(const std::string& server_key, const Authorities& authorities,
                 const AnchorList& issuers);

}  // namespace keygrove
