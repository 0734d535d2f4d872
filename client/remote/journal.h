// What a delivery keeps on disk so that it can go on after a crash: a hidden folder beside the
// keys.
//
// A key gets its final name only by a rename out of that folder, and only after the journal says
// that its batch will never be opened again. So no crash can lead to a second copy.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/files/folder.h"
#include "client/client.h"
#include "keys/private/key_folder.h"
#include "keys/private/passphrase.h"

namespace keygrove {

// All of the keys, durably, or none. Each key must have as many files as the others.
absl::Status WriteKeys(const Folder& folder, absl::Span<const KeyFiles> keys);

// AlreadyExists if an unfinished request in `folder` is for one of these key numbers.
absl::Status CheckNoJournalClaims(const Folder& folder, uint64_t first, uint64_t count);

class Journal {
 public:
  // Takes up the unfinished request for these numbers, which must have one of the `digests`.
  // Otherwise checks that they are free, and durably makes a request id and a recipient key for the
  // first digest. A journal that was copied or restored is refused.
  static absl::StatusOr<std::unique_ptr<Journal>> Begin(const std::filesystem::path& folder,
                                                        uint64_t first_number, uint64_t count,
                                                        const std::vector<std::string>& digests,
                                                        const Passphrase* passphrase);

  const Folder& target() const { return target_; }
  const std::string& digest() const { return digest_; }
  bool is_new() const { return is_new_; }
  const std::string& request_id() const { return request_id_; }
  absl::StatusOr<KeyPair> RecipientKey(const Passphrase* passphrase) const;

  // Keys below this index are never opened again.
  uint64_t opened() const { return opened_; }
  uint64_t published() const { return has_batch() ? batch().begin()->index() : opened_; }

  // As it came with the batch, whose audit record it names. The first release stored none.
  const v1::Progress& batch_progress() const { return batch_.progress(); }
  bool has_batch() const { return !batch_.keys().empty(); }
  const KeyMessages& batch() const { return batch_.keys(); }
  uint64_t batch_end() const { return batch().rbegin()->index() + 1; }

  // A batch's steps, in order. Each is durable.
  absl::Status Stage(KeyMessages keys, const v1::Progress& progress);
  absl::Status Open(absl::Span<const KeyFiles> files);
  absl::Status Publish();
  absl::Status DropBatch();

  // Keeps text about the staged batch for as long as the journal lasts. It comes before Open.
  absl::Status Annotate(std::string_view notes);
  // Those of all batches that were opened, in order.
  absl::StatusOr<std::string> Notes() const;

  // Destroys the recipient key, then the rest.
  absl::Status Close();

 private:
  Journal(Folder target, Folder own, uint64_t count, std::string digest);

  absl::Status Start(uint64_t first_number, const Passphrase* passphrase);
  absl::Status Load(const std::vector<std::string>& digests);
  absl::Status Save(uint64_t opened);
  absl::Status RemoveKeyFiles() const;

  const Folder target_;
  const Folder own_;
  const uint64_t count_;
  std::string digest_;
  bool is_new_ = false;
  std::string request_id_;
  uint64_t opened_ = 0;
  v1::FetchResponse batch_;
};

}  // namespace keygrove
