// Losing a right: it takes effect, it ends what is under way, and it is not forgotten.
#include <grpcpp/grpcpp.h>
#include <openssl/x509v3.h>
#include <sys/resource.h>

#include <csignal>

#include "absl/time/clock.h"
#include "rpc/grpc_status.h"
#include "service/access/identity.h"
#include "service/access/revocation_list.h"
#include "service/access/revoked.h"
#include "service/authority/authority.h"
#include "tests/support/daemon.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;
using enum absl::StatusCode;

class Revocation : public Daemon {
 protected:
  // One thread is enough to tell work from idleness.
  void StartSmall() { Start({"--threads", "1"}); }

  // A Generate call that has begun.
  struct OpenStream {
    grpc::ClientContext context;
    std::unique_ptr<grpc::ClientReader<v1::GenerateResponse>> reader;
  };
  static std::unique_ptr<OpenStream> Begin(v1::KeyService::Stub& stub, const v1::KeySpec& spec) {
    auto stream = std::make_unique<OpenStream>();
    stream->context.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(1));
    v1::GenerateRequest request;
    *request.mutable_spec() = spec;
    stream->reader = stub.Generate(&stream->context, request);
    v1::GenerateResponse response;
    CHECK(stream->reader->Read(&response));
    return stream;
  }
  static absl::Status End(OpenStream& stream) {
    for (v1::GenerateResponse response; stream.reader->Read(&response);) {
    }
    return FromGrpc(stream.reader->Finish());
  }

  static v1::Operation Newest(Client& client) {
    return Must(client.ListOperations("")).operations(0);
  }
  static bool EndsWith(Client& client, absl::StatusCode code) {
    return Eventually([&] {
      absl::SleepFor(absl::Milliseconds(50));
      return Newest(client).error_code() == static_cast<int>(code);
    });
  }

  Authority OwnAuthority() const {
    return Authority(Must(TlsIdentity::Read(config_ + "/ca.crt", config_ + "/ca.key")));
  }

  std::string ListWith(const X509* certificate) const {
    return Must(ExtendRevocationLists(OwnAuthority().identity(), {}, {SerialOf(certificate)}));
  }
};

TEST_F(Revocation, AReloadThatFailedIsTriedAgainAndNoKeyLeavesMeanwhile) {
  if (kSanitized) GTEST_SKIP() << "the sanitizers need descriptors of their own";
  Start();
  const auto client = Connect();
  const std::string id = Finished(*client, Spec(kSmallSet, 2), "r").id();
  rlimit usual = {};
  ASSERT_EQ(prlimit(server_->pid(), RLIMIT_NOFILE, nullptr, &usual), 0);
  const rlimit none = {3, usual.rlim_max};
  ASSERT_EQ(prlimit(server_->pid(), RLIMIT_NOFILE, &none, nullptr), 0);
  Revoke(alice_);
  EXPECT_THAT(FetchAll(*client, id), IsError(kUnavailable, "cannot reload its revocations"));
  EXPECT_OK(client->Acknowledge(id, 1).status());
  EXPECT_TRUE(Logs("reload_failed") && Logs("not_ready"));
  ASSERT_EQ(prlimit(server_->pid(), RLIMIT_NOFILE, &usual, nullptr), 0);
  EXPECT_THAT(Keygrove(Gen(out_)), Exits(3, "revoked"));
  EXPECT_TRUE(BecomesReady());
}

TEST_F(Revocation, ItOutlivesTheListsFileARestartAndANewList) {
  const std::string bob = AddCaller("bob");
  Revoke(alice_);
  fs::remove(config_ + "/crl.pem");  // No server has seen it.
  Start();
  EXPECT_THAT(Keygrove(Gen(out_)), Exits(3, "revoked"));
  EXPECT_THAT(Keygrove(Gen(out_, {}, bob)), Succeeds());
  EXPECT_THAT(Health(), Exits(5, "not ready"));
  Revoke(bob);
  EXPECT_THAT(Keygrove(Remote({"devices"})), Exits(3, "revoked"));
  EXPECT_TRUE(BecomesReady());
}

TEST_F(Revocation, TheServerRemembersAListFromElsewhere) {
  const std::vector<Certificate> chain = Must(ReadCertificates(alice_ + "/client.crt"));
  Spit(config_ + "/crl.pem", ListWith(chain.front().get()));
  Start();
  fs::remove(config_ + "/crl.pem");
  Stop(SIGKILL);
  Start();
  EXPECT_THAT(Keygrove(Gen(out_)), Exits(3, "revoked"));
  Stop(SIGKILL);
  const std::string kept = Slurp(state_ + "/revoked.txt");
  Spit(state_ + "/revoked.txt", kept.substr(0, kept.size() - 10));
  EXPECT_THAT(Keygroved({"serve", "--config", config_, "--listen", address_}),
              Exits(2, "revoked.txt: it is damaged"));
}

TEST_F(Revocation, AHoldLastsOnlyWhileAListHasIt) {
  const std::vector<Certificate> chain = Must(ReadCertificates(alice_ + "/client.crt"));
  const auto lists = Must(ParseRevocationLists(AsBytes(ListWith(chain.front().get()))));
  const Owned<ASN1_ENUMERATED, ASN1_ENUMERATED_free> reason(ASN1_ENUMERATED_new());
  ASN1_ENUMERATED_set(reason.get(), CRL_REASON_CERTIFICATE_HOLD);
  X509_REVOKED_add1_ext_i2d(sk_X509_REVOKED_value(X509_CRL_get_REVOKED(lists[0].get()), 0),
                            NID_crl_reason, reason.get(), 0, 0);
  RevokedSet set;
  set.Add(lists);
  ASSERT_OK(set.Write(scratch_ / "set"));
  set = Must(RevokedSet::Read(scratch_ / "set"));
  EXPECT_TRUE(set.Contains(chain.front().get()));
  set.Add(absl::Span<const RevocationList>());
  EXPECT_FALSE(set.Contains(chain.front().get()));
}

TEST_F(Revocation, AVersion1FileOpensWhole) {
  const RevokedSet set = Must(RevokedSet::Read("tests/fixtures/v1-revoked.txt"));
  EXPECT_TRUE(set.Contains(Must(ReadCertificates("tests/fixtures/v1-revoked.crt"))[0].get()));
  EXPECT_FALSE(set.Contains(Must(ReadCertificates(alice_ + "/client.crt"))[0].get()));
}

TEST_F(Revocation, ItEndsTheCallersWorkAndCalls) {
  StartSmall();
  const std::string renewed = AddCaller("alice");
  Child gen(Words{kKeygrove} + Gen(out_, {"--params", kEndlessSet}));
  const auto stub = Stub();
  const auto stream = Begin(*stub, Spec(kEndlessSet));
  ASSERT_TRUE(Eventually([&] { return AuditText().find("Fetch") != std::string::npos; }));
  Revoke(alice_);
  EXPECT_THAT(End(*stream), IsError(kUnauthenticated, "revoked"));
  ASSERT_TRUE(Eventually([&] { return gen.HasEnded(); }));
  EXPECT_THAT(gen.Wait(), Exits(3, "revoked"));
  EXPECT_TRUE(EndsWith(*Connect(renewed), kUnauthenticated));
  EXPECT_TRUE(Eventually([&] { return IsIdle(); }));
  EXPECT_THAT(Audit(), HasRecord(Fields{{"event", "withdrawn"}, {"caller", "alice"}}));
}

TEST_F(Revocation, ItEndsAStreamThatIsNotBeingRead) {
  if (kSanitized) GTEST_SKIP() << "filling the transport's buffers takes minutes";
  StartSmall();
  const auto stub = Stub();
  const auto stream = Begin(*stub, Spec(kSmallSet, 1'000'000));
  ASSERT_TRUE(Eventually([&] { return IsIdle(); }));
  ASSERT_TRUE(Measures("keygrove_calls_in_progress 1"));
  Revoke(alice_);
  EXPECT_TRUE(Measures("keygrove_calls_in_progress 0"));
  EXPECT_THAT(End(*stream), IsError(kCancelled, ""));
}

TEST_F(Revocation, AnOperationIsNotResumedForACertificateThatWasRevokedMeanwhile) {
  StartSmall();
  const std::string renewed = AddCaller("alice");
  const std::string moved = Must(Connect()->Submit(Spec(kEndlessSet), "moved")).id();
  Must(Connect()->Submit(Spec(kEndlessSet), "left"));
  ASSERT_EQ(Must(Connect(renewed)->Submit(Spec(kEndlessSet), "moved")).id(), moved);
  Stop(SIGKILL);
  Revoke(alice_);
  StartSmall();
  const v1::ListOperationsResponse list = Must(Connect(renewed)->ListOperations(""));
  EXPECT_EQ(list.operations(0).error_code(), grpc::UNAUTHENTICATED);
  EXPECT_EQ(list.operations(1).state(), v1::Operation::STATE_RUNNING);
}

TEST_F(Revocation, NarrowingThePolicyEndsOnlyWhatItNoLongerAllows) {
  struct Edit {
    std::string caller;
    std::string from;
    std::string to;
  };
  const std::vector<Edit> edits = {
      {"params", R"(params = ["*"])", R"(params = ["XMSS-*"])"},
      {"recipients", R"(recipients = ["*"])", "recipients = []"},
      {"batch", "1_000_000", "1"},
      {"methods", "\"Generate\",\n  \"Submit\",\n  \"Watch\",\n  \"Fetch\",", ""}};
  StartSmall();
  std::vector<std::unique_ptr<Client>> clients;
  std::vector<std::unique_ptr<v1::KeyService::Stub>> stubs;
  std::vector<std::unique_ptr<OpenStream>> streams;
  std::vector<std::string> finished;
  for (const Edit& edit : edits) {
    const std::string identity = AddCaller(edit.caller);
    Client& client = *clients.emplace_back(Connect(identity));
    finished.push_back(Finished(client, Spec(kSmallSet, 2), "finished").id());
    Must(client.Submit(Spec(kEndlessSet, 2), ""));
    streams.push_back(Begin(*stubs.emplace_back(Stub(identity)), Spec(kEndlessSet, 2)));
  }
  Must(Connect()->Submit(Spec(kEndlessSet), ""));
  for (const Edit& edit : edits) EditPolicy(edit.from, edit.to, edit.caller);
  for (size_t i = 0; i < edits.size(); ++i) {
    SCOPED_TRACE(edits[i].caller);
    EXPECT_THAT(End(*streams[i]), IsError(kPermissionDenied, "the policy"));
    EXPECT_TRUE(EndsWith(*clients[i], kPermissionDenied));
    EXPECT_THAT(FetchAll(*clients[i], finished[i]), IsError(kPermissionDenied, "the policy"));
  }
  EXPECT_EQ(Newest(*Connect()).state(), v1::Operation::STATE_RUNNING);
  EditPolicy("\"alice\"", "\"carol\"");
  EXPECT_TRUE(Eventually([&] { return IsIdle(); }));
}

TEST_F(Revocation, ACertificatesExpiryEndsItsWork) {
  StartSmall();
  const auto renewed = Connect(AddCaller("alice"));
  Must(renewed->Estimate(Spec(kEndlessSet)));  // So that no self-test uses the certificate's time.
  const std::vector<Certificate> chain = Must(ReadCertificates(alice_ + "/client.crt"));
  X509_gmtime_adj(X509_getm_notAfter(chain[0].get()), kSanitized ? 8 : 4);
  X509_sign(chain[0].get(), OwnAuthority().identity().key.get(), nullptr);
  Spit(alice_ + "/client.crt", PemOf(chain));
  Must(Connect()->Submit(Spec(kEndlessSet), ""));
  const auto stub = Stub();
  EXPECT_THAT(End(*Begin(*stub, Spec(kEndlessSet))), IsError(kUnauthenticated, "expired"));
  EXPECT_TRUE(EndsWith(*renewed, kUnauthenticated));
}

}  // namespace
}  // namespace keygrove
