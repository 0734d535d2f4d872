// keygrove.v1.FleetService, which fleet_service.proto describes.
#pragma once

#include <memory>

#include "service/gate.h"
#include "service/operations/operations.h"
#include "service/stations/registry.h"

namespace grpc {
class Service;
}

namespace keygrove {

std::unique_ptr<grpc::Service> MakeFleetService(Gate& gate, Registry& keys, Operations& operations,
                                                ConfigFolder config);

}  // namespace keygrove
