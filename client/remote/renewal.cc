#include "client/remote/renewal.h"

#include <grpcpp/grpcpp.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "base/files/staged_file.h"
#include "base/files/state_file.h"
#include "base/status_macros.h"
#include "client/remote/channel.h"
#include "keygrove/v1/identity_service.grpc.pb.h"
#include "rpc/anchors.h"

namespace keygrove {
namespace {

// Whoever can break the channel could otherwise plant an issuer.
absl::Status CheckIsFromKnownIssuer(const v1::RenewResponse& answer, std::string_view nonce,
                                    const IdentityFolder& identity) {
  KG_ASSIGN_OR_RETURN(const std::vector<PublicHalf> known, ReadIssuers(identity.issuer()));
  const Bytes statement = StatementOfAnchors(nonce, answer.authorities(), answer.issuers());
  for (const std::string& signature : answer.signatures()) {
    for (const PublicHalf& issuer : known) {
      if (issuer.Verifies(kAnchorsContext, statement, AsBytes(signature))) return absl::OkStatus();
    }
  }
  return AboutFile(
      identity.issuer(),
      absl::DataLossError("no issuer in it has signed the server's answer; if the "
                          "server's was replaced, get its issuer.pub from the operator"));
}

absl::StatusOr<v1::RenewResponse> AskOnceForRenewal(std::string_view server,
                                                    const IdentityFolder& identity) {
  KG_ASSIGN_OR_RETURN(const auto channel, OpenChannel(server, identity));
  KG_ASSIGN_OR_RETURN(const SecretBytes nonce, SecretBytes::Random(kAnchorsNonceSize));
  v1::RenewRequest request;
  request.set_nonce(AsText(nonce.Reveal()));
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + absl::Minutes(1)));
  v1::RenewResponse answer;
  Explainer explain(std::string(server), identity);
  KG_RETURN_IF_ERROR(explain(v1::IdentityService::Stub(channel).Renew(&context, request, &answer)));
  KG_RETURN_IF_ERROR(CheckIsFromKnownIssuer(answer, request.nonce(), identity));
  return answer;
}

// A server takes a second or two to accept a new authority in its handshakes.
absl::StatusOr<v1::RenewResponse> AskForRenewal(std::string_view server,
                                                const IdentityFolder& identity,
                                                absl::Duration patience) {
  const absl::Time deadline = absl::Now() + patience;
  while (true) {
    absl::StatusOr<v1::RenewResponse> answer = AskOnceForRenewal(server, identity);
    const bool may_pass = absl::IsUnavailable(answer.status()) ||
                          (identity.tries_renewal && absl::IsUnauthenticated(answer.status()));
    if (!may_pass || absl::Now() >= deadline) return answer;
    absl::SleepFor(absl::Milliseconds(200));
  }
}

// `given` are those that the server had handed over before.
absl::StatusOr<bool> FollowServer(const std::filesystem::path& file, AnchorList own,
                                  const Fingerprints& given, AnchorList announced) {
  const Fingerprints before = own.fingerprints();
  own.Remove(given);
  announced.Add(own);
  if (announced.fingerprints() == before) return false;
  KG_RETURN_IF_ERROR(announced.Write(file));
  return true;
}

absl::StatusOr<bool> TakeAnchors(const IdentityFolder& identity, const Fingerprints& given,
                                 const v1::RenewResponse& answer) {
  KG_ASSIGN_OR_RETURN(const Anchors own, Anchors::Read(identity.path));
  KG_ASSIGN_OR_RETURN(const auto roots, ParseCertificates(AsBytes(answer.authorities())));
  KG_ASSIGN_OR_RETURN(const auto issuers, ParseIssuers(AsBytes(answer.issuers())));
  KG_ASSIGN_OR_RETURN(const bool has_new_issuers,
                      FollowServer(identity.issuer(), own.issuers, given, AnchorList(issuers)));
  KG_ASSIGN_OR_RETURN(const bool has_new_roots, FollowServer(identity.authority(), own.authorities,
                                                             given, AnchorList(roots)));
  return has_new_issuers || has_new_roots;
}

}  // namespace

absl::StatusOr<Renewal> RenewIdentity(std::string_view server, const IdentityFolder& identity,
                                      absl::Duration patience) {
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(identity.path));
  // The key never changes, so its lock keeps two renewals apart.
  KG_ASSIGN_OR_RETURN(const StateFile lock, StateFile::Hold(identity.key()));
  KG_ASSIGN_OR_RETURN(std::vector<Certificate> chain, ReadCertificates(identity.certificate()));
  KG_ASSIGN_OR_RETURN(const v1::RenewResponse answer, AskForRenewal(server, identity, patience));
  // The certificate comes last, since it says that its holder has these.
  KG_ASSIGN_OR_RETURN(const bool has_new_anchors,
                      TakeAnchors(identity, AnchorsNotedIn(chain.front().get()), answer));
  if (answer.certificate().empty())
    return Renewal{has_new_anchors, ExpiryText(chain.front().get())};

  const ByteView pem = AsBytes(answer.certificate());
  KG_ASSIGN_OR_RETURN(chain, ParseCertificates(pem));
  const IdentityFolder on_trial = {identity.path, /*tries_renewal=*/true};
  const absl::Cleanup remove = [&] { folder.Remove(on_trial.certificate().filename()); };
  KG_RETURN_IF_ERROR(ReplaceFile(on_trial.certificate(), pem, 0644));
  KG_RETURN_IF_ERROR(
      AskForRenewal(server, on_trial, std::max(patience, absl::Seconds(10))).status());
  KG_RETURN_IF_ERROR(ReplaceFile(identity.certificate(), pem, 0644));
  return Renewal{true, ExpiryText(chain.front().get())};
}

}  // namespace keygrove
