// A key's high-water mark: the highest index that any copy of the key has reached. It is kept apart
// from the key, so that a copy of the key does not carry it along.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "schemes/core/signature_index.h"

namespace keygrove {

struct Mark {
  SignatureIndex index;
  // Tells the mark of a bound key from one that an unbound copy has started elsewhere.
  std::string id;
  std::string signed_roots = "";  // As SignedRootsOf gives them.

  bool operator==(const Mark&) const = default;
};

// What a caller takes for a mark.
enum class MarkNeed : uint8_t {
  kExisting,
  kAny,       // One that is missing starts blank.
  kEvenCopy,  // Besides, one that was copied or restored counts as a mark without an id.
};

// Holds the mark of one key or sector. It need not keep other signers away: of two that start from
// the same mark, only one can change it, and the other withholds its signature.
class MarkStore {
 public:
  virtual ~MarkStore() = default;

  // Where it is, for messages.
  virtual std::string Place() const = 0;

  // Durably makes the mark `to` if it is `from`, in one step that no other holder can come between.
  // Returns the mark that it found. After an error the mark is one of the two.
  virtual absl::StatusOr<Mark> CompareAndSet(const Mark& from, const Mark& to) = 0;
};

// These are all made of CompareAndSet. `known` is what the caller last saw or set, and follows each
// change. They fail with FailedPrecondition if the mark is no longer that.
inline absl::StatusOr<Mark> ReadMark(MarkStore& store) { return store.CompareAndSet({}, {}); }

// Never lowers the mark, and keeps its roots if it is above `index`.
absl::Status RaiseMark(MarkStore& store, Mark& known, const SignatureIndex& index,
                       const std::string& signed_roots = "");

// Also gives it an id for PrivateKey::mark_id, unless it has one.
absl::Status BindMark(MarkStore& store, Mark& known, const SignatureIndex& index);

// Gives it another id, so that nothing which was bound to it works with it again.
absl::Status RenameMark(MarkStore& store, Mark& known, const SignatureIndex& index,
                        const std::string& id);

// FailedPrecondition, for a bound key whose mark is not in that place.
absl::Status NotItsMark(std::string_view place, std::string_view what_it_has);

}  // namespace keygrove
