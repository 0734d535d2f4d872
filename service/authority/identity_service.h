// The handler of identity_service.proto.
#pragma once

#include <memory>

#include "service/gate.h"

namespace grpc {
class Service;
}

namespace keygrove {

// All three must outlive it.
std::unique_ptr<grpc::Service> MakeIdentityService(Gate& gate, AccessFiles& access,
                                                   CallersSeen& seen);

}  // namespace keygrove
