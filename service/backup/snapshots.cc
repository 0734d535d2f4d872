#include "service/backup/snapshots.h"

#include <grpcpp/grpcpp.h>

#include <mutex>

#include "rpc/grpc_status.h"
#include "service/backup/proto/snapshots.grpc.pb.h"
#include "service/health_socket.h"

namespace keygrove {
namespace {

class SnapshotService final : public backup::Snapshots::Service {
 public:
  explicit SnapshotService(std::function<absl::Status()> write) : write_(std::move(write)) {}

  grpc::Status Write(grpc::ServerContext* /*context*/, const backup::Nothing* /*request*/,
                     backup::Nothing* /*response*/) override {
    // The call of a backup that was killed may still be at work.
    const std::scoped_lock lock(mutex_);
    return ToGrpc(write_());
  }

 private:
  const std::function<absl::Status()> write_;
  std::mutex mutex_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeSnapshotService(std::function<absl::Status()> write) {
  return std::make_unique<SnapshotService>(std::move(write));
}

absl::Status AskForSnapshots(const Folder& state) {
  grpc::ClientContext context;
  backup::Nothing response;
  absl::Status status = FromGrpc(
      backup::Snapshots::Stub(ChannelToHealthSocket(state)).Write(&context, {}, &response));
  if (status.ok()) return status;
  return AboutFile(state.path(), absl::UnavailableError("its server cannot copy its databases: " +
                                                        std::string(status.message())));
}

}  // namespace keygrove
