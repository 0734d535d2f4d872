// The RPC handlers of keygrove.v1.SigningService.
#pragma once

#include <memory>

#include "service/gate.h"
#include "service/held/held_keys.h"
#include "service/operations/operations.h"

namespace grpc {
class Service;
}

namespace keygrove {

// The arguments must outlive the service.
absl::StatusOr<std::unique_ptr<grpc::Service>> MakeSigningService(Gate& gate, HeldKeys& keys,
                                                                  Operations& operations,
                                                                  AuditLog& audit, DiskRoom& disk,
                                                                  const Limits& limits);

}  // namespace keygrove
