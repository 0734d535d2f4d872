// A C caller's message and its options, as the C++ library takes them.
#pragma once

#include "client/c/boundary.h"
#include "schemes/verifying.h"

namespace keygrove::c {

absl::StatusOr<MessageSource> WholeMessage(const void* message, size_t size);
absl::StatusOr<MessageSource> MessageInPieces(keygrove_read_fn read, void* user);

absl::Status CheckMessageOptions(const keygrove_message_options* given);

}  // namespace keygrove::c
