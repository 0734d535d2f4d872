// Waits for a file that another process holds.
#pragma once

#include "client/c/boundary.h"

namespace keygrove::c {

// An OnWait that gives KEYGROVE_BUSY.
absl::Status Busy();

// Calls `attempt` until it is no longer Busy, or once unless `may_wait`. A thread that waited in
// flock would have the file open, and a child that is forked then would share the lock for good.
absl::Status WhenFree(bool may_wait, absl::FunctionRef<absl::Status()> attempt);

}  // namespace keygrove::c
