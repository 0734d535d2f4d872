// One held key: whether it may sign, and its signer while it is busy.
#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "keygrove/v1/signing_service.pb.h"
#include "service/held/logbook.h"
#include "service/held/shelf.h"

namespace keygrove {

// What all held keys share.
struct Strongroom {
  Shelf shelf;
  std::unique_ptr<Logbook> logbook;
  std::filesystem::path audit_folder;
};

// Thread-safe. A key that counts its signatures does one thing at a time.
class HeldKey {
 public:
  // Reads its file. One that cannot be opened makes the key unusable, and is tried again.
  HeldKey(const Strongroom& room, KeyEntry entry);
  ~HeldKey();

  // These three wait for no signature.
  KeyEntry entry() const;
  v1::HeldKey Describe() const;
  // An error for a key that has not arrived, or is disabled or destroyed.
  absl::Status CheckIsInUse() const;

  // Takes a caller's word that it has had the indexes below `reached`. If the key is behind that,
  // it counts as restored from now on.
  absl::Status Hear(const SignatureIndex& reached);

  absl::StatusOr<SignedMessage> Sign(const MessageSource& message, const SigningOptions& options,
                                     const Purpose& purpose);
  absl::StatusOr<bool> SeemsToHaveSigned(ByteView signature);

  // Each calls `record` once nothing else speaks against the change, and before it makes it.
  using Recorder = absl::FunctionRef<absl::Status()>;
  absl::Status SetDisabled(bool disabled, Recorder record);
  absl::Status Adopt(const SignatureIndex& index, bool distrusts_callers, Recorder record);
  absl::Status Arrive(const std::string& move, Recorder record);
  absl::Status Destroy(Recorder record);
  absl::Status Amend(absl::FunctionRef<void(KeyEntry&)> change);

  // Once a second. Closes a key that has not signed since the last time, which frees the indexes
  // that it has reserved.
  void Rest();

 private:
  // What the key's file said when it was last open.
  struct Standing {
    absl::Status fault;
    bool is_copy = false;
    SignatureIndex next_index;
    SignatureIndex reached;  // By its marks.
    std::optional<SignatureIndex> log_reached;
  };

  // All of these need `turn_`.
  absl::Status Open();
  absl::Status NoteStanding();
  void Close();
  absl::Status ReserveIfBusy();
  absl::Status Store(KeyEntry entry);
  absl::StatusOr<SignatureIndex> FindInLog() const;

  // These need either lock.
  bool IsRestored() const;
  absl::Status StageRefusal() const;
  absl::Status Refusal() const;
  absl::Status About(absl::StatusCode code, std::string_view what) const;

  const Strongroom& room_;

  std::mutex turn_;
  std::shared_ptr<KeySigner> signer_;
  uint64_t locks_tried_ = 0;  // The shelf's generation when the key was last opened.
  uint64_t signed_while_open_ = 0;
  uint64_t reserved_ = 0;
  bool has_signed_lately_ = false;

  // Changing these two needs both locks.
  mutable std::mutex facts_mutex_;
  KeyEntry entry_;
  Standing standing_;
};

}  // namespace keygrove
