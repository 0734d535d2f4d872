// The RPC handlers of keygrove.v1.KeyService.
#pragma once

#include <memory>

#include "engine/engine.h"
#include "service/gate.h"
#include "service/operations/operations.h"

namespace grpc {
class Service;
}

namespace keygrove {

// The arguments must outlive the service.
std::unique_ptr<grpc::Service> MakeKeyService(Gate& gate, Engine& engine, Operations& operations);

}  // namespace keygrove
