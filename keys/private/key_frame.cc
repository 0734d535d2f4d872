#include "keys/private/key_frame.h"

#include <openssl/crypto.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/format_version.h"
#include "base/status_macros.h"
#include "schemes/core/plain_hash.h"

namespace keygrove {
namespace {

constexpr size_t kHeaderSize = kKeyFileMagic.size() + 12;
constexpr int kChecksumSize = 32;

Node Checksum(ByteView content) {
  return PlainHash(HashFunction::kSha256, kChecksumSize).Of({content});
}

}  // namespace

SecretBytes WrapKeyFrame(const KeyFrame& frame) {
  const size_t content_size = kHeaderSize + frame.seeds.size() + frame.body.size();
  SecretBytes file(content_size + kChecksumSize);
  uint8_t* end = file.RevealMutable().data();
  const auto put = [&](ByteView part) { end = std::ranges::copy(part, end).out; };
  put(AsBytes(kKeyFileMagic));
  put(BigEndian(frame.version, 4));
  put(BigEndian(frame.seeds.size(), 4));
  put(BigEndian(frame.body.size(), 4));
  put(frame.seeds);
  put(frame.body);
  put(ValueOf(Checksum(file.Reveal().first(content_size)), kChecksumSize));
  return file;
}

absl::StatusOr<KeyFrame> UnwrapOuterFrame(ByteView file) {
  if (file.empty()) return absl::InvalidArgumentError("the key file is empty");
  if (!kKeyFileMagic.starts_with(AsText(file.subspan(0, kKeyFileMagic.size())))) {
    return absl::InvalidArgumentError("this is not a Keygrove private key file");
  }
  if (file.size() < kHeaderSize) return absl::InvalidArgumentError("the key file is truncated");
  const auto field = [&](size_t i) {
    return ReadBigEndian(file.subspan(kKeyFileMagic.size() + 4 * i, 4));
  };
  KG_RETURN_IF_ERROR(CheckFormatVersion(field(0), kNewestKeyVersion));
  const uint64_t content_size = kHeaderSize + field(1) + field(2);
  if (file.size() != content_size + kChecksumSize) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the key file ",
        file.size() < content_size + kChecksumSize ? "is truncated" : "is too long", ": it has ",
        file.size(), " bytes where its header says ", content_size + kChecksumSize));
  }
  if (field(0) == 0 || CRYPTO_memcmp(Checksum(file.first(content_size)).bytes,
                                     file.data() + content_size, kChecksumSize) != 0) {
    return absl::InvalidArgumentError("the key file is damaged: its checksum does not match");
  }
  return KeyFrame{file.subspan(kHeaderSize, field(1)),
                  file.subspan(kHeaderSize + field(1), field(2)), static_cast<uint32_t>(field(0))};
}

absl::StatusOr<KeyFrame> UnwrapKeyFrame(ByteView file) {
  KG_ASSIGN_OR_RETURN(const KeyFrame outer, UnwrapOuterFrame(file));
  return outer.version == kOwnedKeyVersion ? UnwrapOuterFrame(outer.seeds) : outer;
}

}  // namespace keygrove
