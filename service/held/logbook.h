// What the server knows of its held keys besides their files: each one's stage, the answers that it
// has given, and how many signatures each caller has had.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "schemes/core/signature_index.h"
#include "service/operations/database.h"

namespace keygrove {

struct KeyEntry {
  // The database stores these numbers.
  enum class Stage : uint8_t { kArriving = 1, kInUse = 2, kDisabled = 3, kDestroyed = 4 };

  std::string name;
  Stage stage = Stage::kArriving;
  std::string params = "";
  // NOLINTNEXTLINE(readability-redundant-member-init): so that an initializer may leave it out.
  Bytes public_key = {};
  std::string profile = "";
  IndexRange range = {};
  SignatureIndex callers_reached = 0;  // Set only if a caller has been ahead of the key.
  std::string move = "";               // That brought it here. Empty if it was made here.
  // Until they are stored: a MakeKeyResponse with its sealed spares, and who may have it again.
  std::string spares = "";
  std::string spares_for = "";
};

// One caller's use of one key.
struct Account {
  std::string caller;
  std::string key;

  auto operator<=>(const Account&) const = default;
};

struct Answer {
  Account account;
  std::string request_id;  // Without one, the answer is only counted.
  std::string request_digest;
  SignatureIndex index = 0;
  // NOLINTNEXTLINE(readability-redundant-member-init): so that an initializer may leave it out.
  Bytes signature = {};
  absl::Time expiry = {};
};

// Thread-safe. Each change is one durable transaction.
class Logbook {
 public:
  static absl::StatusOr<std::unique_ptr<Logbook>> Open(const std::filesystem::path& path);

  absl::StatusOr<std::vector<KeyEntry>> Keys();
  absl::Status Put(const KeyEntry& entry);
  absl::Status Forget(const std::string& name);

  absl::StatusOr<std::optional<Answer>> Find(const Account& account, const std::string& request_id);
  absl::StatusOr<uint64_t> CountSignatures(const Account& account);
  absl::Status Add(absl::Span<const Answer* const> answers);

  // Deletes some of the answers that have expired.
  absl::Status Tidy();

  absl::Status CopyTo(const std::string& path);

 private:
  explicit Logbook(Database database) : database_(std::move(database)) {}

  absl::Status Change(const std::function<absl::Status()>& body);

  std::mutex mutex_;
  Database database_;
};

}  // namespace keygrove
