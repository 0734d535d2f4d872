#include "service/authority/issued.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "base/files/staged_file.h"
#include "base/files/state_file.h"
#include "base/status_macros.h"
#include "service/access/identity.h"

namespace keygrove {
namespace {

constexpr std::string_view kIssuedSuffix = ".crt";

std::filesystem::path IssuedPath(const ConfigFolder& config, std::string_view serial) {
  return config.issued() / absl::StrCat(serial, kIssuedSuffix);
}

}  // namespace

absl::Status NoteIssued(const ConfigFolder& config, const Certificate& certificate) {
  KG_RETURN_IF_ERROR(Folder::Create(config.issued()).status());
  return WriteNewFile(IssuedPath(config, SerialOf(certificate.get())),
                      AsBytes(PemOf({&certificate, 1})), 0644);
}

absl::StatusOr<Issued> Issued::Open(ConfigFolder config) {
  const std::array files = {config.authority(), config.renewers(), config.retired_authorities()};
  Issued issued(std::move(config));
  for (const std::filesystem::path& file : files) {
    KG_ASSIGN_OR_RETURN(std::vector<Certificate> some, ReadCertificatesIfAny(file));
    std::ranges::move(some, std::back_inserter(issued.authorities_));
  }
  return issued;
}

absl::Status Issued::CheckIsOwn(X509* certificate) const {
  if (IsSignedByOneOf(certificate, authorities_)) return absl::OkStatus();
  return Refused("this server's authority did not issue that certificate");
}

absl::StatusOr<Certificate> Issued::ReadCopy(const std::filesystem::path& path) const {
  KG_RETURN_IF_ERROR(StateFile::CheckIsRegular(path));
  KG_ASSIGN_OR_RETURN(std::vector<Certificate> chain, ReadCertificates(path));
  KG_RETURN_IF_ERROR(CheckIsOwn(chain.front().get()));
  return std::move(chain.front());
}

absl::StatusOr<Certificate> Issued::Find(std::string_view serial) const {
  KG_ASSIGN_OR_RETURN(Certificate copy, ReadCopy(IssuedPath(config_, serial)));
  if (SerialOf(copy.get()) == serial) return copy;
  return absl::NotFoundError("the copy has another serial number");
}

absl::Status Issued::ForEach(const std::function<void(const Certificate&)>& take) const {
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(config_.issued()));
  if (!exists) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(config_.issued()));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> files, folder.List());
  absl::Status passed_over;
  for (const std::string& file : files) {
    if (file.starts_with('.') || !file.ends_with(kIssuedSuffix)) continue;
    const absl::StatusOr<Certificate> copy = ReadCopy(config_.issued() / file);
    passed_over.Update(copy.status());
    if (copy.ok()) take(*copy);
  }
  return passed_over;
}

}  // namespace keygrove
