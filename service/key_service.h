// The RPC handlers of keygrove.v1.KeyService.
#pragma once

#include <memory>

#include "engine/engine.h"
#include "service/operations.h"

namespace grpc {
class Service;
}

namespace keygrove {

// `engine` must outlive the service.
std::unique_ptr<grpc::Service> MakeKeyService(Engine& engine, OperationLimits limits);

}  // namespace keygrove
