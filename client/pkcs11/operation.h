// A signature or a verification, from its C_...Init to its end. It only collects the message, so
// one that is never finished holds no lock and spends no index.
#pragma once

#include <memory>
#include <optional>

#include "client/pkcs11/attributes.h"
#include "client/pkcs11/mechanisms.h"

namespace keygrove::pkcs11 {

class Operation {
 public:
  // `object` is empty for a handle that is not valid, and must have the class `needed`.
  static absl::StatusOr<Operation> Start(const CK_MECHANISM& given,
                                         const std::optional<Object>& object,
                                         CK_OBJECT_CLASS needed);

  const Key& key() const { return *key_; }
  keygrove_message_options Options() const { return mechanism_.Options(); }

  // For the call that takes the message in a single part.
  absl::StatusOr<ByteView> Whole(const CK_BYTE* data, CK_ULONG size) const;

  // For the calls that take it in several.
  absl::Status Add(const CK_BYTE* part, CK_ULONG size);
  absl::StatusOr<ByteView> Collected() const;

 private:
  Operation(std::shared_ptr<const Key> key, Mechanism mechanism)
      : key_(std::move(key)), mechanism_(std::move(mechanism)) {}

  absl::Status CheckTakesParts() const;

  std::shared_ptr<const Key> key_;
  Mechanism mechanism_;
  std::optional<Bytes> parts_;
};

// Takes the active operation out of its session. It has thereby ended, also after an error or an
// exception, unless the caller puts it back.
template <class Active>
absl::StatusOr<Active> TakeActive(std::optional<Active>& active) {
  if (!active.has_value()) return Failure(CKR_OPERATION_NOT_INITIALIZED);
  return *std::exchange(active, std::nullopt);
}

}  // namespace keygrove::pkcs11
