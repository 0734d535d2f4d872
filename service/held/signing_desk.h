// The Sign call: takes a whole message, signs it once, and records that.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "base/files/stream_copy.h"
#include "service/gate.h"
#include "service/held/held_keys.h"
#include "service/held/rations.h"
#include "service/held/scribe.h"
#include "service/operations/admission.h"

namespace keygrove {

// Thread-safe.
class SigningDesk {
 public:
  // Gives the call's next request. False if there is none.
  using Reader = std::function<bool(v1::SignRequest&)>;

  SigningDesk(HeldKeys& keys, AuditLog& audit, DiskRoom& disk, const Admission& admission,
              const Limits& limits)
      : keys_(keys),
        disk_(disk),
        admission_(admission),
        limits_(limits),
        rations_(keys.logbook()),
        scribe_(keys.logbook(), audit, disk) {}

  absl::StatusOr<v1::SignResponse> Serve(Call& call, const Reader& read);

 private:
  class Turn;

  absl::Status CheckDisk(uint64_t bytes);
  // Returns the message's SHA-256, in hex.
  absl::StatusOr<std::string> Receive(Call& call, v1::SignRequest& request, const Reader& read,
                                      StreamCopy& message);
  absl::Status SignAnew(Call& call, HeldKey& key, const v1::SignHeader& header,
                        const StreamCopy& message, Answer& answer);

  HeldKeys& keys_;
  DiskRoom& disk_;
  const Admission& admission_;
  const Limits limits_;
  Rations rations_;
  Scribe scribe_;

  std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::set<std::pair<Account, std::string>> requests_in_hand_;
};

}  // namespace keygrove
