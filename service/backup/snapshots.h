// Both ends of snapshots.proto.
#pragma once

#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "base/files/folder.h"

namespace grpc {
class Service;
}

namespace keygrove {

std::unique_ptr<grpc::Service> MakeSnapshotService(std::function<absl::Status()> write);

absl::Status AskForSnapshots(const Folder& state);

}  // namespace keygrove
