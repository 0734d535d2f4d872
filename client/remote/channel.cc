#include "client/remote/channel.h"

#include <grpcpp/grpcpp.h>
#include <netdb.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <csignal>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/file_io.h"
#include "base/status_macros.h"
#include "rpc/address.h"
#include "rpc/pem.h"
#include "rpc/size_limits.h"

namespace keygrove {
namespace {

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> CredentialsOf(
    const IdentityFolder& folder) {
  namespace tls = grpc::experimental;
  KG_ASSIGN_OR_RETURN(const TlsIdentity own, TlsIdentity::Read(folder.certificate(), folder.key()));
  KG_ASSIGN_OR_RETURN(const auto authorities, ReadCertificates(folder.authority()));
  const Bio key = SecretWriter();
  if (PEM_write_bio_PrivateKey(key.get(), own.key.get(), nullptr, nullptr, 0, nullptr, nullptr) !=
      1) {
    return OpenSslError("encode the TLS key");
  }
  std::vector<tls::IdentityKeyCertPair> pairs(1);
  pairs[0].private_key = AsText(ContentOf(key));
  pairs[0].certificate_chain = PemOf(own.chain);
  tls::TlsChannelCredentialsOptions options;
  options.set_certificate_provider(
      std::make_shared<tls::StaticDataCertificateProvider>(PemOf(authorities), pairs));
  Wipe(pairs[0].private_key);
  options.watch_root_certs();
  options.watch_identity_key_cert_pairs();
  options.set_min_tls_version(grpc_tls_version::TLS1_3);
  return tls::TlsCredentials(options);
}

Descriptor ConnectTo(const std::string& host, const std::string& port) {
  addrinfo hints = {};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), port.c_str(), &hints, &found) != 0) return Descriptor();
  const Owned<addrinfo, freeaddrinfo> owner(found);
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    Descriptor connection(socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval patience = {3, 0};
    for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
      setsockopt(connection.get(), SOL_SOCKET, option, &patience, sizeof(patience));
    }
    if (connect(connection.get(), each->ai_addr, each->ai_addrlen) == 0) return connection;
  }
  return Descriptor();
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
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  if (IsSocketAddress(address)) {
    KG_ASSIGN_OR_RETURN(const std::filesystem::path socket, SocketPathOf(address));
    return grpc::CreateCustomChannel(GrpcTarget(socket), grpc::InsecureChannelCredentials(),
                                     arguments);
  }
  KG_RETURN_IF_ERROR(SplitHostAndPort(address).status());
  if (!identity.has_value()) {
    return absl::InvalidArgumentError(
        "a network server needs --identity DIR, as `keygroved add-caller` makes it");
  }
  KG_ASSIGN_OR_RETURN(const auto credentials, CredentialsOf(*identity));
  return grpc::CreateCustomChannel(absl::StrCat("dns:///", address), credentials, arguments);
}

absl::Status FindTlsRefusal(std::string_view address, const IdentityFolder& identity) {
  KG_ASSIGN_OR_RETURN(const auto host_and_port, SplitHostAndPort(address));
  const Descriptor connection = ConnectTo(host_and_port.first, host_and_port.second);
  const Owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_client_method()));
  if (!connection.valid() || context == nullptr) return absl::OkStatus();
  SSL_CTX_load_verify_file(context.get(), identity.authority().c_str());
  SSL_CTX_use_certificate_chain_file(context.get(), identity.certificate().c_str());
  SSL_CTX_use_PrivateKey_file(context.get(), identity.key().c_str(), SSL_FILETYPE_PEM);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  constexpr std::string_view kProtocols = "\x02h2";
  SSL_CTX_set_alpn_protos(context.get(), AsBytes(kProtocols).data(), kProtocols.size());
  const Owned<SSL, SSL_free> tls(SSL_new(context.get()));
  if (tls == nullptr) return absl::OkStatus();
  SSL_set_fd(tls.get(), connection.get());
  SSL_set1_host(tls.get(), host_and_port.first.c_str());

  // OpenSSL writes to the socket in a way that raises SIGPIPE.
  const auto previous = std::signal(SIGPIPE, SIG_IGN);
  const absl::Cleanup restore = [&] {
    std::signal(SIGPIPE, previous);
    ERR_clear_error();
  };
  if (SSL_connect(tls.get()) != 1) {
    const auto verdict = SSL_get_verify_result(tls.get());
    if (verdict == X509_V_OK) return absl::OkStatus();
    return absl::UnauthenticatedError(absl::StrCat("this identity does not trust the server: ",
                                                   X509_verify_cert_error_string(verdict)));
  }
  // In TLS 1.3 a refusal comes after the handshake, where a willing server would send its settings.
  char byte = 0;
  const int got = SSL_read(tls.get(), &byte, 1);
  if (got > 0 || SSL_get_error(tls.get(), got) == SSL_ERROR_WANT_READ) return absl::OkStatus();
  return absl::UnauthenticatedError("the server does not accept this identity's certificate");
}

}  // namespace keygrove
