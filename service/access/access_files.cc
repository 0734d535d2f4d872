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

}  // namespace

absl::StatusOr<Policy> ReadPolicy(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kMaxConfigFileSize));
  return ParsePolicyFile(path, file);
}

AccessFiles::AccessFiles(ConfigFolder config, StateFolder state, Observer observer)
    : config_(std::move(config)),
      state_(std::move(state)),
      observer_(std::move(observer)),
      parts_{{"policy", {config_.policy()}, &AccessFiles::LoadPolicy},
             {"certificates",
              {config_.certificate(), config_.key(), config_.authority()},
              &AccessFiles::LoadCertificates},
             {"revocations",
              {config_.revocations(), config_.revoked()},
              &AccessFiles::LoadRevocations}} {}

absl::StatusOr<std::unique_ptr<AccessFiles>> AccessFiles::Load(ConfigFolder config,
                                                               StateFolder state,
                                                               Observer observer) {
  std::unique_ptr<AccessFiles> files(
      new AccessFiles(std::move(config), std::move(state), std::move(observer)));
  // Loading the revocations reports a file that cannot be read.
  const RevokedSet known = RevokedSet::Read(files->state_.revoked()).value_or(RevokedSet());
  for (Part& part : files->parts_) {
    KG_ASSIGN_OR_RETURN(part.stamp, StampOf(part.files));
    part.fault = std::invoke(part.load, *files);
    const absl::Status& status = part.fault.status;
    if (status.ok()) continue;
    if (part.fault.kind != Fault::Kind::kUnkept) {
      return absl::IsUnavailable(status) ? status : absl::InvalidArgumentError(status.message());
    }
    files->observer_.report(part.name, status);
  }
  files->recorded_ = files->rules_;
  files->first_changes_ = ChangesBetween(Policy(), *files->rules_.policy);
  std::ranges::move(ChangesBetween(known, *files->rules_.ever_revoked),
                    std::back_inserter(files->first_changes_));
  return files;
}

absl::Status AccessFiles::RecordChanges(std::string_view part) {
  const bool is_policy = part == "policy";
  Record changes = is_policy ? ChangesBetween(*recorded_.policy, *rules_.policy)
                             : ChangesBetween(*recorded_.ever_revoked, *rules_.ever_revoked);
  changes.insert(changes.begin(), {"part", std::string(part)});
  KG_RETURN_IF_ERROR(observer_.record(changes));
  if (is_policy) {
    recorded_.policy = rules_.policy;
  } else {
    recorded_.ever_revoked = rules_.ever_revoked;
  }
  return absl::OkStatus();
}

AccessRules AccessFiles::Current() {
  const std::scoped_lock lock(mutex_);
  rules_.health = rules_.certainty = absl::OkStatus();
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

void AccessFiles::Refresh(Part& part) {
  const absl::StatusOr<std::string> stamp = StampOf(part.files);
  if (stamp.ok() && *stamp == part.stamp && part.fault.status.ok()) return;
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
  const absl::StatusOr<SecretBytes> file = ReadFile(config_.authority(), kMaxConfigFileSize);
  if (!file.ok()) return {kInDoubt, file.status()};
  absl::StatusOr<std::vector<Certificate>> authorities = ParseCertificates(file->Reveal());
  if (!authorities.ok()) return {kInDoubt, AboutFile(config_.authority(), authorities.status())};
  // An authority that was removed stops counting even if the server's own files are broken.
  rules_.authorities = std::make_shared<const std::vector<Certificate>>(*std::move(authorities));
  const absl::StatusOr<TlsIdentity> own = TlsIdentity::Read(config_.certificate(), config_.key());
  const absl::Status status = own.ok() ? listener_.Update(*own, *rules_.authorities) : own.status();
  if (status.ok()) rules_.certificate_expiry = ExpiryOf(own->chain.front().get());
  return {kHarmless, status};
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
  absl::Status status = *all == *kept ? absl::OkStatus() : all->Write(state_.revoked());
  if (!*exists && !(all->empty() && rules_.revocations->empty())) {
    status.Update(AboutFile(
        path, absl::NotFoundError("it is missing; put it back, or run `keygroved revoke` again")));
  }
  return {kUnkept, status};
}

}  // namespace keygrove
