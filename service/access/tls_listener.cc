#include "service/access/tls_listener.h"

#include <fcntl.h>
#include <grpcpp/security/server_credentials.h>
#include <sys/mman.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

absl::Status PutInMemoryFile(ByteView content, Descriptor& file) {
  constexpr char kName[] = "a file in memory";
  Descriptor next(memfd_create("keygrove-tls", MFD_CLOEXEC));
  if (!next.valid()) return FileError("create", kName);
  KG_RETURN_IF_ERROR(WriteAll(next.get(), kName, content));
  if (!file.valid()) {
    file = std::move(next);
  } else if (dup3(next.get(), file.get(), O_CLOEXEC) < 0) {
    return FileError("replace", kName);
  }
  return absl::OkStatus();
}

std::string PathOf(const Descriptor& file) { return absl::StrCat("/proc/self/fd/", file.get()); }

// gRPC calls it after each handshake that OpenSSL has accepted, even if no call follows.
class ChainCollector final : public grpc::experimental::ExternalCertificateVerifier {
 public:
  using Request = grpc::experimental::TlsCustomVerificationCheckRequest;

  explicit ChainCollector(std::shared_ptr<Intermediates> intermediates)
      : intermediates_(std::move(intermediates)) {}

  bool Verify(Request* request, std::function<void(grpc::Status)> /*later*/,
              grpc::Status* verdict) override {
    const grpc::string_ref own = request->peer_cert();
    const grpc::string_ref chain = request->peer_cert_full_chain();
    intermediates_->Remember({own.data(), own.size()}, {chain.data(), chain.size()});
    *verdict = grpc::Status::OK;
    return true;
  }
  void Cancel(Request* /*request*/) override {}

 private:
  const std::shared_ptr<Intermediates> intermediates_;
};

}  // namespace

absl::Status TlsListener::Update(const TlsIdentity& identity, const Authorities& authorities) {
  KG_ASSIGN_OR_RETURN(const SecretBytes key, identity.key.EncodePrivate({}));
  const SecretBytes pem = JoinSecret({key.Reveal(), AsBytes(PemOf(identity.chain))});
  KG_RETURN_IF_ERROR(PutInMemoryFile(pem.Reveal(), identity_));
  return PutInMemoryFile(AsBytes(PemOf(authorities.roots) + PemOf(authorities.renewers)),
                         authorities_);
}

// gRPC for Arm is at 1.78, which lacks the successors of these calls.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
std::shared_ptr<grpc::ServerCredentials> TlsListener::Credentials() const {
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          PathOf(identity_), PathOf(identity_), PathOf(authorities_), /*refresh_interval_sec=*/1));
  options.watch_identity_key_cert_pairs();
  options.watch_root_certs();
  options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.set_certificate_verifier(ChainCollector::Create<ChainCollector>(intermediates_));
  options.set_min_tls_version(grpc_tls_version::TLS1_3);
  return grpc::experimental::TlsServerCredentials(options);
}
#pragma GCC diagnostic pop

}  // namespace keygrove
