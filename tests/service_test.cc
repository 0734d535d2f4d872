// The gRPC API, over a real Unix socket.
#include <grpcpp/grpcpp.h>

#include <atomic>

#include "absl/time/clock.h"
#include "keygrove/v1/key_service.grpc.pb.h"
#include "keys/key_file.h"
#include "service/messages.h"
#include "service/server.h"
#include "tests/support/child.h"
#include "tests/support/spy_backend.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;
using Stub = v1::KeyService::Stub;

template <class Request>
Request With(std::string_view params, uint64_t count = 1) {
  Request request;
  request.mutable_spec()->set_params(params);
  request.mutable_spec()->set_count(count);
  return request;
}

template <class Request>
Request About(const v1::Operation& operation) {
  Request request;
  request.set_operation_id(operation.id());
  return request;
}

class Service : public testing::Test {
 protected:
  Service() { Restart({}); }

  void Restart(OperationLimits limits) {
    server_.reset();
    server_ =
        Must(Server::Start({SpiedOn(2, [this](auto, auto&) { ++batches_; }), limits, address_}));
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    stub_ = v1::KeyService::NewStub(
        grpc::CreateCustomChannel(address_, grpc::InsecureChannelCredentials(), arguments));
  }

  template <class Request, class Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request) {
    grpc::ClientContext context;
    Response response;
    const grpc::Status status = (stub_.get()->*method)(&context, request, &response);
    if (!status.ok()) return FromGrpc(status);
    return response;
  }

  template <class Request, class Response>
  absl::StatusOr<std::vector<Response>> Stream(
      std::unique_ptr<grpc::ClientReader<Response>> (Stub::*method)(grpc::ClientContext*,
                                                                    const Request&),
      const Request& request) {
    grpc::ClientContext context;
    const auto reader = (stub_.get()->*method)(&context, request);
    std::vector<Response> responses;
    for (Response response; reader->Read(&response);) responses.push_back(response);
    const grpc::Status status = reader->Finish();
    if (!status.ok()) return FromGrpc(status);
    return responses;
  }

  template <class Response>
  static std::vector<v1::Key> KeysIn(const absl::StatusOr<std::vector<Response>>& responses) {
    std::vector<v1::Key> keys;
    for (const Response& response : Must(responses)) {
      keys.insert(keys.end(), response.keys().begin(), response.keys().end());
    }
    return keys;
  }

  absl::StatusOr<v1::Operation> Acknowledge(const v1::Operation& operation, uint64_t count) {
    auto request = About<v1::AcknowledgeRequest>(operation);
    request.set_count(count);
    return Call(&Stub::Acknowledge, request);
  }

  // A running order finishes a batch every few tens of milliseconds.
  bool WorkIsStill(absl::Duration span = absl::Milliseconds(400)) {
    const int before = batches_;
    absl::SleepFor(span);
    return batches_ == before;
  }

  ScratchFolder scratch_;
  std::string address_ = "unix:" + scratch_ / "socket";
  std::atomic<int> batches_ = 0;
  std::unique_ptr<Server> server_;
  std::unique_ptr<Stub> stub_;
};

TEST_F(Service, GenerateStreamsRightKeysInOrderWithProgress) {
  const auto responses = Stream(&Stub::Generate, With<v1::GenerateRequest>(kSmallSet, 20));
  const std::vector<v1::Key> keys = KeysIn(responses);
  ASSERT_EQ(keys.size(), 20);
  for (size_t i = 0; i < keys.size(); ++i) {
    EXPECT_EQ(keys[i].index(), i);
    const PrivateKey key = Must(DecodeKeyFile(AsBytes(keys[i].envelopes(0).content())));
    EXPECT_TRUE(MatchesSequentialRun(key));
    EXPECT_EQ(AsText(PublicKeyOf(key)), keys[i].public_key());
  }
  EXPECT_EQ(responses->back().progress().fraction_done(), 1);
}

TEST_F(Service, CancellingTheCallStopsTheWorkWithinASecond) {
  grpc::ClientContext context;
  const auto reader = stub_->Generate(&context, With<v1::GenerateRequest>(kEndlessSet));
  v1::GenerateResponse response;
  while (response.progress().fraction_done() == 0) ASSERT_TRUE(reader->Read(&response));
  EXPECT_GT(response.progress().time_left().seconds(), 0);
  context.TryCancel();
  absl::SleepFor(absl::Seconds(1));
  EXPECT_TRUE(WorkIsStill());
}

TEST_F(Service, TheCallsDeadlineStopsTheWorkWithinASecond) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(1));
  const auto reader = stub_->Generate(&context, With<v1::GenerateRequest>(kEndlessSet));
  for (v1::GenerateResponse response; reader->Read(&response);) {
  }
  EXPECT_FALSE(reader->Finish().ok());
  absl::SleepFor(absl::Seconds(1));
  EXPECT_TRUE(WorkIsStill());
}

TEST_F(Service, ACallerThatStopsReadingPausesOnlyItsOwnWork) {
  if (kSanitized) GTEST_SKIP() << "filling the transport's buffers takes minutes";
  grpc::ClientContext context;
  const auto reader = stub_->Generate(&context, With<v1::GenerateRequest>(kSmallSet, 10'000'000));
  ASSERT_TRUE(Eventually([&] { return batches_ > 0 && WorkIsStill(); }));
  EXPECT_EQ(KeysIn(Stream(&Stub::Generate, With<v1::GenerateRequest>(kSmallSet))).size(), 1);
  const int paused = batches_;
  for (v1::GenerateResponse response; batches_ < paused + 3;) ASSERT_TRUE(reader->Read(&response));
  context.TryCancel();
}

TEST_F(Service, AnOperationKeepsItsKeysUntilTheyAreAcknowledged) {
  const v1::Operation operation = Must(Call(&Stub::Submit, With<v1::SubmitRequest>(kSmallSet, 3)));
  EXPECT_EQ(Must(Stream(&Stub::Watch, About<v1::WatchRequest>(operation))).back().state(),
            v1::Operation::STATE_SUCCEEDED);
  auto fetch = About<v1::FetchRequest>(operation);
  const std::vector<v1::Key> first = KeysIn(Stream(&Stub::Fetch, fetch));
  ASSERT_EQ(first.size(), 3);

  EXPECT_THAT(Acknowledge(operation, 4), IsError(kInvalidArgument, "only 3 are ready"));
  EXPECT_EQ(Must(Acknowledge(operation, 2)).progress().keys_acknowledged(), 2);
  EXPECT_EQ(Must(Acknowledge(operation, 1)).progress().keys_acknowledged(), 2);
  const std::vector<v1::Key> again = KeysIn(Stream(&Stub::Fetch, fetch));
  ASSERT_EQ(again.size(), 1);
  EXPECT_EQ(again[0].SerializeAsString(), first[2].SerializeAsString());
  fetch.set_first_index(1);
  EXPECT_THAT(Stream(&Stub::Fetch, fetch), IsError(kFailedPrecondition, "were acknowledged"));
}

TEST_F(Service, FetchEndsAtAFullWindowAndGoesOnAfterAnAcknowledgement) {
  const v1::Operation operation =
      Must(Call(&Stub::Submit, With<v1::SubmitRequest>(kSmallSet, 260)));
  const auto fetch = About<v1::FetchRequest>(operation);
  ASSERT_EQ(KeysIn(Stream(&Stub::Fetch, fetch)).size(), 256);
  Must(Acknowledge(operation, 256));
  EXPECT_EQ(KeysIn(Stream(&Stub::Fetch, fetch)).size(), 4);
}

TEST_F(Service, CancelStopsAnOperationAndDestroysItsKeys) {
  const v1::Operation operation = Must(Call(&Stub::Submit, With<v1::SubmitRequest>(kSmallSet, 2)));
  Must(Stream(&Stub::Watch, About<v1::WatchRequest>(operation)));
  EXPECT_EQ(Must(Call(&Stub::Cancel, About<v1::CancelRequest>(operation))).state(),
            v1::Operation::STATE_CANCELLED);
  EXPECT_THAT(Stream(&Stub::Fetch, About<v1::FetchRequest>(operation)), IsError(kCancelled, ""));
}

TEST_F(Service, AnOperationFailsAtItsTimeout) {
  auto request = With<v1::SubmitRequest>(kEndlessSet);
  request.mutable_timeout()->set_nanos(200'000'000);
  const v1::Operation operation = Must(Call(&Stub::Submit, request));
  const v1::Operation last = Must(Stream(&Stub::Watch, About<v1::WatchRequest>(operation))).back();
  EXPECT_EQ(last.state(), v1::Operation::STATE_FAILED);
  EXPECT_EQ(last.error_code(), grpc::DEADLINE_EXCEEDED);
}

TEST_F(Service, OperationsPastTheLimitAreRefusedAndOldOnesForgotten) {
  Restart({.active = 1, .remembered = 0});
  const auto request = With<v1::SubmitRequest>(kEndlessSet);
  const v1::Operation first = Must(Call(&Stub::Submit, request));
  EXPECT_THAT(Call(&Stub::Submit, request), IsError(kResourceExhausted, "limit of 1"));
  Must(Call(&Stub::Cancel, About<v1::CancelRequest>(first)));
  Must(Call(&Stub::Submit, request));
  EXPECT_THAT(Acknowledge(first, 0), IsError(kNotFound, "no such operation"));
}

TEST_F(Service, AnAbandonedOperationGivesWay) {
  Restart({.active = 1, .idle = absl::ZeroDuration()});
  const v1::Operation first = Must(Call(&Stub::Submit, With<v1::SubmitRequest>(kEndlessSet)));
  Must(Call(&Stub::Submit, With<v1::SubmitRequest>(kSmallSet)));
  EXPECT_THAT(Acknowledge(first, 0), IsError(kNotFound, "expired"));
}

TEST_F(Service, AFieldThatTheServerDoesNotKnowIsRefused) {
  auto request = With<v1::GenerateRequest>(kSmallSet);
  request.mutable_spec()->mutable_unknown_fields()->AddVarint(99, 1);
  EXPECT_THAT(Stream(&Stub::Generate, request), IsError(kInvalidArgument, "field 99"));
}

TEST_F(Service, AnEstimateGivesTheRealSizeAndGrowsWithTheWork) {
  const auto small = Must(Call(&Stub::Estimate, With<v1::EstimateRequest>(kSmallSet)));
  const auto tall = Must(Call(&Stub::Estimate, With<v1::EstimateRequest>(kEndlessSet)));
  EXPECT_EQ(batches_, 0);
  EXPECT_GT(FromMessage(tall.duration()), 100 * FromMessage(small.duration()));
  const v1::Key key = KeysIn(Stream(&Stub::Generate, With<v1::GenerateRequest>(kSmallSet))).at(0);
  EXPECT_EQ(small.private_key_bytes(), key.envelopes(0).content().size());
  EXPECT_EQ(small.params().public_key_bytes(), key.public_key().size());
}

TEST_F(Service, TheSocketIsPrivateAndHasOneServer) {
  EXPECT_EQ(std::filesystem::status(scratch_ / "socket").permissions(),
            std::filesystem::perms(0600));
  EXPECT_THAT(Server::Start({{}, {}, address_}), IsError(kUnavailable, "another server"));
  EXPECT_OK(Call(&Stub::ListDevices, v1::ListDevicesRequest()).status());
}

TEST_F(Service, ListensOnNothingButAFreeUnixSocket) {
  EXPECT_THAT(Server::Start({{}, {}, "localhost:0"}),
              IsError(kInvalidArgument, "not a Unix socket"));
  Spit(scratch_ / "file", "mine");
  EXPECT_THAT(Server::Start({{}, {}, scratch_ / "file"}), IsError(kAlreadyExists, "not a socket"));
  EXPECT_EQ(Slurp(scratch_ / "file"), "mine");
}

}  // namespace
}  // namespace keygrove
