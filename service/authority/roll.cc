#include "service/authority/roll.h"

#include <algorithm>
#include <map>

#include "base/status_macros.h"
#include "service/access/access_files.h"
#include "service/access/callers_seen.h"
#include "service/authority/issued.h"
#include "service/authority/renewer.h"

namespace keygrove {
namespace {

class RollCall {
 public:
  absl::Status Read(const ConfigFolder& config, const StateFolder& state) {
    KG_ASSIGN_OR_RETURN(now_, ReadAuthorities(config));
    KG_ASSIGN_OR_RETURN(lists_, ReadRevocationLists(config.revocations()));
    KG_ASSIGN_OR_RETURN(revoked_, RevokedSet::Read(config.revoked()));
    KG_ASSIGN_OR_RETURN(const RevokedSet seen, RevokedSet::Read(state.revoked()));
    revoked_.Add(seen);
    revoked_.Add(lists_);
    KG_ASSIGN_OR_RETURN(const Anchors anchors, Anchors::Read(config.path));
    KG_ASSIGN_OR_RETURN(later_, ReadAuthorities(config));
    return LeaveOutOutgoing(config, anchors);
  }

  absl::StatusOr<CallerOnRoll> Judge(const std::string& name, const std::string& pem) const {
    using enum CallerOnRoll::State;
    KG_ASSIGN_OR_RETURN(const std::vector<Certificate> chain, ParseCertificates(AsBytes(pem)));
    const X509* own = chain.front().get();
    const absl::Status verdict = CheckClientChain(chain, now_, lists_, revoked_);
    if (!verdict.ok() && !absl::IsUnauthenticated(verdict)) return verdict;
    const bool is_ready = !is_rotating_ || (std::ranges::includes(AnchorsNotedIn(own), lasting_) &&
                                            CheckClientChain(chain, later_, lists_, revoked_).ok());
    const CallerOnRoll::State working = is_ready ? kCurrent : kBehind;
    return CallerOnRoll{name, verdict.ok() ? working : kRefused, SerialOf(own), ExpiryText(own),
                        std::string(verdict.message())};
  }

 private:
  absl::Status LeaveOutOutgoing(const ConfigFolder& config, Anchors anchors) {
    KG_ASSIGN_OR_RETURN(const auto roots, ReadCertificatesIfAny(config.outgoing_authority()));
    anchors.authorities.Remove(AnchorList(roots).fingerprints());
    for (const Certificate& old : roots) {
      std::erase_if(later_.roots,
                    [&](const Certificate& each) { return X509_cmp(each.get(), old.get()) == 0; });
    }
    later_.is_rotating = false;
    if (later_.roots.empty())
      return absl::FailedPreconditionError("ca.crt lacks the new authority");
    KG_ASSIGN_OR_RETURN(const bool has_issuer, Exists(config.outgoing_issuer()));
    if (has_issuer) {
      KG_ASSIGN_OR_RETURN(const PublicHalf old,
                          PublicHalf::Read(config.outgoing_issuer(), KeyUse::kIssuer));
      anchors.issuers.Remove({old.fingerprint()});
      std::erase_if(later_.renewers, [&](const Certificate& each) {
        return Renewer::Belongs(each.get(), old.fingerprint());
      });
    }
    is_rotating_ = has_issuer || !roots.empty();
    lasting_ = anchors.fingerprints();
    return absl::OkStatus();
  }

  Authorities now_;
  Authorities later_;
  Fingerprints lasting_;
  bool is_rotating_ = false;
  std::vector<RevocationList> lists_;
  RevokedSet revoked_;
};

}  // namespace

absl::StatusOr<std::vector<CallerOnRoll>> CallRoll(const ConfigFolder& config,
                                                   const StateFolder& state) {
  RollCall call;
  KG_RETURN_IF_ERROR(call.Read(config, state));
  KG_ASSIGN_OR_RETURN(const Policy policy, ReadPolicy(config.policy()));
  KG_ASSIGN_OR_RETURN(const SeenByCaller seen, ReadCallersSeen(state.callers()));
  KG_ASSIGN_OR_RETURN(const Issued issued, Issued::Open(config));
  // In the order in which they count.
  std::map<std::string, std::multimap<absl::Time, std::string, std::greater<>>> chains;
  for (const auto& [name, last] : seen) chains[name].emplace(absl::InfiniteFuture(), last.chain);
  const absl::Status read = issued.ForEach([&](const Certificate& copy) {
    chains[CallerNameOf(copy.get()).value_or("")].emplace(StartOf(copy.get()), PemOf({&copy, 1}));
  });
  if (!absl::IsInvalidArgument(read)) KG_RETURN_IF_ERROR(read);
  std::vector<CallerOnRoll> roll;
  for (const auto& [name, grant] : policy.callers) {
    if (name == kLocalCaller) continue;
    CallerOnRoll& entry = roll.emplace_back(name);
    for (const auto& [start, chain] : chains[name]) {
      KG_ASSIGN_OR_RETURN(const CallerOnRoll judged, call.Judge(name, chain));
      const bool works = judged.state != CallerOnRoll::State::kRefused;
      if (works || entry.state == CallerOnRoll::State::kUnknown) entry = judged;
      if (works) break;
    }
  }
  return roll;
}

}  // namespace keygrove
