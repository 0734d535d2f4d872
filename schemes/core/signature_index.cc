#include "schemes/core/signature_index.h"

#include <openssl/bn.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/ascii.h"
#include "base/owned.h"

namespace keygrove {
namespace {

constexpr size_t kMaxBytes = 26;
constexpr size_t kMaxDigits = 62;

using Number = Owned<BIGNUM, BN_free>;

Number ToNumber(ByteView bytes) {
  Number number(BN_bin2bn(bytes.data(), static_cast<int>(bytes.size()), nullptr));
  CHECK(number != nullptr);
  return number;
}

}  // namespace

SignatureIndex::SignatureIndex(uint64_t value) {
  for (auto byte = bytes_.rbegin(); value != 0; ++byte, value >>= 8) *byte = value & 0xff;
}

template <class Operation>
SignatureIndex SignatureIndex::Apply(Operation operation) const {
  const Number number = ToNumber(ToBigEndian());
  SignatureIndex result;
  CHECK(operation(number.get()) > 0 && BN_is_negative(number.get()) == 0 &&
        BN_bn2binpad(number.get(), result.bytes_.data(), result.bytes_.size()) > 0);
  return result;
}

absl::StatusOr<SignatureIndex> SignatureIndex::FromDecimal(std::string_view text) {
  if (text.empty() || text.size() > kMaxDigits || !std::ranges::all_of(text, absl::ascii_isdigit)) {
    return absl::InvalidArgumentError("an index is a whole number of up to 62 decimal digits");
  }
  return SignatureIndex().Apply(
      [&](BIGNUM* x) { return BN_dec2bn(&x, std::string(text).c_str()); });
}

absl::StatusOr<SignatureIndex> SignatureIndex::FromBigEndian(ByteView bytes) {
  if (bytes.size() > kMaxBytes) return absl::InvalidArgumentError("an index is out of range");
  SignatureIndex index;
  std::ranges::copy_backward(bytes, index.bytes_.end());
  return index;
}

std::string SignatureIndex::ToDecimal() const {
  char* digits = BN_bn2dec(ToNumber(bytes_).get());
  CHECK(digits != nullptr);
  std::string text = digits;
  OPENSSL_free(digits);
  return text;
}

ByteView SignatureIndex::ToBigEndian() const {
  ByteView bytes = bytes_;
  while (!bytes.empty() && bytes.front() == 0) bytes.remove_prefix(1);
  return bytes;
}

uint64_t SignatureIndex::Low64() const { return ReadBigEndian(ByteView(bytes_).last(8)); }

// Nearly all indexes do, and those need no BIGNUM.
bool SignatureIndex::FitsIn(int bits) const {
  constexpr std::array<uint8_t, 24> kZeros = {};
  return std::ranges::equal(ByteView(bytes_).first(kZeros.size()), kZeros) &&
         std::cmp_less_equal(std::bit_width(Low64()), bits);
}

SignatureIndex SignatureIndex::operator+(const SignatureIndex& other) const {
  if (FitsIn(63) && other.FitsIn(63)) return Low64() + other.Low64();
  return Apply([&](BIGNUM* x) { return BN_add(x, x, ToNumber(other.ToBigEndian()).get()); });
}

SignatureIndex SignatureIndex::operator-(const SignatureIndex& other) const {
  return Apply([&](BIGNUM* x) { return BN_sub(x, x, ToNumber(other.ToBigEndian()).get()); });
}

SignatureIndex SignatureIndex::operator<<(int bits) const {
  if (bits < 64 && FitsIn(64 - bits)) return Low64() << bits;
  return bits == 0 ? *this : Apply([&](BIGNUM* x) { return BN_lshift(x, x, bits); });
}

SignatureIndex SignatureIndex::operator>>(int bits) const {
  if (bits < 64 && FitsIn(64)) return Low64() >> bits;
  return bits == 0 ? *this : Apply([&](BIGNUM* x) { return BN_rshift(x, x, bits); });
}

}  // namespace keygrove
