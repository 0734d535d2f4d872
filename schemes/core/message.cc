#include "schemes/core/message.h"

#include "base/status_macros.h"

namespace keygrove {
namespace {

// Callers write their own sources, whose `take` returns nothing. WantsMore therefore finds the
// reader's answer by this type.
struct SatiableReader {
  void operator()(ByteView piece) const { *wants_more = *wants_more && take(piece); }

  absl::FunctionRef<bool(ByteView)> take;
  bool* wants_more;
};

}  // namespace

absl::Status ReadWhile(const MessageSource& message, absl::FunctionRef<bool(ByteView)> take) {
  bool wants_more = true;
  return message(SatiableReader{take, &wants_more});
}

bool WantsMore(const std::function<void(ByteView)>& take) {
  const auto* reader = take.target<SatiableReader>();
  return reader == nullptr || *reader->wants_more;
}

absl::StatusOr<Bytes> ReadUpTo(const MessageSource& message, size_t limit) {
  Bytes kept;
  KG_RETURN_IF_ERROR(ReadWhile(message, [&](ByteView piece) {
    Append(kept, piece.subspan(0, limit + 1 - kept.size()));
    return kept.size() <= limit;
  }));
  return kept;
}

}  // namespace keygrove
