// Turns a key as the server sent it into files: checks it, and opens what is sealed to this caller.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "keygrove/v1/key_service.pb.h"
#include "keys/private/key_folder.h"
#include "keys/private/passphrase.h"
#include "keys/sealing/batch_key.h"
#include "keys/sealing/key_pair.h"
#include "schemes/params.h"
#include "signing/finish_key.h"

namespace keygrove {

// Whether some of the spec's keys are for this caller: it has no recipient, or one with no key.
bool NeedsOwnKey(const v1::KeySpec& spec);

// InvalidArgument unless some of the spec's keys are opened here, in Keygrove's own format.
absl::Status CheckCanBeBound(const v1::KeySpec& spec);

class Unpacker {
 public:
  // Puts `own` into `spec` wherever NeedsOwnKey found a gap. Keys that it opens get `passphrase`,
  // which must outlive it, unless that is null.
  static absl::StatusOr<Unpacker> Create(v1::KeySpec& spec, std::optional<KeyPair> own,
                                         const Passphrase* passphrase = nullptr);

  // From now on each key that it opens first gets a durable mark there, and is bound to it.
  absl::Status BindTo(const std::filesystem::path& state_folder);

  // From now on the keys that it opens are guarded as files of that folder, unless they are
  // portable. Before, they name no owner.
  absl::Status GuardIn(const Folder& folder);

  // On all cores, and in order. An envelope for someone else becomes a .sealed file.
  absl::StatusOr<std::vector<KeyFiles>> UnpackAll(
      const google::protobuf::RepeatedPtrField<v1::Key>& keys) const;

 private:
  Unpacker() = default;

  // Each by its sealed form, which points into a message.
  using BatchKeys = std::map<std::string_view, BatchKey>;

  absl::Status OpenBatchKeys(const v1::Key& key, BatchKeys& opened) const;
  absl::Status RecordDeparture(const v1::Key& key, const KeyFiles& files) const;
  absl::StatusOr<KeyFiles> Unpack(const v1::Key& key, const BatchKeys& batch_keys) const;
  absl::StatusOr<SecretBytes> Open(const v1::Key& key, const v1::Envelope& envelope,
                                   const BatchKeys& batch_keys) const;

  ParameterSet params_;
  std::vector<std::string> suffixes_;
  std::vector<bool> is_own_;  // For each recipient.
  bool in_sectors_ = false;
  bool own_format_ = false;
  bool bare_ = false;
  std::optional<KeyPair> own_;
  Protection protection_;
  bool is_seeded_ = false;
  bool departs_ = false;  // As in Departure.
  Owner owner_;
};

}  // namespace keygrove
