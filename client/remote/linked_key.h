// A held key on all the servers that its link names. It tries again, and goes on to the next.
#pragma once

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "client/remote/seen_indexes.h"
#include "client/remote/signing_client.h"
#include "keys/public/link.h"

namespace keygrove {

// Not thread-safe.
class LinkedKey {
 public:
  // It waits for `patience` while no server can be reached.
  static absl::StatusOr<std::unique_ptr<LinkedKey>> Open(Link link, absl::Duration patience);
  ~LinkedKey() { seen_.Store(); }

  const Link& link() const { return link_; }

  // `header` needs only the options. `message` is read once for each try.
  absl::StatusOr<v1::SignResponse> Sign(v1::SignHeader header, const MessageSource& message);

  // What each server says that can be reached, and whose key is active or exhausted. Those that
  // Sign would try first come first. `signature` is as in GetKeyRequest.
  absl::StatusOr<std::vector<v1::GetKeyResponse>> Ask(ByteView signature = {});

 private:
  LinkedKey(Link link, absl::Duration patience, SeenIndexes seen)
      : link_(std::move(link)), patience_(patience), seen_(std::move(seen)) {}

  // Until `attempt` has worked on one server. With `all` it then also tries the rest once.
  absl::Status OnServers(bool all, absl::FunctionRef<absl::Status(SigningClient&)> attempt);

  const Link link_;
  const absl::Duration patience_;
  SeenIndexes seen_;
  std::vector<std::unique_ptr<SigningClient>> servers_;  // The last to have signed is the first.
};

// The identity that was given, or else that of KEYGROVE_IDENTITY.
std::optional<IdentityFolder> IdentityOrDefault(const std::string& given);

}  // namespace keygrove
