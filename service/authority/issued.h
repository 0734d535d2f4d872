// The copies of callers' certificates in a configuration's issued/.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "rpc/pem.h"
#include "service/layout.h"

namespace keygrove {

absl::Status NoteIssued(const ConfigFolder& config, const Certificate& certificate);

class Issued {
 public:
  static absl::StatusOr<Issued> Open(ConfigFolder config);

  // Whether one of the configuration's authorities has issued it, also a retired one.
  absl::Status CheckIsOwn(X509* certificate) const;

  absl::StatusOr<Certificate> Find(std::string_view serial) const;
  // A copy that cannot be read stops nothing. The first such error comes back at the end.
  absl::Status ForEach(const std::function<void(const Certificate&)>& take) const;

 private:
  explicit Issued(ConfigFolder config) : config_(std::move(config)) {}

  absl::StatusOr<Certificate> ReadCopy(const std::filesystem::path& path) const;

  ConfigFolder config_;
  std::vector<Certificate> authorities_;
};

}  // namespace keygrove
