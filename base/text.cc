#include "base/text.h"

#include <rapidjson/encodedstream.h>

#include <algorithm>
#include <array>
#include <locale>
#include <utility>

#include "base/status_macros.h"

namespace keygrove {
namespace {

// RapidJSON's streams find the encoding and convert it. Unlike iconv they load no files at run
// time, and they allocate nothing that could keep a secret. These two are their ends.
class ByteInput {
 public:
  using Ch = uint8_t;

  explicit ByteInput(TextDecoder::Source source) : source_(std::move(source)) { Refill(); }

  // RapidJSON judges by the zero bytes of two characters, since JSON starts with two ASCII ones. A
  // passphrase need not, and version 1 keys were locked with what its first character implied. So
  // that character is shown twice; only the three bytes of UTF-8's mark need more.
  const Ch* Peek4() {
    const auto& start = buffer_.value;
    window_.value = {start[0], start[1], start[0] != 0 && start[1] != 0 ? start[2] : start[0],
                     start[1]};
    return size_ < 2 ? nullptr : window_.value.data();
  }

  Ch Take() {
    if (at_ == size_) Refill();
    if (at_ < size_) return buffer_.value[at_++];
    ++overrun_;
    return 0;
  }

  // How many bytes were taken past the end.
  int overrun() const { return overrun_; }
  const absl::Status& status() const { return status_; }

 private:
  void Refill() {
    for (at_ = size_ = 0; !ended_ && size_ < buffer_.value.size();) {
      const absl::StatusOr<size_t> got = source_(absl::MakeSpan(buffer_.value).subspan(size_));
      status_ = got.status();
      size_ += got.value_or(0);
      ended_ = got.value_or(0) == 0;
    }
  }

  TextDecoder::Source source_;
  Wiped<std::array<Ch, 4096>> buffer_;
  Wiped<std::array<Ch, 4>> window_;
  size_t size_ = 0;
  size_t at_ = 0;
  int overrun_ = 0;
  bool ended_ = false;
  absl::Status status_;
};

struct ByteOutput {
  using Ch = char;

  void Put(unsigned byte) { buffer[size++] = static_cast<uint8_t>(byte); }

  absl::Span<uint8_t> buffer;
  size_t size = 0;
};

}  // namespace

struct TextDecoder::Streams {
  explicit Streams(Source source) : bytes(std::move(source)) {}

  ByteInput bytes;
  // It reads one code unit ahead, so the text has ended once `bytes` has been overrun.
  rapidjson::AutoUTFInputStream<unsigned, ByteInput> units{bytes};
};

TextDecoder::TextDecoder(Source source) : streams_(std::make_unique<Streams>(std::move(source))) {}
TextDecoder::TextDecoder(TextDecoder&& other) noexcept = default;
TextDecoder::~TextDecoder() = default;

absl::StatusOr<SecretBytes> TextDecoder::Next(size_t most) {
  using Transcoder = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
  auto& [bytes, units] = *streams_;
  const bool is_utf16 = units.GetType() != rapidjson::kUTF8;
  SecretBytes text(most);
  ByteOutput output = {text.RevealMutable()};
  bool is_whole = true;
  while (is_whole && bytes.overrun() == 0 && output.size + 4 <= most) {
    if (is_utf16) {
      is_whole = Transcoder::Transcode(units, output);
    } else {
      output.Put(units.Take());  // Unchecked: a passphrase in Latin-1 must go on opening its key.
    }
  }
  KG_RETURN_IF_ERROR(bytes.status());
  if (!is_whole || (is_utf16 && bytes.overrun() == 1)) return BrokenText();
  return SecretBytes(text.Reveal().first(output.size));
}

absl::Status BrokenText() {
  return absl::InvalidArgumentError("it starts as UTF-16 text, but is not");
}

absl::StatusOr<SecretBytes> ToUtf8(ByteView file) {
  const size_t most = 2 * file.size() + 4;
  TextDecoder decoder([&](absl::Span<uint8_t> buffer) {
    const ByteView piece = file.subspan(0, buffer.size());
    std::ranges::copy(piece, buffer.begin());
    file.remove_prefix(piece.size());
    return piece.size();
  });
  return decoder.Next(most);
}

bool IsUtf8(std::string_view text) {
  const auto& converter =
      std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(std::locale::classic());
  std::mbstate_t state = {};
  const auto* const begin = reinterpret_cast<const char8_t*>(text.data());
  return std::cmp_equal(converter.length(state, begin, begin + text.size(), text.size()),
                        text.size());
}

}  // namespace keygrove
