// keygrove relay
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "base/files/folder.h"
#include "base/files/stream_copy.h"
#include "client/cli/commands.h"
#include "client/remote/linked_key.h"
#include "client/signing/relay_wire.h"
#include "client/signing/verifier.h"

namespace keygrove {
namespace {

// Whoever reads one of the host's pipes would otherwise wait for this process to end.
void CloseInheritedDescriptors() {
  const absl::StatusOr<Folder> folder = Folder::Open("/proc/self/fd");
  if (!folder.ok()) return;
  for (const std::string& name : folder->List().value_or(std::vector<std::string>())) {
    int fd = 0;
    if (absl::SimpleAtoi(name, &fd) && fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0) close(fd);
  }
}

// An idle relay ends by itself, once it has stored what it has seen. A busy one must not go on
// trying for a signer that has gone.
[[noreturn]] void EndAfterSigner() {
  pollfd watched = {STDIN_FILENO, POLLRDHUP, 0};
  TEMP_FAILURE_RETRY(poll(&watched, 1, -1));
  absl::SleepFor(absl::Seconds(2));
  _exit(0);
}

absl::StatusOr<std::unique_ptr<LinkedKey>> OpenFor(const relay::Request::Start& start) {
  if (start.version() != kRelayVersion) {
    return absl::InternalError("the library and its `keygrove` are of different releases");
  }
  KG_ASSIGN_OR_RETURN(std::optional<Link> link, LinkIn(AsBytes(start.link())));
  if (!link.has_value()) return absl::InternalError("the relay was given no link");
  return LinkedKey::Open(*std::move(link), absl::Seconds(start.patience_seconds()));
}

v1::SignHeader HeaderFor(const relay::Request::Sign& sign) {
  v1::SignHeader header;
  header.set_request_id(sign.request_id());
  if (sign.has_profile()) header.set_profile(sign.profile());
  header.set_bare(sign.bare());
  header.set_any_message(sign.any_message());
  header.set_context(sign.context());
  header.set_prehash(sign.prehash());
  header.set_is_digest(sign.is_digest());
  header.set_deterministic(sign.deterministic());
  return header;
}

absl::StatusOr<relay::Answer> RelaySign(LinkedKey& key, const relay::Request::Sign& sign,
                                        const StreamCopy& pieces) {
  MessageSource message = [&](const auto& take) { return pieces.Read(take); };
  uint64_t size = pieces.size();
  if (!sign.path().empty()) {
    std::error_code error;
    size = std::filesystem::file_size(sign.path(), error);
    if (error) return FileError("read", sign.path(), error.value());
    message = MessageInFile(sign.path());
  }
  if (size > kMaxHeldMessageSize) return TooLongForHeldKey();
  v1::SignHeader header = HeaderFor(sign);
  header.set_message_size(size);
  KG_ASSIGN_OR_RETURN(const v1::SignResponse response, key.Sign(std::move(header), message));

  const MessageOptions options = {ToBytes(AsBytes(sign.context())), sign.prehash(),
                                  sign.is_digest()};
  const absl::Status validity = Verifier(key.link().public_key)
                                    .Verify(AsBytes(response.signature()), message, options)
                                    .status();
  if (absl::IsDataLoss(validity)) {
    return absl::InternalError(
        "the server's signature is invalid: the message changed meanwhile, or the server is "
        "faulty");
  }
  KG_RETURN_IF_ERROR(validity);
  relay::Answer answer;
  answer.set_signature(response.signature());
  answer.set_index(response.index());
  answer.set_first_index(response.first_index());
  answer.set_end_index(response.end_index());
  return answer;
}

absl::StatusOr<relay::Answer> RelayAsk(LinkedKey& key, const relay::Request::Ask& ask) {
  KG_ASSIGN_OR_RETURN(const auto sectors, key.Ask(AsBytes(ask.signature())));
  relay::Answer answer;
  answer.set_index(sectors.front().key().next_index());
  std::map<std::string, SignatureIndex> left;  // So that a server that is named twice counts once.
  for (const v1::GetKeyResponse& sector : sectors) {
    KG_ASSIGN_OR_RETURN(left[sector.key().first_index()],
                        SignatureIndex::FromDecimal(sector.key().remaining()));
    if (sector.seems_own()) answer.set_seems_own(true);
  }
  SignatureIndex remaining;
  for (const auto& [first, count] : left) remaining = remaining + count;
  answer.set_remaining(remaining.ToDecimal());
  return answer;
}

absl::Status RunRelay() {
  if (struct stat input = {}; fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
    return absl::InvalidArgumentError("only Keygrove itself starts this command");
  }
  CloseInheritedDescriptors();
  std::thread(&EndAfterSigner).detach();
  relay::Request request;
  KG_RETURN_IF_ERROR(ReceiveFromPeer(STDIN_FILENO, request));
  const relay::Request::Start start = request.start();
  absl::StatusOr<std::unique_ptr<LinkedKey>> key;
  StreamCopy pieces = StreamCopy::Temporary();
  absl::Status copied;
  while (ReceiveFromPeer(STDIN_FILENO, request).ok()) {
    if (request.has_piece()) {
      if (copied.ok()) copied = pieces.Append(AsBytes(request.piece()));
      continue;
    }
    if (request.has_ping()) {
      KG_RETURN_IF_ERROR(SendToPeer(STDIN_FILENO, relay::Answer()));
      continue;
    }
    if (!key.ok()) key = OpenFor(start);
    const auto serve = [&]() -> absl::StatusOr<relay::Answer> {
      KG_RETURN_IF_ERROR(std::exchange(copied, absl::OkStatus()));
      KG_RETURN_IF_ERROR(key.status());
      return request.has_sign() ? RelaySign(**key, request.sign(), pieces)
                                : RelayAsk(**key, request.ask());
    };
    const absl::StatusOr<relay::Answer> outcome = serve();
    relay::Answer answer = outcome.value_or(relay::Answer());
    answer.set_code(outcome.status().raw_code());
    answer.set_error(outcome.status().message());
    KG_RETURN_IF_ERROR(SendToPeer(STDIN_FILENO, answer));
    pieces = StreamCopy::Temporary();
  }
  return absl::OkStatus();
}

}  // namespace

void AddRelayCommand(CommandLine& line) {
  line.AddCommand("relay", "Speak to a held key's servers for a signer, which starts this itself",
                  "relay")
      .Runs(&RunRelay);
}

}  // namespace keygrove
