#include "client/remote/linked_key.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/cause.h"
#include "base/environment.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

// A server that stops cancels its calls.
bool MayComeBack(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status);
}

// Another server must not be a way round a refusal of the request or of its caller.
bool IsFinal(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsAlreadyExists(status) ||
         absl::IsPermissionDenied(status) || absl::IsResourceExhausted(status);
}

// The key counts as exhausted only if it is so on every server.
absl::Status JoinFailures(const std::vector<absl::Status>& failures) {
  const auto other = std::ranges::find_if_not(failures, absl::IsOutOfRange);
  absl::StatusCode code = other == failures.end() ? failures.front().code() : other->code();
  if (code == absl::StatusCode::kCancelled) code = absl::StatusCode::kUnavailable;
  return {code, absl::StrJoin(failures, "; ", [](std::string* out, const absl::Status& failure) {
            absl::StrAppend(out, failure.message());
          })};
}

absl::Status RefusalOf(const v1::HeldKey& key, const Link& link) {
  if (key.public_key() != AsText(EncodePublicKey(link.public_key))) {
    return absl::NotFoundError(
        absl::StrCat("its key \"", link.name, "\" is not the one that the link names"));
  }
  switch (key.state()) {
    case v1::HeldKey::STATE_ACTIVE:
    case v1::HeldKey::STATE_EXHAUSTED:
      return absl::OkStatus();
    case v1::HeldKey::STATE_DISABLED:
      return absl::PermissionDeniedError(key.reason());
    case v1::HeldKey::STATE_RESTORED:
      return absl::FailedPreconditionError(key.reason());
    case v1::HeldKey::STATE_UNUSABLE:
      return absl::UnavailableError(key.reason());
    default:
      return absl::NotFoundError(key.reason());
  }
}

}  // namespace

std::optional<IdentityFolder> IdentityOrDefault(const std::string& given) {
  const std::string folder =
      given.empty() ? FromEnvironment("KEYGROVE_IDENTITY").value_or("") : given;
  return folder.empty() ? std::nullopt : std::optional(IdentityFolder{folder});
}

absl::StatusOr<std::unique_ptr<LinkedKey>> LinkedKey::Open(Link link, absl::Duration patience) {
  KG_ASSIGN_OR_RETURN(SeenIndexes seen, SeenIndexes::Read(EncodePublicKey(link.public_key)));
  std::unique_ptr<LinkedKey> key(new LinkedKey(std::move(link), patience, std::move(seen)));
  for (const auto& [address, identity] : key->link_.servers) {
    auto client = SigningClient::Connect(address, IdentityOrDefault(identity));
    if (HasCause(client.status(), Cause::kNeedsIdentity)) {
      return absl::InvalidArgumentError(
          "the link names no identity, so KEYGROVE_IDENTITY must name its folder");
    }
    KG_ASSIGN_OR_RETURN(key->servers_.emplace_back(), std::move(client));
  }
  return key;
}

absl::Status LinkedKey::OnServers(bool all,
                                  absl::FunctionRef<absl::Status(SigningClient&)> attempt) {
  for (std::optional<absl::Time> deadline;; absl::SleepFor(absl::Milliseconds(100))) {
    std::vector<absl::Status> failures;
    for (auto server = servers_.begin(); server != servers_.end(); ++server) {
      absl::Status status = attempt(**server);
      if (status.ok() && !all) {
        std::ranges::rotate(servers_, server);
        return status;
      }
      const bool has_worked = std::cmp_less(failures.size(), server - servers_.begin());
      if (IsFinal(status) && !has_worked) return status;
      if (!status.ok()) failures.push_back(std::move(status));
    }
    if (failures.size() < servers_.size()) return absl::OkStatus();
    if (!deadline.has_value()) deadline = absl::Now() + patience_;
    if (std::ranges::none_of(failures, MayComeBack) || absl::Now() >= *deadline) {
      return JoinFailures(failures);
    }
  }
}

absl::StatusOr<v1::SignResponse> LinkedKey::Sign(v1::SignHeader header,
                                                 const MessageSource& message) {
  header.set_key(link_.name);
  header.set_public_key(AsText(EncodePublicKey(link_.public_key)));
  for (std::string& reached : seen_.Reached()) header.add_reached(std::move(reached));
  if (header.request_id().empty()) {
    KG_ASSIGN_OR_RETURN(const SecretBytes random, SecretBytes::Random(16));
    header.set_request_id(ToHex(random.Reveal()));
    header.set_brief(true);
  }
  v1::SignResponse response;
  KG_RETURN_IF_ERROR(OnServers(/*all=*/false, [&](SigningClient& server) -> absl::Status {
    KG_ASSIGN_OR_RETURN(response, server.Sign(header, message));
    return absl::OkStatus();
  }));
  if (!CountsSignatures(link_.params)) return response;
  KG_ASSIGN_OR_RETURN(const auto first, SignatureIndex::FromDecimal(response.first_index()));
  KG_ASSIGN_OR_RETURN(const auto index, SignatureIndex::FromDecimal(response.index()));
  seen_.Note(first, index + 1);
  return response;
}

absl::StatusOr<std::vector<v1::GetKeyResponse>> LinkedKey::Ask(ByteView signature) {
  std::vector<v1::GetKeyResponse> answers;
  KG_RETURN_IF_ERROR(OnServers(/*all=*/true, [&](SigningClient& server) -> absl::Status {
    KG_ASSIGN_OR_RETURN(v1::GetKeyResponse answer, server.GetKey(link_.name, signature));
    const absl::Status refusal = RefusalOf(answer.key(), link_);
    if (!refusal.ok()) return AboutFile(server.address(), refusal);
    answers.push_back(std::move(answer));
    return absl::OkStatus();
  }));
  std::ranges::stable_partition(answers, [](const v1::GetKeyResponse& answer) {
    return answer.key().state() == v1::HeldKey::STATE_ACTIVE;
  });
  return answers;
}

}  // namespace keygrove
