#include "client/signing/held_signer.h"

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "client/signing/relay_process.h"
#include "client/signing/relay_wire.h"
#include "client/signing/verifier.h"
#include "schemes/signing.h"
#include "schemes/slhdsa/framing.h"

namespace keygrove {
namespace {

// Empty unless the relay can read the message itself, and as often as it needs.
std::filesystem::path RegularFileOf(const MessageSource& message) {
  const std::filesystem::path* path = FileOf(message);
  std::error_code error;
  if (path == nullptr || *path == "-" || !std::filesystem::is_regular_file(*path, error)) return {};
  return std::filesystem::canonical(*path, error);
}

class HeldSigner final : public AnySigner {
 public:
  HeldSigner(Link link, absl::Duration patience) : link_(std::move(link)), patience_(patience) {}

  const ParameterSet& params() const override { return link_.params; }
  const PublicKey& public_key() const override { return link_.public_key; }
  const std::string& profile() const override { return link_.profile; }

  absl::StatusOr<Stock> TakeStock() override {
    KG_ASSIGN_OR_RETURN(const relay::Answer answer, Ask({}));
    Stock stock;
    KG_ASSIGN_OR_RETURN(stock.next_index, SignatureIndex::FromDecimal(answer.index()));
    KG_ASSIGN_OR_RETURN(stock.remaining, SignatureIndex::FromDecimal(answer.remaining()));
    return stock;
  }

  absl::Status CheckOptions(const SigningOptions& options) const override {
    if (options.trials > 1) {
      return absl::InvalidArgumentError(
          "a held key makes no trials for fast verification, which would keep its other callers "
          "waiting");
    }
    KG_RETURN_IF_ERROR(CheckRequestId(options.request_id));
    KG_RETURN_IF_ERROR(CheckOptionsFit(public_key(), options.message));
    return StateOf(params()).CheckOptions(options);
  }

  // For one message, signing tells as much, and saves a call.
  absl::Status CheckHasRoom(size_t messages) override {
    if (messages <= 1) return absl::OkStatus();
    KG_ASSIGN_OR_RETURN(const Stock stock, TakeStock());
    if (stock.remaining >= messages) return absl::OkStatus();
    return TooFewSignaturesLeft(stock.remaining, messages);
  }

  absl::StatusOr<bool> SeemsToHaveSigned(ByteView signature) override {
    if (!WireFor(params().top()).ParseSignature(public_key(), signature).ok()) return false;
    KG_ASSIGN_OR_RETURN(const relay::Answer answer, Ask(signature));
    return answer.seems_own();
  }

  absl::Status Reserve(uint64_t /*count*/) override { return absl::OkStatus(); }
  absl::Status Flush() override { return absl::OkStatus(); }
  void Abandon() override { relay_.reset(); }

 private:
  absl::StatusOr<std::vector<SignedMessage>> SignMessages(absl::Span<const MessageSource> messages,
                                                          const SigningOptions& options,
                                                          const Purpose& purpose) override {
    KG_RETURN_IF_ERROR(CheckOptions(options));
    if (messages.size() > 1 && !options.request_id.empty()) {
      return absl::InvalidArgumentError("a request id names one message");
    }
    KG_RETURN_IF_ERROR(CheckHasRoom(messages.size()));
    std::vector<SignedMessage> results;
    for (const MessageSource& message : messages) {
      KG_ASSIGN_OR_RETURN(results.emplace_back(), SignOne(message, options, purpose));
    }
    return results;
  }

  absl::StatusOr<relay::Answer> Ask(ByteView signature) {
    relay::Request request;
    request.mutable_ask()->set_signature(AsText(signature));
    return Exchange(request, nullptr);
  }

  absl::StatusOr<SignedMessage> SignOne(const MessageSource& message, const SigningOptions& options,
                                        const Purpose& purpose) {
    relay::Request request;
    relay::Request::Sign& sign = *request.mutable_sign();
    sign.set_path(RegularFileOf(message).native());
    sign.set_request_id(options.request_id);
    if (purpose.profile.has_value()) sign.set_profile(*purpose.profile);
    sign.set_bare(purpose.bare);
    sign.set_any_message(purpose.any_message);
    sign.set_context(AsText(options.message.context));
    sign.set_prehash(options.message.prehash);
    sign.set_is_digest(options.message.is_digest);
    sign.set_deterministic(options.deterministic);
    KG_ASSIGN_OR_RETURN(const relay::Answer answer,
                        Exchange(request, sign.path().empty() ? message : nullptr));
    SignedMessage result = {0, ToBytes(AsBytes(answer.signature()))};
    KG_ASSIGN_OR_RETURN(result.index, SignatureIndex::FromDecimal(answer.index()));
    KG_ASSIGN_OR_RETURN(result.range.first, SignatureIndex::FromDecimal(answer.first_index()));
    KG_ASSIGN_OR_RETURN(result.range.end, SignatureIndex::FromDecimal(answer.end_index()));
    return result;
  }

  // A relay that has got half of a request is of no further use.
  absl::StatusOr<relay::Answer> Exchange(const relay::Request& request,
                                         const MessageSource& message) {
    absl::Cleanup end = [&] { relay_.reset(); };
    if (!RelayAnswers()) KG_RETURN_IF_ERROR(StartRelay());
    if (message != nullptr) KG_RETURN_IF_ERROR(SendPieces(message));
    KG_RETURN_IF_ERROR(SendToPeer(relay_->socket(), request));
    relay::Answer answer;
    KG_RETURN_IF_ERROR(ReceiveFromPeer(relay_->socket(), answer));
    std::move(end).Cancel();
    const absl::Status status(static_cast<absl::StatusCode>(answer.code()), answer.error());
    if (status.ok()) return answer;
    if (absl::IsFailedPrecondition(status)) {
      return WithCause(status, Cause::kHeldKeyIsRestored, link_.name);
    }
    const bool is_refusal = absl::IsPermissionDenied(status) || absl::IsUnauthenticated(status) ||
                            absl::IsResourceExhausted(status);
    return is_refusal ? WithCause(status, Cause::kServerRefuses) : status;
  }

  // A killed process keeps its socket open until its last thread has ended, so only an answer shows
  // that it lives. That must be known before the request, whose message may be readable only once.
  bool RelayAnswers() {
    relay::Request request;
    request.mutable_ping();
    relay::Answer answer;
    return relay_ != nullptr && SendToPeer(relay_->socket(), request).ok() &&
           ReceiveFromPeer(relay_->socket(), answer).ok();
  }

  absl::Status StartRelay() {
    KG_ASSIGN_OR_RETURN(relay_, RelayProcess::Start());
    relay::Request request;
    request.mutable_start()->set_version(kRelayVersion);
    request.mutable_start()->set_link(EncodeLink(link_));
    request.mutable_start()->set_patience_seconds(absl::ToInt64Seconds(patience_));
    return SendToPeer(relay_->socket(), request);
  }

  absl::Status SendPieces(const MessageSource& message) {
    constexpr size_t kLargestPiece = size_t{256} << 10;
    absl::Status status;
    uint64_t size = 0;
    relay::Request request;
    KG_RETURN_IF_ERROR(ReadWhile(message, [&](ByteView more) {
      size += more.size();
      if (size > kMaxHeldMessageSize) status = TooLongForHeldKey();
      while (status.ok() && !more.empty()) {
        request.set_piece(AsText(more.subspan(0, kLargestPiece)));
        more.remove_prefix(request.piece().size());
        status = SendToPeer(relay_->socket(), request);
      }
      return status.ok();
    }));
    return status;
  }

  const Link link_;
  const absl::Duration patience_;
  std::unique_ptr<RelayProcess> relay_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<AnySigner>> OpenHeldSigner(Link link, absl::Duration patience) {
  KG_RETURN_IF_ERROR(FindProfile(link.profile).status());
  return std::make_unique<HeldSigner>(std::move(link), patience);
}

}  // namespace keygrove
