#include "service/access/access_files.h"

#include <sys/stat.h>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "base/text.h"

namespace keygrove {
namespace {

std::string StampOf(const std::vector<std::filesystem::path>& files) {
  std::string stamp;
  for (const std::filesystem::path& file : files) {
    struct stat facts = {};
    stat(file.c_str(), &facts);
    absl::StrAppend(&stamp, facts.st_ino, " ", facts.st_size, " ", facts.st_ctim.tv_sec, ".",
                    facts.st_ctim.tv_nsec, ";");
  }
  return stamp;
}

}  // namespace

absl::StatusOr<Policy> ReadPolicy(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kMaxConfigFileSize));
  const absl::StatusOr<SecretBytes> text = ToUtf8(file.Reveal());
  absl::StatusOr<Policy> policy = text.ok() ? Policy::Parse(AsText(text->Reveal())) : text.status();
  return policy.ok() ? policy : AboutFile(path, policy.status());
}

AccessFiles::AccessFiles(ConfigFolder config, ReloadLog log)
    : config_(std::move(config)),
      log_(std::move(log)),
      parts_{{"policy", {config_.policy()}, &AccessFiles::LoadPolicy},
             {"certificates",
              {config_.certificate(), config_.key(), config_.authority()},
              &AccessFiles::LoadCertificates},
             {"revocations", {config_.revocations()}, &AccessFiles::LoadRevocations}} {}

absl::StatusOr<std::unique_ptr<AccessFiles>> AccessFiles::Load(ConfigFolder config, ReloadLog log) {
  std::unique_ptr<AccessFiles> files(new AccessFiles(std::move(config), std::move(log)));
  for (Part& part : files->parts_) {
    part.stamp = StampOf(part.files);
    const absl::Status status = std::invoke(part.load, *files);
    if (!status.ok()) return absl::InvalidArgumentError(status.message());
  }
  return files;
}

AccessRules AccessFiles::Current() {
  const std::scoped_lock lock(mutex_);
  for (Part& part : parts_) {
    const std::string stamp = StampOf(part.files);
    if (std::exchange(part.stamp, stamp) != stamp) log_(part.name, std::invoke(part.load, *this));
  }
  return rules_;
}

absl::Status AccessFiles::LoadPolicy() {
  KG_ASSIGN_OR_RETURN(Policy policy, ReadPolicy(config_.policy()));
  rules_.policy = std::make_shared<const Policy>(std::move(policy));
  return absl::OkStatus();
}

absl::Status AccessFiles::LoadCertificates() {
  KG_ASSIGN_OR_RETURN(const TlsIdentity identity,
                      TlsIdentity::Read(config_.certificate(), config_.key()));
  KG_ASSIGN_OR_RETURN(std::vector<Certificate> authorities, ReadCertificates(config_.authority()));
  KG_RETURN_IF_ERROR(listener_.Update(identity, authorities));
  rules_.authorities = std::make_shared<const std::vector<Certificate>>(std::move(authorities));
  rules_.certificate_expiry = ExpiryOf(identity.chain.front().get());
  return absl::OkStatus();
}

absl::Status AccessFiles::LoadRevocations() {
  KG_ASSIGN_OR_RETURN(std::vector<RevocationList> lists,
                      ReadRevocationLists(config_.revocations()));
  // Tools often remove a file just before they write its next version.
  if (lists.empty() && rules_.revocations != nullptr && !rules_.revocations->empty()) {
    return AboutFile(config_.revocations(), absl::NotFoundError("it is missing"));
  }
  rules_.revocations = std::make_shared<const std::vector<RevocationList>>(std::move(lists));
  return absl::OkStatus();
}

}  // namespace keygrove
