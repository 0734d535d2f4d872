// A child process, `keygrove relay`, that speaks to servers for a signer. So a program that signs
// needs no gRPC, and gets none of its threads.
#pragma once

#include <sys/types.h>

#include <memory>

#include "absl/status/statusor.h"
#include "base/files/file_io.h"

namespace keygrove {

class RelayProcess {
 public:
  // The program is the `keygrove` of this code's own installation, or else the one on the PATH.
  static absl::StatusOr<std::unique_ptr<RelayProcess>> Start();
  // Ends the child, unless this is a forked copy of its parent.
  ~RelayProcess();

  // Its standard input.
  int socket() const { return socket_.get(); }

 private:
  RelayProcess();

  const pid_t parent_;
  pid_t child_ = 0;
  Descriptor socket_;
};

}  // namespace keygrove
