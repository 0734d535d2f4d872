// Who gets in: real processes and real TLS on loopback.
#include <google/protobuf/descriptor.h>
#include <grpc/credentials.h>
#include <grpc/grpc_security_constants.h>
#include <grpcpp/grpcpp.h>

#include <csignal>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/files/staged_file.h"
#include "service/authority/authority.h"
#include "tests/support/daemon.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;
using enum absl::StatusCode;
using testing::HasSubstr;

class Access : public Daemon {
 protected:
  void SetUp() override {
    if (grpcurl_.empty() || openssl_.empty())
      GTEST_SKIP() << "tools/test provides grpcurl and openssl";
    Start();
  }

  Outcome Grpcurl(const Words& flags,
                  const std::string& method = "keygrove.v1.KeyService/ListDevices") const {
    return Child(Words{grpcurl_, "-connect-timeout", "3"} + flags + Words{address_, method}).Wait();
  }
  Words TlsFlags(const std::string& identity) const {
    return {"-cacert", config_ + "/ca.crt",     "-cert", identity + "/client.crt",
            "-key",    identity + "/client.key"};
  }
  static Fields Refusal(const std::string& caller, const std::string& code) {
    return {{"event", "refused"}, {"caller", caller}, {"code", code}};
  }
  void OpenSsl(const Words& words) const {
    ASSERT_THAT(Child(Words{openssl_} + words).Wait(), Succeeds());
  }

  void ExpectAResumedSessionIsServed() const {
    const Owned<grpc_ssl_session_cache, grpc_ssl_session_cache_destroy> tickets(
        grpc_ssl_session_cache_create_lru(1));
    const grpc_arg cache = grpc_ssl_session_cache_create_channel_arg(tickets.get());
    grpc::ChannelArguments arguments;
    arguments.SetPointerWithVtable(cache.key, cache.value.pointer.p, cache.value.pointer.vtable);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetSslTargetNameOverride("localhost");  // gRPC keeps tickets only for a name.
    const auto credentials = grpc::SslCredentials(
        {Slurp(alice_ + "/ca.crt"), Slurp(alice_ + "/client.key"), Slurp(alice_ + "/client.crt")});
    for (const char* resumed : {"false", "true"}) {
      v1::KeyService::Stub stub(grpc::CreateCustomChannel(address_, credentials, arguments));
      grpc::ClientContext context;
      v1::ListOperationsResponse response;
      const grpc::Status status = stub.ListOperations(&context, {}, &response);
      ASSERT_TRUE(status.ok()) << status.error_message();
      EXPECT_EQ(context.auth_context()->FindPropertyValues(GRPC_SSL_SESSION_REUSED_PROPERTY).at(0),
                resumed);
    }
  }

  const std::string grpcurl_ = ToolNamed("KEYGROVE_GRPCURL");
  const std::string openssl_ = ToolNamed("KEYGROVE_OPENSSL");
};

TEST_F(Access, GrpcurlMakesAKeyThroughReflectionAndOpenSslOpensIt) {
  ASSERT_OK(recipient_.WritePrivate(scratch_ / "recipient.key"));
  const std::string request =
      absl::StrCat(R"({"spec": {"params": ")", kSmallSet, R"(", "recipients": [{"public_key": ")",
                   absl::Base64Escape(AsText(recipient_.public_half().der())), R"("}]}})");
  std::string out =
      Grpcurl(TlsFlags(alice_) + Words{"-d", request}, "keygrove.v1.KeyService/Generate").out;
  ASSERT_THAT(out, HasSubstr("PROTECTION_CMS"));
  out = out.substr(out.find(R"("content": ")") + 12);
  std::string sealed;
  ASSERT_TRUE(absl::Base64Unescape(out.substr(0, out.find('"')), &sealed));
  Spit(scratch_ / "sealed", sealed);
  OpenSsl({"cms", "-decrypt", "-binary", "-inform", "DER", "-in", scratch_ / "sealed", "-inkey",
           scratch_ / "recipient.key", "-out", scratch_ / "key"});
  PrivateKey key = ReadKey(scratch_ / "key").key;
  EXPECT_TRUE(SignsInTurn(key, 1));
  EXPECT_THAT(AuditText(), HasSubstr(Fingerprint(PublicKeyOf(key))));
  EXPECT_THAT(Grpcurl(TlsFlags(alice_), "grpc.health.v1.Health/Check").out,
              HasSubstr("\"SERVING\""));
}

TEST_F(Access, PlaintextNoCertificateAndTls12FailTheHandshake) {
  EXPECT_THAT(Grpcurl(TlsFlags(alice_)), Succeeds());
  const size_t records = Audit().size();
  EXPECT_NE(Grpcurl({"-plaintext"}).exit_code, 0);
  EXPECT_NE(Grpcurl({"-cacert", config_ + "/ca.crt"}).exit_code, 0);
  const Outcome old = Child({openssl_, "s_client", "-tls1_2", "-connect", address_, "-cert",
                             alice_ + "/client.crt", "-key", alice_ + "/client.key"})
                          .Wait();
  EXPECT_THAT(old.out, HasSubstr("Cipher is (NONE)"));
  EXPECT_EQ(Audit().size(), records);
  EXPECT_THAT(Keygrove({"devices", "--server", address_}), Exits(2, "--identity"));
}

TEST_F(Access, AnotherAuthoritysCertificateIsRefused) {
  const std::string stranger = scratch_ / "stranger";
  ASSERT_THAT(Keygroved({"init", scratch_ / "other"}), Succeeds());
  ASSERT_THAT(Keygroved({"add-caller", "alice", "--config", scratch_ / "other", "--out", stranger}),
              Succeeds());
  EXPECT_THAT(Keygrove(Gen(out_, {}, stranger)), Exits(3, "does not trust the server"));
  Spit(stranger + "/ca.crt", Slurp(config_ + "/ca.crt"));
  EXPECT_THAT(Keygrove(Gen(out_, {}, stranger)), Exits(3, "does not accept this identity"));
  EXPECT_FALSE(fs::exists(out_));
}

TEST_F(Access, AServerUnderAnotherNameIsNotTrustedAndOneThatIsDownIsNoRefusal) {
  ASSERT_THAT(Stop(SIGTERM), Succeeds());
  EXPECT_THAT(Keygrove(Remote({"devices"})), Exits(5, "refused"));
  address_ = "127.0.0.2:0";
  Start();
  EXPECT_THAT(Keygrove(Remote({"devices"})), Exits(3, "does not trust the server"));
}

TEST_F(Access, AnExpiredCertificateIsRefusedByTheServerAndNamedByTheClient) {
  const Authority authority(Must(TlsIdentity::Read(config_ + "/ca.crt", config_ + "/ca.key")));
  const KeyPair key = Must(KeyPair::Read(alice_ + "/client.key", KeyUse::kTls));
  const Certificate expired =
      Must(authority.IssueForCaller(key.public_half(), "alice", /*days=*/-1));
  Spit(alice_ + "/client.crt", PemOf({&expired, 1}));
  EXPECT_NE(Grpcurl(TlsFlags(alice_)).exit_code, 0);
  EXPECT_THAT(Keygrove(Gen(out_)), Exits(3, "expired"));
}

TEST_F(Access, ARevokedCertificateIsRefusedAlsoInMidStream) {
  const std::string renewed = AddCaller("alice");
  const std::string bob = AddCaller("bob");
  ASSERT_THAT(Keygroved({"revoke", bob + "/client.crt", "--config", config_}), Succeeds());
  bool revoked = false;
  const absl::Status status = Connect()->Generate(Spec(kSmallSet, 1'000'000), [&](auto&, auto&) {
    if (!std::exchange(revoked, true))
      Keygroved({"revoke", alice_ + "/client.crt", "--config", config_});
    return absl::OkStatus();
  });
  EXPECT_THAT(status, IsError(kUnauthenticated, "revoked"));
  EXPECT_THAT(Audit(), HasRecord(Refusal("alice", "UNAUTHENTICATED")));
  EXPECT_THAT(Keygrove(Gen(out_)), Exits(3, "revoked"));
  fs::remove(config_ + "/crl.pem");
  EXPECT_THAT(Keygrove(Gen(out_, {}, bob)), Exits(3, "revoked"));
  EXPECT_THAT(Keygrove(Gen(out_, {}, renewed)), Succeeds());
}

TEST_F(Access, EachRightOfThePolicyIsEnforcedAndItsRefusalAudited) {
  const auto expect_refused = [&](const Words& flags, const std::string& reason) {
    EXPECT_THAT(Keygrove(Gen(out_, flags)), Exits(3, reason));
    EXPECT_THAT(Audit().back(), testing::IsSupersetOf(Refusal("alice", "PERMISSION_DENIED")));
    EXPECT_THAT(Audit().back().at("reason"), HasSubstr(reason));
    EXPECT_FALSE(fs::exists(out_));
  };
  Spit(scratch_ / "seeds", std::string(80, '1'));
  ASSERT_OK(recipient_.WritePublic(scratch_ / "allowed.pub"));
  expect_refused({"--seed-file", scratch_ / "seeds", "--send-seeds"}, "supplying seeds");
  EditPolicy(R"(params = ["*"])", R"(params = ["LMS_*_H5/*"])");
  expect_refused({"--params", kMediumSet}, "does not allow LMS_SHA256_M24_H10");
  EditPolicy("1_000_000", "3");
  expect_refused({"--count", "4"}, "up to 3 keys");
  EditPolicy(R"(recipients = ["*"])",
             "recipients = [\"" + recipient_.public_half().fingerprint() + "\"]");
  expect_refused({}, "does not allow the recipient");
  EXPECT_THAT(Keygrove(Gen(scratch_ / "ok", {"--recipient", scratch_ / "allowed.pub"})),
              Succeeds());
  EXPECT_THAT(Connect()->Submit(Spec(kMediumSet), ""), IsError(kPermissionDenied, "H10"));
  EXPECT_THAT(Keygrove(Remote({"bench"})), Exits(3, "call Benchmark"));
  EditPolicy("\"alice\"", "\"carol\"");
  expect_refused({}, "no caller");
}

TEST_F(Access, EveryRpcGoesThroughTheGate) {
  const std::string policy = "version = 1\n[callers.alice]\n";
  ASSERT_OK(ReplaceFile(config_ + "/policy.toml", AsBytes(policy), 0600));
  const google::protobuf::ServiceDescriptor& service =
      *v1::KeySpec::descriptor()->file()->service(0);
  for (int i = 0; i < service.method_count(); ++i) {
    const std::string method(service.method(i)->name());
    EXPECT_THAT(Grpcurl(TlsFlags(alice_), "keygrove.v1.KeyService/" + method).err,
                HasSubstr("PermissionDenied"));
    EXPECT_THAT(Audit().back(),
                testing::IsSupersetOf(Fields{{"event", "refused"}, {"method", method}}));
  }
}

TEST_F(Access, ASpentQuotaIsRefusedAlsoAfterARestart) {
  EditPolicy("1e14", absl::StrCat(5 * CompressionsPerTree(Set(kSmallSet).top())));
  EXPECT_THAT(Keygrove(Gen(scratch_ / "first", {"--count", "4"})), Succeeds());
  Stop(SIGKILL);
  Start();
  EXPECT_THAT(Keygrove(Gen(out_, {"--count", "2"})), Exits(3, "quota"));
  EXPECT_THAT(Audit(), HasRecord(Refusal("alice", "RESOURCE_EXHAUSTED")));
  EXPECT_THAT(NamesIn(out_), testing::IsEmpty());
  EXPECT_THAT(Keygrove(Gen(out_)), Succeeds());
}

TEST_F(Access, NoCallerSeesAnothersOperation) {
  const std::string id = Finished(*Connect(), Spec(kSmallSet), "r").id();
  const std::string identity = AddCaller("bob");
  const auto bob = Connect(identity);
  EXPECT_THAT(FetchAll(*bob, id), IsError(kNotFound, "no such operation"));
  EXPECT_THAT(bob->Acknowledge(id, 1), IsError(kNotFound, "no such operation"));
  EXPECT_THAT(bob->Cancel(id), IsError(kNotFound, "no such operation"));
  EXPECT_THAT(Grpcurl(TlsFlags(identity) + Words{"-d", R"({"operation_id": ")" + id + "\"}"},
                      "keygrove.v1.KeyService/Watch")
                  .err,
              HasSubstr("NotFound"));
  EXPECT_EQ(Must(bob->ListOperations("")).operations_size(), 0);
  EXPECT_THAT(Audit(), HasRecord(Refusal("bob", "NOT_FOUND")));
  EXPECT_EQ(Must(FetchAll(*Connect(), id)).size(), 1);
}

TEST_F(Access, AnOperatorsOwnChainAndSpiffeNamesWorkAlsoInAResumedSession) {
  const auto issue = [&](const std::string& name, const std::string& subject,
                         const std::string& issuer, const Words& extensions) {
    Words words = {"req",
                   "-x509",
                   "-config",
                   "/dev/null",
                   "-newkey",
                   "ec",
                   "-pkeyopt",
                   "ec_paramgen_curve:P-384",
                   "-nodes",
                   "-subj",
                   subject,
                   "-keyout",
                   scratch_ / (name + ".key"),
                   "-out",
                   scratch_ / (name + ".crt")};
    if (!issuer.empty()) {
      words = words +
              Words{"-CA", scratch_ / (issuer + ".crt"), "-CAkey", scratch_ / (issuer + ".key")};
    }
    for (const std::string& extension : extensions) words = words + Words{"-addext", extension};
    OpenSsl(words);
  };
  const auto become = [&](const std::string& name) {
    Spit(alice_ + "/client.key", Slurp(scratch_ / (name + ".key")));
    Spit(alice_ + "/client.crt",
         Slurp(scratch_ / (name + ".crt")) + Slurp(scratch_ / "middle.crt"));
  };
  issue("root", "/CN=Root", "", {"basicConstraints=critical,CA:TRUE"});
  issue("middle", "/CN=Middle", "root", {"basicConstraints=critical,CA:TRUE"});
  issue("workload", "/O=Example", "middle", {"subjectAltName=URI:spiffe://example.org/ci"});
  issue("impostor", "/CN=unix-socket", "middle", {"basicConstraints=CA:FALSE"});
  Spit(config_ + "/ca.crt", Slurp(config_ + "/ca.crt") + Slurp(scratch_ / "root.crt"));
  EditPolicy("\"alice\"", "\"spiffe://example.org/ci\"");
  become("workload");
  EXPECT_TRUE(Eventually([&] { return Keygrove(Gen(out_)).exit_code == 0; }));
  EXPECT_THAT(Audit(),
              HasRecord(Fields{{"event", "released"}, {"caller", "spiffe://example.org/ci"}}));
  ExpectAResumedSessionIsServed();
  become("impostor");
  EXPECT_THAT(Keygrove(Remote({"devices"})), Exits(3, "reserved"));
}

}  // namespace
}  // namespace keygrove
