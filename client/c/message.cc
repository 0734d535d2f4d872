#include "client/c/message.h"

#include "base/status_macros.h"

namespace keygrove::c {

absl::StatusOr<MessageSource> WholeMessage(const void* message, size_t size) {
  KG_ASSIGN_OR_RETURN(const ByteView bytes, BytesAt(message, size, "message"));
  return MessageIn(bytes);
}

absl::StatusOr<MessageSource> MessageInPieces(keygrove_read_fn read, void* user) {
  if (read == nullptr) return Required(nullptr, "read");
  return [read, user](const std::function<void(ByteView)>& take) -> absl::Status {
    for (uint64_t offset = 0; WantsMore(take);) {
      const void* data = nullptr;
      size_t size = SIZE_MAX;  // So that a callback which sets nothing does not end the message.
      if (CallBack([&] { return read(user, offset, &data, &size); }) != 0) {
        return absl::CancelledError("the callback that reads the message asked to stop");
      }
      if (size == 0) break;
      KG_ASSIGN_OR_RETURN(const ByteView piece, BytesAt(data, size, "piece"));
      take(piece);
      offset += size;
    }
    return absl::OkStatus();
  };
}

absl::StatusOr<CallOptions> CallOptions::From(const keygrove_message_options* given) {
  KG_ASSIGN_OR_RETURN(const auto options, OptionsAt(given, /*first_size=*/40));
  KG_ASSIGN_OR_RETURN(const ByteView context,
                      BytesAt(options.context, options.context_size, "context", 255));
  KG_ASSIGN_OR_RETURN(const std::string_view prehash, OptionalText(options.prehash, "prehash"));
  KG_ASSIGN_OR_RETURN(const std::string_view id, OptionalText(options.request_id, "request_id"));
  return CallOptions{{ToBytes(context), std::string(prehash), options.is_digest != 0},
                     options.deterministic != 0,
                     options.threads,
                     std::string(id)};
}

}  // namespace keygrove::c
