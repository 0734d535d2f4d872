#include "client/remote/channel.h"

#include <grpcpp/grpcpp.h>
#include <netdb.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/cause.h"
#include "base/files/file_io.h"
#include "base/owned.h"
#include "base/status_macros.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "rpc/address.h"
#include "rpc/grpc_status.h"
#include "rpc/pem.h"
#include "rpc/size_limits.h"

namespace keygrove {
namespace {

namespace tls = grpc::experimental;

enum class Handshake : uint8_t { kUnfinished, kWrongHost, kFinished };

// gRPC's own check of the host's name, which it makes once the client's handshake is done.
class WatchedVerifier final : public tls::ExternalCertificateVerifier {
 public:
  explicit WatchedVerifier(std::shared_ptr<std::atomic<Handshake>> seen) : seen_(std::move(seen)) {}

  bool Verify(tls::TlsCustomVerificationCheckRequest* request,
              std::function<void(grpc::Status)> callback, grpc::Status* outcome) override {
    const bool is_done = inner_.Verify(request, std::move(callback), outcome);
    if (is_done) *seen_ = outcome->ok() ? Handshake::kFinished : Handshake::kWrongHost;
    return is_done;
  }

  void Cancel(tls::TlsCustomVerificationCheckRequest* request) override { inner_.Cancel(request); }

 private:
  tls::HostNameCertificateVerifier inner_;
  std::shared_ptr<std::atomic<Handshake>> seen_;
};

// gRPC for Arm is at 1.78, which lacks the successors of these calls.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> CredentialsOf(
    const IdentityFolder& folder, const std::shared_ptr<std::atomic<Handshake>>& seen = nullptr) {
  KG_ASSIGN_OR_RETURN(const TlsIdentity own, TlsIdentity::Read(folder.certificate(), folder.key()));
  KG_ASSIGN_OR_RETURN(const auto authorities, ReadCertificates(folder.authority()));
  KG_ASSIGN_OR_RETURN(const SecretBytes key, own.key.EncodePrivate({}));
  std::vector<tls::IdentityKeyCertPair> pairs(1);
  pairs[0].private_key = AsText(key.Reveal());
  pairs[0].certificate_chain = PemOf(own.chain);
  tls::TlsChannelCredentialsOptions options;
  options.set_certificate_provider(
      std::make_shared<tls::StaticDataCertificateProvider>(PemOf(authorities), pairs));
  Wipe(pairs[0].private_key);
  options.watch_root_certs();
  options.watch_identity_key_cert_pairs();
  options.set_min_tls_version(grpc_tls_version::TLS1_3);
  if (seen != nullptr) {
    options.set_certificate_verifier(
        tls::ExternalCertificateVerifier::Create<WatchedVerifier>(seen));
  }
  return tls::TlsCredentials(options);
}
#pragma GCC diagnostic pop

// One gRPC target for each of the host's addresses.
std::vector<std::string> TargetsOf(const std::string& host, const std::string& port) {
  addrinfo hints = {};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return {};
  const Owned<addrinfo, freeaddrinfo> owner(found);
  std::vector<std::string> targets;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> number = {};
    if (getnameinfo(each->ai_addr, each->ai_addrlen, number.data(), number.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0) {
      targets.push_back(each->ai_family == AF_INET6
                            ? absl::StrCat("ipv6:[", number.data(), "]:", port)
                            : absl::StrCat("ipv4:", number.data(), ":", port));
    }
  }
  return targets;
}

// gRPC gives some causes only in words. tests/service/gate_test.cc holds these against the real
// library.
absl::Status RefusalIn(std::string_view error, Handshake handshake) {
  const auto distrust = [](std::string_view why) {
    return absl::UnauthenticatedError(
        absl::StrCat("this identity does not trust the server: ", why));
  };
  if (const size_t at = error.find("certificate verify failed"); at != std::string_view::npos) {
    return distrust(error.substr(at));
  }
  if (handshake == Handshake::kWrongHost) return distrust("hostname mismatch");
  // In TLS 1.3 a server judges the client after the client's handshake is done, and then hangs up.
  if (handshake == Handshake::kFinished && absl::StrContains(error, "failed to connect")) {
    return absl::UnauthenticatedError("the server does not accept this identity's certificate");
  }
  return absl::OkStatus();
}

// Only their names: a proxy's address may hold a password.
std::vector<std::string> ProxyVariables() {
  std::vector<std::string> names = {"grpc_proxy", "https_proxy", "http_proxy"};
  std::erase_if(names,
                [](const std::string& name) { return std::getenv(name.c_str()) == nullptr; });
  return names;
}

// gRPC gives a failed handshake the status of a server that is down, names only the last address
// that it tried, and never a proxy. This has it try each address, and returns Unauthenticated if a
// server is there and either side refuses the other. Otherwise it returns `failure`, with the names
// of any proxy variables that are set.
absl::Status FindCauseOf(const absl::Status& failure, std::string_view address,
                         const IdentityFolder& identity) {
  KG_ASSIGN_OR_RETURN(const auto host_and_port, SplitHostAndPort(address));
  const auto& [host, port] = host_and_port;
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetSslTargetNameOverride(host);
  // gRPC chooses the way by the host's name, so a probe must not change that if there is a choice.
  const std::vector<std::string> proxies = ProxyVariables();
  for (const std::string& target :
       proxies.empty() ? TargetsOf(host, port) : std::vector{absl::StrCat("dns:///", address)}) {
    const auto seen = std::make_shared<std::atomic<Handshake>>();
    KG_ASSIGN_OR_RETURN(const auto credentials, CredentialsOf(identity, seen));
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(3));
    grpc::health::v1::Health::Stub stub(grpc::CreateCustomChannel(target, credentials, arguments));
    grpc::health::v1::HealthCheckResponse response;
    const grpc::Status outcome = stub.Check(&context, {}, &response);
    if (outcome.ok()) return failure;
    KG_RETURN_IF_ERROR(RefusalIn(outcome.error_message(), *seen));
  }
  if (proxies.empty()) return failure;
  return absl::UnavailableError(absl::StrCat(failure.message(), "; a proxy is set in ",
                                             absl::StrJoin(proxies, " and "),
                                             ", and is used unless no_proxy lists the host"));
}

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(
    std::string_view address, const std::optional<IdentityFolder>& identity) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxResponseBytes);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // A server that restarts is found again soon, and one that has vanished is noticed.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  if (IsSocketAddress(address)) {
    KG_ASSIGN_OR_RETURN(const std::filesystem::path socket, SocketPathOf(address));
    return grpc::CreateCustomChannel(GrpcTarget(socket), grpc::InsecureChannelCredentials(),
                                     arguments);
  }
  KG_RETURN_IF_ERROR(SplitHostAndPort(address).status());
  if (!identity.has_value()) {
    return WithCause(absl::InvalidArgumentError("a network server needs an identity"),
                     Cause::kNeedsIdentity);
  }
  KG_ASSIGN_OR_RETURN(const auto credentials, CredentialsOf(*identity));
  return grpc::CreateCustomChannel(absl::StrCat("dns:///", address), credentials, arguments);
}

Explainer::Explainer(std::string address, const std::optional<IdentityFolder>& identity)
    : address_(std::move(address)),
      identity_(IsSocketAddress(address_) ? std::nullopt : identity) {}

absl::Status Explainer::operator()(const grpc::Status& outcome) {
  absl::Status status = FromGrpc(outcome);
  if (status.ok()) NoteAnswer();
  if (status.ok() || address_.empty()) return status;
  if (absl::IsUnavailable(status) && !was_answered_ && identity_.has_value()) {
    status = FindCauseOf(status, address_, *identity_);
  }
  return AboutFile(address_, status);
}

}  // namespace keygrove
