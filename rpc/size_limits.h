// The sizes that client and server agree on. docs/reference/api.md lists their errors.
#pragma once

namespace keygrove {

inline constexpr int kMaxRequestBytes = 1 << 20;
// What a client must be ready to receive: one key with the largest state.
inline constexpr int kMaxResponseBytes = 64 << 20;
inline constexpr int kMaxRecipients = 512;

}  // namespace keygrove
