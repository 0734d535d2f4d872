// A signature's number within a key, or a count of signatures. An HSS key holds up to 2^200.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/bytes.h"

namespace keygrove {

class SignatureIndex {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): it is a wider integer.
  SignatureIndex(uint64_t value = 0);

  // Both refuse numbers past 2^208, so that no sum or shift of a key's indexes can overflow.
  static absl::StatusOr<SignatureIndex> FromDecimal(std::string_view text);
  static absl::StatusOr<SignatureIndex> FromBigEndian(ByteView bytes);

  std::string ToDecimal() const;
  // Without leading zeros.
  ByteView ToBigEndian() const;
  uint64_t Low64() const;

  SignatureIndex operator+(const SignatureIndex& other) const;
  // `other` must not be larger.
  SignatureIndex operator-(const SignatureIndex& other) const;
  SignatureIndex operator<<(int bits) const;
  SignatureIndex operator>>(int bits) const;
  auto operator<=>(const SignatureIndex&) const = default;

  template <class Sink>
  friend void AbslStringify(Sink& sink, const SignatureIndex& index) {
    sink.Append(index.ToDecimal());
  }

 private:
  bool FitsIn(int bits) const;  // At most 64.
  template <class Operation>
  SignatureIndex Apply(Operation operation) const;

  std::array<uint8_t, 32> bytes_ = {};  // Big-endian, so that they compare as the numbers do.
};

// The indexes from `first` up to, but without, `end`.
struct IndexRange {
  SignatureIndex first;
  SignatureIndex end;

  bool operator==(const IndexRange&) const = default;
};

}  // namespace keygrove
