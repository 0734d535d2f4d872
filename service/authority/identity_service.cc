#include "service/authority/identity_service.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "keygrove/v1/identity_service.grpc.pb.h"
#include "rpc/grpc_status.h"
#include "service/access/lineage.h"
#include "service/authority/renewer.h"

namespace keygrove {
namespace {

class IdentityService final : public v1::IdentityService::Service {
 public:
  IdentityService(Gate& gate, AccessFiles& access, CallersSeen& seen)
      : gate_(gate), access_(access), seen_(seen) {}

  grpc::Status Renew(grpc::ServerContext* context, const v1::RenewRequest* request,
                     v1::RenewResponse* response) override {
    return ToGrpc(gate_.Serve(*context, "Renew",
                              [&](Call& call) { return Answer(call, *request, *response); }));
  }

 private:
  absl::Status Answer(Call& call, const v1::RenewRequest& request, v1::RenewResponse& response) {
    KG_RETURN_IF_ERROR(CheckAllKnown(request));
    if (request.nonce().size() != kAnchorsNonceSize) {
      return absl::InvalidArgumentError("the nonce must have 32 bytes");
    }
    if (call.claim().chain.empty()) {
      return absl::InvalidArgumentError("a caller on a Unix socket has no certificate to renew");
    }
    const AccessRules rules = access_.Current();
    const Anchors anchors = {AnchorList(rules.authorities->roots), rules.issuers->announced};
    KG_ASSIGN_OR_RETURN(*response.mutable_certificate(),
                        RenewIfDue(call, rules, anchors.fingerprints()));
    response.set_authorities(anchors.authorities.Pem());
    response.set_issuers(anchors.issuers.Pem());
    const Bytes statement =
        StatementOfAnchors(request.nonce(), response.authorities(), response.issuers());
    for (const KeyPair& issuer : rules.issuers->All()) {
      if (!anchors.issuers.fingerprints().contains(issuer.public_half().fingerprint())) continue;
      KG_ASSIGN_OR_RETURN(const Bytes signature, issuer.Sign(kAnchorsContext, statement));
      response.add_signatures(AsText(signature));
    }
    // So that the next step of a rotation sees this call. Without it, that step only waits.
    seen_.Store().IgnoreError();
    return absl::OkStatus();
  }

  static absl::StatusOr<std::string> RenewIfDue(Call& call, const AccessRules& rules,
                                                const Fingerprints& anchors) {
    KG_ASSIGN_OR_RETURN(const Renewer renewer,
                        Renewer::Find(*rules.issuers, rules.authorities->renewers));
    KG_ASSIGN_OR_RETURN(const auto chain, ParseCertificates(AsBytes(call.claim().chain)));
    X509* old = chain.front().get();
    // Otherwise a guest's certificate would outlive the trust in its authority.
    if (LineageOf(old).empty() || !(IsSignedByOneOf(old, rules.authorities->own_roots()) ||
                                    IsSignedByOneOf(old, rules.authorities->renewers))) {
      return absl::FailedPreconditionError(
          "another authority has issued this certificate, and only it can renew it");
    }
    const absl::Duration term = absl::Hours(24) * static_cast<int64_t>(call.grant().renew_days);
    if (renewer.HasIssued(old) && AnchorsNotedIn(old) == anchors &&
        ExpiryOf(old) >= absl::Now() + term * 2 / 3) {
      KG_RETURN_IF_ERROR(call.Allow());
      return "";
    }
    const absl::Time expiry = std::max(ExpiryOf(old), absl::Now() + term);
    KG_ASSIGN_OR_RETURN(const Certificate renewed, renewer.Renew(old, expiry, anchors));
    call.CountAsRecorded();
    KG_RETURN_IF_ERROR(call.RecordEvent("renewed", {{"new_serial", SerialOf(renewed.get())},
                                                    {"expiry", ExpiryText(renewed.get())}}));
    return PemOf({&renewed, 1});
  }

  Gate& gate_;
  AccessFiles& access_;
  CallersSeen& seen_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeIdentityService(Gate& gate, AccessFiles& access,
                                                   CallersSeen& seen) {
  return std::make_unique<IdentityService>(gate, access, seen);
}

}  // namespace keygrove
