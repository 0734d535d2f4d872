// A C caller's message and its options, as the C++ library takes them.
#pragma once

#include "client/c/boundary.h"
#include "schemes/verifying.h"

namespace keygrove::c {

absl::StatusOr<MessageSource> WholeMessage(const void* message, size_t size);
absl::StatusOr<MessageSource> MessageInPieces(keygrove_read_fn read, void* user);

struct CallOptions {
  static absl::StatusOr<CallOptions> From(const keygrove_message_options* given);

  MessageOptions message;
  bool deterministic = false;
  uint32_t most_threads = 0;
  std::string request_id;
};

}  // namespace keygrove::c
