#include "service/access/access_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "service/access/changes.h"

namespace keygrove {
namespace {

constexpr std::string_view kPolicyPart = "policy";
constexpr std::string_view kRevocationsPart = "revocations";

absl::StatusOr<std::string> StampOf(const std::vector<std::filesystem::path>& files) {
  std::string stamp;
  for (const std::filesystem::path& file : files) {
    if (struct stat facts = {}; stat(file.c_str(), &facts) == 0) {
      absl::StrAppend(&stamp, facts.st_ino, " ", facts.st_size, " ", facts.st_ctim.tv_sec, ".",
                      facts.st_ctim.tv_nsec, ";");
    } else if (errno == ENOENT) {
      stamp += "absent;";
    } else {
      return FileError("examine", file);
    }
  }
  return stamp;
}

absl::StatusOr<Policy> ParsePolicyFile(const std::filesystem::path& path, const SecretBytes& file) {
  const absl::StatusOr<SecretBytes> text = ToUtf8(file.Reveal());
  absl::StatusOr<Policy> policy = text.ok() ? Policy::Parse(AsText(text->Reveal())) : text.status();
  return policy.ok() ? policy : AboutFile(path, policy.status());
}

Record KeysIn(const AccessRules& rules) {
  Record record = KeysInUse(rules.server_key, *rules.authorities, rules.issuers->announced);
  record.insert(record.begin(), {"issuer", rules.issuers->signing.public_half().fingerprint()});
  return record;
}

// A new key is the next one until its certificate is in place, and may move at any moment.
absl::StatusOr<TlsIdentity> ReadServerIdentity(const ConfigFolder& config) {
  for (const std::filesystem::path& key : {config.key(), NextKeyOf(config.key())}) {
    absl::StatusOr<TlsIdentity> own = TlsIdentity::Read(config.certificate(), key);
    if (own.ok()) return own;
  }
  return TlsIdentity::Read(config.certificate(), config.key());
}

}  // namespace

absl::StatusOr<Policy> ReadPolicy(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kMaxConfigFileSize));
  return ParsePolicyFile(path, file);
}

absl::StatusOr<Authorities> ReadAuthorities(const ConfigFolder& config) {
  Authorities authorities;
  KG_ASSIGN_OR_RETURN(authorities.roots, ReadCertificates(config.authority()));
  KG_ASSIGN_OR_RETURN(authorities.renewers, ReadCertificatesIfAny(config.renewers()));
  const absl::StatusOr<std::vector<Certificate>> old =
      ReadCertificates(config.outgoing_authority());
  // The rotation's end removes it.
  if (!old.ok() && Exists(config.outgoing_authority()).value_or(true)) return old.status();
  authorities.is_rotating = old.ok() && authorities.roots.size() > 1 &&
                            X509_cmp(old->front().get(), authorities.roots.front().get()) == 0;
  return authorities;
}

AccessFiles::AccessFiles(ConfigFolder config, StateFolder state, SecretBytes issuer_passphrase,
                         Observer observer)
    : config_(std::move(config)),
      state_(std::move(state)),
      observer_(std::move(observer)),
      issuer_reader_(std::move(issuer_passphrase)),
      parts_{{kPolicyPart, {config_.policy()}, &AccessFiles::LoadPolicy},
             {"certificates",
              {config_.certificate(), config_.key(), config_.authority(), config_.renewers(),
               config_.outgoing_authority()},
              &AccessFiles::LoadCertificates},
             {"issuer",
              {config_.issuer_key(), NextKeyOf(config_.issuer_key()), config_.issuer()},
              &AccessFiles::LoadIssuer},
             {kRevocationsPart,
              {config_.revocations(), config_.revoked()},
              &AccessFiles::LoadRevocations}} {}

absl::StatusOr<std::unique_ptr<AccessFiles>> AccessFiles::Load(ConfigFolder config,
                                                               StateFolder state,
                                                               SecretBytes issuer_passphrase,
                                                               Observer observer) {
  std::unique_ptr<AccessFiles> files(new AccessFiles(
      std::move(config), std::move(state), std::move(issuer_passphrase), std::move(observer)));
  for (Part& part : files->parts_) {
    KG_ASSIGN_OR_RETURN(part.stamp, StampOf(part.files));
    part.fault = std::invoke(part.load, *files);
    const absl::Status& status = part.fault.status;
    if (status.ok()) continue;
    if (part.fault.kind != Fault::Kind::kUnkept) {
      if (absl::IsUnavailable(status) || absl::IsInvalidArgument(status)) return status;
      return absl::InvalidArgumentError(status.message());
    }
    files->observer_.report(part.name, status);
  }
  files->recorded_policy_ = files->rules_.policy;
  files->first_rules_ = KeysIn(files->rules_);
  std::ranges::copy(ChangesBetween(Policy(), *files->rules_.policy),
                    std::back_inserter(files->first_rules_));
  return files;
}

absl::Status AccessFiles::RecordOf(std::string_view part, Record changes) const {
  changes.insert(changes.begin(), {"part", std::string(part)});
  return observer_.record(changes);
}

absl::Status AccessFiles::RecordChanges(std::string_view part) {
  if (part == kRevocationsPart) return absl::OkStatus();  // Loading them has done it.
  if (part != kPolicyPart) return RecordOf(part, KeysIn(rules_));
  KG_RETURN_IF_ERROR(RecordOf(part, ChangesBetween(*recorded_policy_, *rules_.policy)));
  recorded_policy_ = rules_.policy;
  return absl::OkStatus();
}

absl::Status AccessFiles::RecordRevocations(const RevokedSet& kept) {
  if (!recorded_revoked_.has_value()) recorded_revoked_ = kept;
  for (Record& some : ChangesBetween(*recorded_revoked_, *rules_.ever_revoked)) {
    KG_RETURN_IF_ERROR(RecordOf(kRevocationsPart, std::move(some)));
  }
  recorded_revoked_ = *rules_.ever_revoked;
  return absl::OkStatus();
}

AccessRules AccessFiles::Current() {
  const std::scoped_lock lock(mutex_);
  rules_.health = rules_.certainty = absl::OkStatus();
  if (rules_.chains->is_outdated()) rules_.chains = std::make_shared<ChainMemo>();
  for (Part& part : parts_) {
    Refresh(part);
    rules_.health.Update(part.fault.status);
    if (!part.fault.status.ok() && part.fault.kind == Fault::Kind::kInDoubt) {
      rules_.certainty.Update(absl::UnavailableError(
          absl::StrCat("the server cannot reload its ", part.name, ", and so gives out no keys")));
    }
  }
  return rules_;
}

KeyPair AccessFiles::issuer() {
  const std::scoped_lock lock(mutex_);
  return rules_.issuers->signing;
}

void AccessFiles::Refresh(Part& part) {
  const absl::StatusOr<std::string> stamp = StampOf(part.files);
  if (stamp.ok() && *stamp == part.stamp && part.fault.status.ok()) return;
  rules_.chains = std::make_shared<ChainMemo>();
  Fault fault =
      stamp.ok() ? std::invoke(part.load, *this) : Fault{Fault::Kind::kInDoubt, stamp.status()};
  if (fault.status.ok()) fault = {Fault::Kind::kInDoubt, RecordChanges(part.name)};
  const bool is_new_version = stamp.ok() && std::exchange(part.stamp, *stamp) != *stamp;
  if (is_new_version || fault.status != part.fault.status)
    observer_.report(part.name, fault.status);
  part.fault = fault;
}

AccessFiles::Fault AccessFiles::LoadPolicy() {
  using enum Fault::Kind;
  const absl::StatusOr<SecretBytes> file = ReadFile(config_.policy(), kMaxConfigFileSize);
  if (!file.ok()) return {kInDoubt, file.status()};
  absl::StatusOr<Policy> policy = ParsePolicyFile(config_.policy(), *file);
  if (!policy.ok()) return {kInDoubt, policy.status()};
  rules_.policy = std::make_shared<const Policy>(*std::move(policy));
  return {};
}

AccessFiles::Fault AccessFiles::LoadCertificates() {
  using enum Fault::Kind;
  absl::StatusOr<Authorities> authorities = ReadAuthorities(config_);
  if (!authorities.ok()) return {kInDoubt, authorities.status()};
  // An authority that was removed stops counting even if the server's own files are broken.
  rules_.authorities = std::make_shared<const Authorities>(*std::move(authorities));
  const absl::StatusOr<TlsIdentity> own = ReadServerIdentity(config_);
  const absl::Status status = own.ok() ? listener_.Update(*own, *rules_.authorities) : own.status();
  if (status.ok()) {
    rules_.certificate_expiry = ExpiryOf(own->chain.front().get());
    rules_.server_key = own->key.public_half().fingerprint();
  }
  return {kHarmless, status};
}

AccessFiles::Fault AccessFiles::LoadIssuer() {
  using enum Fault::Kind;
  absl::StatusOr<IssuerKeys> keys = issuer_reader_.Read(config_);
  if (!keys.ok()) return {kHarmless, keys.status()};
  // No key may sign before it is on record, which a part with a fault never is.
  if (keys->fault.ok() || rules_.issuers == nullptr) {
    rules_.issuers = std::make_shared<const IssuerKeys>(*keys);
  }
  return {kUnkept, keys->fault};
}

AccessFiles::Fault AccessFiles::LoadRevocations() {
  using enum Fault::Kind;
  const absl::StatusOr<RevokedSet> kept = RevokedSet::Read(state_.revoked());
  if (!kept.ok()) return {kInDoubt, kept.status()};
  const absl::StatusOr<RevokedSet> own = RevokedSet::Read(config_.revoked());
  if (!own.ok()) return {kInDoubt, own.status()};
  const auto all = std::make_shared<RevokedSet>(*rules_.ever_revoked);
  all->Add(*kept);
  all->Add(*own);
  rules_.ever_revoked = all;

  const std::filesystem::path path = config_.revocations();
  const absl::StatusOr<bool> exists = Exists(path);
  if (!exists.ok()) return {kInDoubt, exists.status()};
  if (*exists) {
    const absl::StatusOr<SecretBytes> file = ReadFile(path, kMaxConfigFileSize);
    if (!file.ok()) return {kInDoubt, file.status()};
    absl::StatusOr<std::vector<RevocationList>> lists = ParseRevocationLists(file->Reveal());
    if (!lists.ok()) return {kInDoubt, AboutFile(path, lists.status())};
    all->Add(*lists);
    rules_.revocations = std::make_shared<const std::vector<RevocationList>>(*std::move(lists));
  } else if (rules_.revocations == nullptr) {
    rules_.revocations = std::make_shared<const std::vector<RevocationList>>();
  }
  // The next start takes whatever the state has kept to be in the log, so the log comes first.
  if (const absl::Status logged = RecordRevocations(*kept); !logged.ok()) return {kInDoubt, logged};
  absl::Status status = *all == *kept ? absl::OkStatus() : all->Write(state_.revoked());
  if (!*exists && !(all->empty() && rules_.revocations->empty())) {
    status.Update(AboutFile(
        path, absl::NotFoundError("it is missing; put it back, or run `keygroved revoke` again")));
  }
  return {kUnkept, status};
}

}  // namespace keygrove
