// The gRPC API of a real server.
#include <grpcpp/grpcpp.h>

#include <csignal>

#include "absl/time/clock.h"
#include "keygrove/v1/key_service.grpc.pb.h"
#include "keys/sealing/seal.h"
#include "rpc/durations.h"
#include "rpc/grpc_status.h"
#include "tests/support/daemon.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

class Service : public Daemon {
 protected:
  Service() {
    Start();
    client_ = Connect();
    stub_ = Stub();
  }

  absl::StatusOr<std::vector<v1::Key>> Generate(const v1::KeySpec& spec) const {
    std::vector<v1::Key> all;
    absl::Status status =
        client_->Generate(spec, [&](const v1::Progress&, const KeyMessages& keys) {
          all.insert(all.end(), keys.begin(), keys.end());
          return absl::OkStatus();
        });
    if (!status.ok()) return status;
    return all;
  }

  auto StartGenerating(grpc::ClientContext& context, const std::string& params,
                       uint64_t count = 1) const {
    v1::GenerateRequest request;
    *request.mutable_spec() = Spec(params, count);
    return stub_->Generate(&context, request);
  }

  PrivateKey Open(const v1::Key& key) const {
    return Must(DecodeKeyFile(
                    Must(Unseal(recipient_, AsBytes(key.envelopes(0).content()))).Reveal()))
        .key;
  }

  std::unique_ptr<Client> client_;
  std::unique_ptr<v1::KeyService::Stub> stub_;
};

TEST_F(Service, GenerateStreamsSealedKeysInOrder) {
  const std::vector<v1::Key> keys = Must(Generate(Spec(kSmallSet, 10)));
  ASSERT_EQ(keys.size(), 10);
  for (const v1::Key& key : keys) {
    EXPECT_TRUE(MatchesSequentialRun(Open(key)));
    EXPECT_EQ(AsText(PublicKeyOf(Open(key))), key.public_key());
    EXPECT_EQ(key.SerializeAsString().find(AsText(Open(key).seeds.Reveal().last(24))),
              std::string::npos);
  }
}

TEST_F(Service, NoKeyLeavesWithoutAPostQuantumRecipient) {
  v1::KeySpec spec = Spec(kSmallSet, 3);
  *spec.add_recipients() = spec.recipients(0);
  EXPECT_THAT(Generate(spec), IsError(kInvalidArgument, "one for each key"));
  spec.clear_recipients();
  EXPECT_THAT(Generate(spec), IsError(kInvalidArgument, "only sealed"));
  EXPECT_THAT(client_->Submit(spec, ""), IsError(kInvalidArgument, "only sealed"));
  spec.add_recipients()->set_public_key(
      AsText(Must(KeyPair::Generate(KeyUse::kTls)).public_half().der()));
  EXPECT_THAT(Generate(spec), IsError(kInvalidArgument, "ML-KEM-768 or ML-KEM-1024"));
}

TEST_F(Service, CancellingTheCallOrItsDeadlineStopsTheWork) {
  for (const bool by_deadline : {false, true}) {
    grpc::ClientContext context;
    if (by_deadline)
      context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(3));
    const auto reader = StartGenerating(context, kEndlessSet);
    v1::GenerateResponse response;
    while (response.progress().fraction_done() == 0) ASSERT_TRUE(reader->Read(&response));
    EXPECT_GT(response.progress().time_left().seconds(), 0);
    if (!by_deadline) context.TryCancel();
    while (reader->Read(&response)) {
    }
    absl::SleepFor(absl::Seconds(1));
    EXPECT_TRUE(IsIdle());
  }
}

TEST_F(Service, ACallerThatStopsReadingPausesOnlyItsOwnWork) {
  if (kSanitized) GTEST_SKIP() << "filling the transport's buffers takes minutes";
  grpc::ClientContext context;
  const auto reader = StartGenerating(context, kSmallSet, 1'000'000);
  v1::GenerateResponse response;
  ASSERT_TRUE(reader->Read(&response));
  ASSERT_TRUE(Eventually([&] { return IsIdle(); }));
  EXPECT_EQ(Must(Generate(Spec(kSmallSet))).size(), 1);
  EXPECT_THAT(Keygrove(Gen(out_)), Succeeds());
  context.TryCancel();
}

TEST_F(Service, AnOperationKeepsItsKeysUntilTheyAreAcknowledged) {
  const std::string id = Finished(*client_, Spec(kSmallSet, 3), "r").id();
  const std::vector<v1::Key> first = Must(FetchAll(*client_, id));
  ASSERT_EQ(first.size(), 3);
  EXPECT_THAT(client_->Acknowledge(id, 4), IsError(kInvalidArgument, "only 3 are ready"));
  EXPECT_EQ(Must(client_->Acknowledge(id, 2)).progress().keys_acknowledged(), 2);
  EXPECT_EQ(Must(client_->Acknowledge(id, 1)).progress().keys_acknowledged(), 2);
  EXPECT_EQ(Must(FetchAll(*client_, id, 2)).at(0).SerializeAsString(),
            first[2].SerializeAsString());
  EXPECT_THAT(FetchAll(*client_, id, 1), IsError(kFailedPrecondition, "were acknowledged"));
  EXPECT_EQ(Must(client_->Cancel(id)).state(), v1::Operation::STATE_CANCELLED);
  EXPECT_THAT(FetchAll(*client_, id, 2), IsError(kCancelled, "was cancelled"));
}

TEST_F(Service, ARequestIdIsBoundToItsCallerSpecAndRecipient) {
  v1::KeySpec spec = Spec(kSmallSet);
  const std::string id = Must(client_->Submit(spec, "'; DROP TABLE results; --")).id();
  EXPECT_EQ(Must(client_->Submit(spec, "'; DROP TABLE results; --")).id(), id);
  EXPECT_NE(Must(Connect(AddCaller("bob"))->Submit(spec, "'; DROP TABLE results; --")).id(), id);
  Must(client_->Submit(spec, "r"));
  EXPECT_THAT(client_->Submit(Spec(kSmallSet, 2), "r"), IsError(kAlreadyExists, "another spec"));
  spec.mutable_recipients(0)->set_public_key(
      AsText(Must(KeyPair::Generate(KeyUse::kRecipient)).public_half().der()));
  EXPECT_THAT(client_->Submit(spec, "r"), IsError(kAlreadyExists, "recipient"));
  EXPECT_THAT(client_->Submit(spec, std::string(129, 'r')), IsError(kInvalidArgument, "128"));
  EXPECT_EQ(ReadJsonLines(Keygrove(Remote({"operations", "--json"})).out).size(), 2);
}

TEST_F(Service, WatchFollowsAnOperationToItsTimeout) {
  v1::SubmitRequest request;
  *request.mutable_spec() = Spec(kEndlessSet);
  request.mutable_timeout()->set_nanos(300'000'000);
  grpc::ClientContext submitting;
  v1::Operation operation;
  ASSERT_TRUE(stub_->Submit(&submitting, request, &operation).ok());
  v1::WatchRequest watch;
  watch.set_operation_id(operation.id());
  grpc::ClientContext watching;
  const auto reader = stub_->Watch(&watching, watch);
  for (v1::Operation next; reader->Read(&next);) operation = next;
  EXPECT_EQ(operation.state(), v1::Operation::STATE_FAILED);
  EXPECT_EQ(operation.error_code(), grpc::DEADLINE_EXCEEDED);
}

TEST_F(Service, UnknownFieldsAndOversizedRequestsAreRefused) {
  v1::KeySpec spec = Spec(kSmallSet);
  spec.mutable_unknown_fields()->AddVarint(99, 1);
  EXPECT_THAT(Generate(spec), IsError(kInvalidArgument, "field 99"));
  EXPECT_THAT(Generate(Spec(std::string(2 << 20, 'x'))),
              IsError(kResourceExhausted, "larger than"));
  spec = Spec("XMSSMT-SHA2_60/3_512");
  spec.set_sectors(256);
  spec.set_bds_k(14);
  EXPECT_THAT(Generate(spec), IsError(kInvalidArgument, "32 MiB"));
}

TEST_F(Service, CallsPastTheLimitAreRefusedAtOnce) {
  Stop(SIGTERM);
  Start({"--max-calls", "1"});
  grpc::ClientContext context;
  context.set_wait_for_ready(true);
  const auto reader = StartGenerating(context, kEndlessSet);
  v1::GenerateResponse response;
  ASSERT_TRUE(reader->Read(&response));
  EXPECT_THAT(Keygrove(Gen(out_)), Exits(3, "1 calls at once"));
  context.TryCancel();
}

TEST_F(Service, AnEstimateGrowsWithTheWorkAndCostsNoQuota) {
  EditPolicy("1e14", "0");
  const auto small = Must(client_->Estimate(Spec(kSmallSet)));
  const auto tall = Must(client_->Estimate(Spec(kEndlessSet)));
  EXPECT_GT(FromMessage(tall.duration()), 100 * FromMessage(small.duration()));
}

}  // namespace
}  // namespace keygrove
