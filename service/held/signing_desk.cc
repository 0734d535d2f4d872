#include "service/held/signing_desk.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/crypto/sha256.h"
#include "base/status_macros.h"
#include "keys/public/link.h"
#include "schemes/core/node.h"
#include "schemes/core/plain_hash.h"

namespace keygrove {
namespace {

// For each call in progress.
constexpr size_t kMessageBytesInMemory = size_t{64} << 10;

absl::Status BrokenOff() {
  return absl::InvalidArgumentError("the message broke off, and nothing was signed");
}

absl::Status CheckHeader(const v1::SignHeader& header) {
  constexpr int kMostSectors = 512;
  KG_RETURN_IF_ERROR(CheckAllKnown(header));
  KG_RETURN_IF_ERROR(CheckHeldKeyName(header.key()));
  KG_RETURN_IF_ERROR(CheckRequestId(header.request_id()));
  if (header.reached_size() > kMostSectors) {
    return absl::InvalidArgumentError("`reached` has more entries than a key has sectors");
  }
  return header.message_size() > kMaxHeldMessageSize ? TooLongForHeldKey() : absl::OkStatus();
}

// Of all that decides the signature. The logbook keeps it, so it must never change.
std::string DigestOfRequest(const v1::SignHeader& header, const std::string& message_digest) {
  const std::string text = ToJson({{"message", message_digest},
                                   {"has_profile", header.has_profile()},
                                   {"profile", header.profile()},
                                   {"bare", header.bare()},
                                   {"context", ToHex(AsBytes(header.context()))},
                                   {"prehash", header.prehash()},
                                   {"is_digest", header.is_digest()},
                                   {"deterministic", header.deterministic()}});
  return Sha256Hex(AsBytes(text));
}

void NoteOptions(Call& call, const v1::SignHeader& header) {
  if (!header.context().empty()) call.Note("context", ToHex(AsBytes(header.context())));
  if (!header.prehash().empty()) call.Note("prehash", header.prehash());
  if (header.is_digest()) call.Note("is_digest", true);
  if (header.has_profile()) call.Note("profile", header.profile());
  if (header.any_message()) call.Note("any_message", true);
}

}  // namespace

// A retry may overtake its first try. It then waits for that one's answer.
class SigningDesk::Turn {
 public:
  Turn(SigningDesk& desk, const Answer& answer)
      : desk_(desk), request_(answer.account, answer.request_id) {
    if (answer.request_id.empty()) return;
    std::unique_lock lock(desk_.mutex_);
    desk_.turn_ended_.wait(lock, [&] { return desk_.requests_in_hand_.insert(request_).second; });
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const std::scoped_lock lock(desk_.mutex_);
    desk_.requests_in_hand_.erase(request_);
    desk_.turn_ended_.notify_all();
  }

 private:
  SigningDesk& desk_;
  const std::pair<Account, std::string> request_;
};

absl::StatusOr<v1::SignResponse> SigningDesk::Serve(Call& call, const Reader& read) {
  v1::SignRequest request;
  if (!read(request)) return BrokenOff();
  const v1::SignHeader header = request.header();
  KG_RETURN_IF_ERROR(CheckHeader(header));
  call.Note("key", header.key());
  call.Note("request_id", header.request_id());
  KG_RETURN_IF_ERROR(call.PermitSigning(header.key()).status());
  KG_ASSIGN_OR_RETURN(const std::shared_ptr<HeldKey> key, keys_.Find(header.key()));
  KG_RETURN_IF_ERROR(key->CheckIsInUse());
  const KeyEntry entry = key->entry();
  if (!header.public_key().empty() && header.public_key() != AsText(entry.public_key)) {
    return absl::NotFoundError(absl::StrCat("the server's key \"", entry.name,
                                            "\" has another public key than the caller expects"));
  }
  call.Note("fingerprint", Fingerprint(entry.public_key));
  for (const std::string& text : header.reached()) {
    KG_ASSIGN_OR_RETURN(const SignatureIndex reached, SignatureIndex::FromDecimal(text));
    KG_RETURN_IF_ERROR(key->Hear(reached));
  }

  // The key is not touched until the message is whole, so a slow caller holds up no other.
  StreamCopy message(keys_.folder(), kMessageBytesInMemory);
  KG_ASSIGN_OR_RETURN(const std::string digest, Receive(call, request, read, message));
  call.Note("message_sha256", digest);
  call.Note("message_bytes", message.size());

  Answer answer = {
      {call.caller(), entry.name}, header.request_id(), DigestOfRequest(header, digest)};
  const Turn turn(*this, answer);
  KG_ASSIGN_OR_RETURN(std::optional<Answer> earlier,
                      keys_.logbook().Find(answer.account, answer.request_id));
  const bool repeats = earlier.has_value();
  if (repeats && earlier->request_digest != answer.request_digest) {
    return absl::AlreadyExistsError(
        "this request id was used for another message, or other options");
  }
  if (repeats) {
    answer = *std::move(earlier);
  } else {
    KG_RETURN_IF_ERROR(SignAnew(call, *key, header, message, answer));
  }
  NoteOptions(call, header);
  Record record = call.DraftRecord();
  record.insert(record.end(), {{"index", answer.index.ToDecimal()},
                               {"signature_sha256", Sha256Hex(answer.signature)},
                               {"repeated", repeats}});
  KG_ASSIGN_OR_RETURN(const AuditHead place,
                      scribe_.Enter(repeats ? nullptr : &answer, std::move(record)));
  call.CountAsRecorded();

  v1::SignResponse response;
  response.set_signature(AsText(answer.signature));
  response.set_index(answer.index.ToDecimal());
  response.set_first_index(entry.range.first.ToDecimal());
  response.set_end_index(entry.range.end.ToDecimal());
  response.set_repeated(repeats);
  response.mutable_audit_record()->set_number(place.number);
  response.mutable_audit_record()->set_hash(place.hash);
  return response;
}

// Unavailable, so that a link goes on to its next server.
absl::Status SigningDesk::CheckDisk(uint64_t bytes) {
  absl::Status room = disk_.Check(bytes + kBytesPerMessage);
  if (!absl::IsResourceExhausted(room)) return room;
  return absl::UnavailableError("the server's disk has too little room");
}

absl::StatusOr<std::string> SigningDesk::Receive(Call& call, v1::SignRequest& request,
                                                 const Reader& read, StreamCopy& message) {
  const std::optional<uint64_t> announced = request.header().has_message_size()
                                                ? std::optional(request.header().message_size())
                                                : std::nullopt;
  const bool may_take_long = !request.last();
  if (may_take_long) {
    KG_RETURN_IF_ERROR(admission_.AdmitLongCall());
    KG_RETURN_IF_ERROR(CheckDisk(announced.value_or(0)));
  }
  PlainHash hash(HashFunction::kSha256, sizeof(Sha256Digest));
  hash.Start();
  while (true) {
    KG_RETURN_IF_ERROR(CheckAllKnown(request));
    const ByteView piece = AsBytes(request.piece());
    if (message.size() + piece.size() > kMaxHeldMessageSize) return TooLongForHeldKey();
    // It must not take the last room, which the other calls need for their records.
    if (message.WouldUseDisk(piece.size())) KG_RETURN_IF_ERROR(CheckDisk(piece.size()));
    KG_RETURN_IF_ERROR(message.Append(piece));
    hash.Add(piece);
    if (request.last()) break;
    if (call.cancelled() || !read(request)) return BrokenOff();
    if (request.has_header()) return absl::InvalidArgumentError("a call has only one header");
  }
  if (message.size() != announced.value_or(message.size())) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the message has ", message.size(), " bytes, and not ", *announced, " as its header said"));
  }
  if (may_take_long) KG_RETURN_IF_ERROR(call.Authorize());
  Node digest;
  hash.Finish(digest);
  return ToHex(ValueOf(digest, sizeof(Sha256Digest)));
}

absl::Status SigningDesk::SignAnew(Call& call, HeldKey& key, const v1::SignHeader& header,
                                   const StreamCopy& message, Answer& answer) {
  KG_RETURN_IF_ERROR(CheckDisk(0));
  KG_ASSIGN_OR_RETURN(const Allowance allowance, call.PermitSigning(header.key()));
  const Rations::Time now = std::chrono::steady_clock::now();
  KG_RETURN_IF_ERROR(rations_.Draw(answer.account, allowance, now));
  absl::Cleanup give_back = [&] { rations_.GiveBack(answer.account, now); };
  SigningOptions options;
  options.message = {ToBytes(AsBytes(header.context())), header.prehash(), header.is_digest()};
  options.deterministic = header.deterministic();
  Purpose purpose = {.bare = header.bare(), .any_message = header.any_message()};
  if (header.has_profile()) purpose.profile = header.profile();
  KG_ASSIGN_OR_RETURN(
      SignedMessage result,
      key.Sign([&](const auto& take) { return message.Read(take); }, options, purpose));
  std::move(give_back).Cancel();
  answer.index = result.index;
  answer.signature = std::move(result.signature);
  answer.expiry = absl::Now() + (header.brief() ? absl::Hours(1) : limits_.tombstone_lifetime);
  return absl::OkStatus();
}

}  // namespace keygrove
