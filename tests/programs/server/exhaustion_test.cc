// A server that runs out of disk, threads, descriptors or memory.
#include <arpa/inet.h>
#include <fcntl.h>
#include <grpcpp/grpcpp.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <list>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/files/file_io.h"
#include "tests/support/daemon.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;
using enum absl::StatusCode;

class Exhaustion : public Daemon {
 protected:
  // Puts the state on a tmpfs, in namespaces that need no privilege. False if there are none.
  bool UseSmallDisk() {
    fs::create_directory(state_);
    holder_.emplace(
        Words{"unshare", "--user", "--map-root-user", "--mount", "sh", "-c",
              R"(mount -t tmpfs -o size=24m none "$0" && echo up >&2 && exec sleep 600)", state_});
    Eventually([&] { return holder_->HasEnded() || holder_->ErrorsSoFar().ends_with("up\n"); });
    if (holder_->HasEnded()) return false;
    const std::string process = absl::StrCat("/proc/", holder_->pid());
    state_ = process + "/root" + state_;
    prepare_server_ = [user = process + "/ns/user", mount = process + "/ns/mnt",
                       here = fs::current_path()] {
      if (setns(open(user.c_str(), O_RDONLY | O_CLOEXEC), 0) != 0 ||
          setns(open(mount.c_str(), O_RDONLY | O_CLOEXEC), 0) != 0 || chdir(here.c_str()) != 0) {
        _exit(1);
      }
    };
    return true;
  }

  // As another program would.
  void FillTheDisk() const {
    const Descriptor file(
        open((state_ + "/filler").c_str(), O_CREAT | O_WRONLY | O_APPEND | O_CLOEXEC, 0600));
    const Bytes block(4096);
    while (WriteAll(file.get(), "filler", block).ok()) {
    }
  }

  // In a user namespace of its own, the limit counts no other process. It does not bind root, so
  // root takes another real user id first. False if that cannot be done.
  bool LimitThreads(rlim_t threads) {
    prepare_server_ = [threads] {
      const rlimit limit = {threads, threads};
      if ((getuid() == 0 && setresuid(65534, 0, 0) != 0) || unshare(CLONE_NEWUSER) != 0 ||
          setrlimit(RLIMIT_NPROC, &limit) != 0) {
        _exit(1);
      }
    };
    return Child({"true"}, prepare_server_).Wait().exit_code == 0;
  }

  uint64_t ServerBytes(const std::string& field) const {
    const std::string status = Slurp(absl::StrCat("/proc/", server_->pid(), "/status"));
    return std::stoull(status.substr(status.find(field) + field.size() + 1)) << 10;
  }

  double StoredBytes() const {
    const std::string metrics = Slurp(state_ + "/metrics.prom");
    constexpr std::string_view kName = "\nkeygrove_stored_bytes ";
    return std::stod(metrics.substr(metrics.find(kName) + kName.size()));
  }

  // The largest keys that come quickly: HSS with eight levels, each with all its nodes.
  v1::KeySpec LargeKeys() const {
    const Words levels(8, "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W1");
    v1::KeySpec spec = Spec(absl::StrJoin(levels, ","), 100'000);
    spec.set_bds_k(5);
    return spec;
  }

  // Opens 64 Generate calls, and reads none. Returns once the server has nothing left to do.
  void LeaveUnread(const v1::KeySpec& spec) {
    EditPolicy("1e14", "1e20");
    stub_ = Stub();
    v1::GenerateRequest request;
    *request.mutable_spec() = spec;
    for (int i = 0; i < 64; ++i) {
      readers_.push_back(stub_->Generate(&contexts_.emplace_back(), request));
    }
    for (int idle = 0; idle < 2;) idle = IsIdle() ? idle + 1 : 0;
    std::cout << "Peak: " << (ServerBytes("VmHWM") >> 20)
              << " MiB, of which counted: " << StoredBytes() / (1 << 20) << " MiB\n";
  }
  void CloseUnread() {
    for (grpc::ClientContext& context : contexts_) context.TryCancel();
    EXPECT_TRUE(Measures("keygrove_stored_bytes 0"));
  }

  std::optional<Child> holder_;
  std::unique_ptr<v1::KeyService::Stub> stub_;
  std::list<grpc::ClientContext> contexts_;
  std::vector<std::unique_ptr<grpc::ClientReader<v1::GenerateResponse>>> readers_;
};

TEST_F(Exhaustion, ARequestThatDoesNotFitTheDiskIsRefusedAndCancellingFreesRoom) {
  if (!UseSmallDisk()) GTEST_SKIP() << "this machine allows no user namespace for a tmpfs";
  Start();
  const auto client = Connect();
  EXPECT_THAT(client->Submit(Spec(kSmallSet, 10'000), ""), IsError(kResourceExhausted, "disk"));
  EXPECT_EQ(Must(client->ListOperations("")).operations_size(), 0);
  // Room that is promised counts as taken.
  const std::string id = Must(client->Submit(Spec(kEndlessSet, 700), "")).id();
  EXPECT_THAT(client->Submit(Spec(kSmallSet, 700), ""), IsError(kResourceExhausted, "disk"));
  Must(client->Cancel(id));
  EXPECT_OK(client->Submit(Spec(kEndlessSet, 700), "").status());
}

TEST_F(Exhaustion, OnAFullDiskItIsNotReadyYetAcknowledgesCancelsRestartsAndRecovers) {
  if (!UseSmallDisk()) GTEST_SKIP() << "this machine allows no user namespace for a tmpfs";
  Start();
  const uint64_t count = kSanitized ? 20 : 400;
  const std::string first = Finished(*Connect(), Spec(kSmallSet, count), "first").id();
  const std::string second = Finished(*Connect(), Spec(kSmallSet, count), "second").id();
  FillTheDisk();
  EXPECT_THAT(Keygrove(Gen(out_)), Exits(3, "disk"));
  EXPECT_TRUE(BecomesReady(false));
  FillTheDisk();
  EXPECT_EQ(Must(FetchAll(*Connect(), first)).size(), count);
  FillTheDisk();
  EXPECT_OK(Connect()->Acknowledge(first, count).status());
  for (const int signal : {SIGKILL, SIGTERM}) {
    Stop(signal);
    FillTheDisk();
    Start();
    EXPECT_THAT(Health(), Exits(5, "not ready"));
  }
  FillTheDisk();
  EXPECT_EQ(Must(Connect()->Cancel(second)).state(), v1::Operation::STATE_CANCELLED);
  EXPECT_TRUE(Eventually([&] { return fs::file_size(state_ + "/operations.db") < 1'200'000; }));
  fs::remove(state_ + "/filler");
  EXPECT_TRUE(BecomesReady());
  EXPECT_THAT(Keygrove(Gen(out_)), Succeeds());
  EXPECT_THAT(VerifyAudit(), Succeeds());
}

TEST_F(Exhaustion, AnOperationPausesOnAFullDiskAndGoesOnByItself) {
  if (!UseSmallDisk()) GTEST_SKIP() << "this machine allows no user namespace for a tmpfs";
  Start({"--threads", "1"});
  const auto client = Connect();
  // Slow keys beside it leave time to fill the disk.
  const v1::KeySpec spec = Spec(kMediumSet, kSanitized ? 5 : 100);
  std::vector<std::string> brakes(20);
  for (std::string& id : brakes) id = Must(client->Submit(Spec(kEndlessSet), "")).id();
  const std::string id = Must(client->Submit(spec, "r")).id();
  FillTheDisk();
  for (const std::string& brake : brakes) Must(client->Cancel(brake));
  EXPECT_TRUE(Logs("operation_paused"));
  fs::remove(state_ + "/filler");
  EXPECT_EQ(Must(FetchAll(*client, id)).size(), spec.count());
}

TEST_F(Exhaustion, WithNoThreadsLeftItRefusesOnRecordRestartsAndRecovers) {
  if (kSanitized) GTEST_SKIP() << "the sanitizers do not run under a changed user id";
  if (!LimitThreads(3)) GTEST_SKIP() << "this machine allows no user namespace";
  const Words flags = {"--threads", "1"};
  EXPECT_THAT(Child(Words{kKeygroved, "serve", "--config", config_, "--listen", address_} + flags,
                    prepare_server_)
                  .Wait(),
              Exits(5, "threads"));
  // gRPC keeps a thread for each core, from 4 up to 16.
  const int limit = 36 + std::clamp<int>(std::thread::hardware_concurrency(), 4, 16);
  LimitThreads(limit);
  Start(flags);
  std::vector<std::string> ids;
  const auto client = Connect();
  for (int i = 0; i < 40; ++i) {
    const absl::StatusOr<v1::Operation> operation = client->Submit(Spec(kEndlessSet), "");
    if (operation.ok()) {
      ids.push_back(operation->id());
    } else {
      EXPECT_THAT(operation, IsError(kResourceExhausted, "no threads"));
    }
  }
  ASSERT_THAT(ids.size(), testing::AllOf(testing::Gt(5), testing::Lt(40)));
  EXPECT_EQ(std::ranges::count_if(
                Audit(), [](const Fields& record) { return record.at("event") == "refused"; }),
            40 - ids.size());
  EXPECT_EQ(Must(client->ListOperations("")).operations_size(), ids.size());
  EXPECT_TRUE(BecomesReady(false));

  Stop(SIGKILL);
  LimitThreads(limit - 5);
  Start(flags);
  EXPECT_THAT(Health(), Exits(5, "not ready"));
  const auto again = Connect();
  const v1::ListOperationsResponse list = Must(again->ListOperations(""));
  for (const v1::Operation& operation : list.operations()) {
    EXPECT_EQ(operation.state(), v1::Operation::STATE_RUNNING);
    EXPECT_OK(again->Cancel(operation.id()).status());
  }
  EXPECT_TRUE(BecomesReady());
  EXPECT_THAT(Keygrove(Gen(out_)), Succeeds());
}

TEST_F(Exhaustion, ConnectionsLeaveDescriptorsForHealthChecksAndReloads) {
  prepare_server_ = [] {
    const rlimit limit = {80, 80};
    setrlimit(RLIMIT_NOFILE, &limit);
  };
  Start();
  const auto client = Connect();
  const std::string id = Finished(*client, Spec(kSmallSet), "r").id();
  sockaddr_in server = {};
  server.sin_family = AF_INET;
  server.sin_port = htons(std::stoi(address_.substr(address_.rfind(':') + 1)));
  server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  std::vector<Descriptor> idle(90);
  for (Descriptor& each : idle) {
    each = Descriptor(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    ASSERT_EQ(connect(each.get(), reinterpret_cast<sockaddr*>(&server), sizeof(server)), 0);
  }
  EXPECT_TRUE(Logs("no descriptors"));
  EXPECT_THAT(Health(), Exits(5, "not ready"));
  EXPECT_THAT(Health({"--live"}), Succeeds());
  grpc::ClientContext context;
  v1::ListOperationsResponse response;
  EXPECT_EQ(Stub()->ListOperations(&context, {}, &response).error_code(), grpc::UNAVAILABLE);
  EditPolicy("\"Fetch\",", "");
  EXPECT_THAT(FetchAll(*client, id), IsError(kPermissionDenied, "Fetch"));
  EXPECT_OK(client->Cancel(id).status());
  idle.clear();
  EXPECT_TRUE(BecomesReady());
  EXPECT_OK(Connect()->ListOperations("").status());
}

TEST_F(Exhaustion, WithLittleMemoryLeftItRefusesNewWorkAndRecovers) {
  if (kSanitized) GTEST_SKIP() << "the sanitizers map terabytes";
  Start();
  const auto client = Connect();
  const std::string id = Finished(*client, Spec(kSmallSet, 2), "r").id();
  rlimit limit = {ServerBytes("VmData") + (20 << 20), RLIM_INFINITY};
  ASSERT_EQ(prlimit(server_->pid(), RLIMIT_DATA, &limit, nullptr), 0);
  EXPECT_THAT(client->Submit(Spec(kSmallSet), ""), IsError(kResourceExhausted, "no memory"));
  EXPECT_TRUE(Logs(R"("event":"not_ready","message":"the server has no memory)"));
  EXPECT_OK(client->Acknowledge(id, 1).status());
  EXPECT_OK(client->Cancel(id).status());
  limit.rlim_cur = RLIM_INFINITY;
  ASSERT_EQ(prlimit(server_->pid(), RLIMIT_DATA, &limit, nullptr), 0);
  EXPECT_TRUE(BecomesReady());
  EXPECT_THAT(Keygrove(Gen(out_)), Succeeds());
}

TEST_F(Exhaustion, UnreadStreamsCountAgainstTheLimitsInBytes) {
  if (kSanitized) GTEST_SKIP() << "filling the transport's buffers takes minutes";
  constexpr uint64_t kLimit = 2 << 20;
  for (const char* flag : {"--max-memory-bytes", "--max-stored-bytes"}) {
    Start({flag, absl::StrCat(kLimit)});
    LeaveUnread(LargeKeys());
    EXPECT_THAT(StoredBytes(), testing::AllOf(testing::Gt(kLimit / 2), testing::Le(kLimit)));
    EXPECT_LT(ServerBytes("VmHWM"), 100 << 20);
    EXPECT_THAT(Audit(), HasRecord(Fields{{"event", "refused"}, {"code", "RESOURCE_EXHAUSTED"}}));
    CloseUnread();
    Stop(SIGKILL);
    fs::remove_all(state_);
    EditPolicy("1e20", "1e14");
  }
}

using FullExhaustion = Exhaustion;

TEST_F(FullExhaustion, SixtyFourUnreadStreamsOfLargeKeysAreAllServedUnder512MiB) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  Start();
  LeaveUnread(LargeKeys());
  EXPECT_TRUE(Measures("keygrove_calls_in_progress 64"));
  EXPECT_LT(ServerBytes("VmHWM"), 512 << 20);
  CloseUnread();
}

TEST_F(FullExhaustion, SixtyFourUnreadStreamsOfKeysInSectorsStayUnder512MiB) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  Start();
  v1::KeySpec spec = LargeKeys();
  spec.set_sectors(32);
  LeaveUnread(spec);
  EXPECT_LT(ServerBytes("VmHWM"), 512 << 20);
  CloseUnread();
}

// One more sector would pass the 32 MiB of tree state that a key may have.
TEST_F(FullExhaustion, SixtyFourUnreadStreamsOfTheLargestKeyStayUnder512MiB) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  Start();
  v1::KeySpec spec = Spec(
      "LMS_SHA256_M24_H10/LMOTS_SHA256_N24_W1,LMS_SHA256_M24_H15/LMOTS_SHA256_N24_W1", 100'000);
  spec.set_bds_k(14);
  spec.set_sectors(78);
  ASSERT_THAT(Connect()->Estimate(spec), IsError(kInvalidArgument, "32 MiB"));
  spec.set_sectors(77);
  ASSERT_OK(Connect()->Estimate(spec).status());
  LeaveUnread(spec);
  EXPECT_THAT(Audit(), HasRecord(Fields{{"event", "released"}}));
  EXPECT_LT(ServerBytes("VmHWM"), 512 << 20);
  CloseUnread();
}

}  // namespace
}  // namespace keygrove
