// What the tests of keygrove.h share.
#pragma once

#include <string>
#include <string_view>

#include "base/files/file_io.h"
#include "base/owned.h"
#include "client/c/keygrove.h"
#include "client/signing/signer.h"
#include "client/signing/verifier.h"
#include "tests/support/testing.h"

namespace keygrove {

using CKey = Owned<keygrove_public_key, keygrove_public_key_free>;
using CSigner = Owned<keygrove_signer, keygrove_signer_close>;

MATCHER(Works, "") {
  *result_listener << keygrove_last_error();
  return arg == KEYGROVE_OK;
}

MATCHER_P2(Fails, status, text, "") {
  const std::string_view error = keygrove_last_error();
  *result_listener << error;
  return arg == status && error.find(text) != std::string_view::npos;
}

template <class Options>
Options Cleared() {
  Options options = {};
  options.size = sizeof(options);
  return options;
}

class CApi : public testing::Test {
 protected:
  void Generate(const char* params = kSmallSet,
                const keygrove_generate_options* options = nullptr) {
    keygrove_public_key* key = nullptr;
    ASSERT_THAT(keygrove_generate(params, path.c_str(), options, &key), Works());
    public_key.reset(key);
  }

  CSigner Open(const keygrove_open_options* options = nullptr) const {
    keygrove_signer* signer = nullptr;
    EXPECT_THAT(keygrove_signer_open(path.c_str(), options, &signer), Works());
    return CSigner(signer);
  }

  // For a key that should not open.
  static keygrove_status TryOpen(const std::string& path, const keygrove_open_options& options) {
    keygrove_signer* signer = nullptr;
    const keygrove_status status = keygrove_signer_open(path.c_str(), &options, &signer);
    keygrove_signer_close(signer);
    return status;
  }

  static keygrove_status TrySign(const CSigner& signer, std::string_view message, Bytes& signature,
                                 const keygrove_message_options* options = nullptr) {
    signature.resize(keygrove_signer_signature_size(signer.get()));
    size_t size = 0;
    const keygrove_status status =
        keygrove_sign(signer.get(), message.data(), message.size(), options, signature.data(),
                      signature.size(), &size);
    signature.resize(size);
    return status;
  }

  static Bytes Sign(const CSigner& signer, std::string_view message,
                    const keygrove_message_options* options = nullptr) {
    Bytes signature;
    EXPECT_THAT(TrySign(signer, message, signature, options), Works());
    return signature;
  }

  keygrove_status Verify(std::string_view message, ByteView signature,
                         const keygrove_message_options* options = nullptr) const {
    return keygrove_verify(public_key.get(), message.data(), message.size(), options,
                           signature.data(), signature.size());
  }

  static uint64_t Remaining(const CSigner& signer) {
    uint64_t count = 0;
    EXPECT_THAT(keygrove_signer_remaining(signer.get(), &count), Works());
    return count;
  }

  // These two ask the C++ library.
  uint64_t IndexIn(ByteView signature, std::string_view message) const {
    return Must(Must(Verifier::Open(path)).Verify(signature, MessageIn(AsBytes(message)))).Low64();
  }
  uint64_t SpentOnDisk() const { return Must(DecodeKeyFile(AsBytes(Slurp(path)))).spent.Low64(); }

  ScratchFolder folder;
  const std::string path = folder / "a.key";
  CKey public_key;
};

// A keygrove_read_fn's `user`, which gives the message in pieces of one size.
struct Pieces {
  static int Read(void* user, uint64_t offset, const void** piece, size_t* size) {
    Pieces& self = *static_cast<Pieces*>(user);
    self.passes += offset == 0 ? 1 : 0;
    if (self.on_read && !self.on_read()) return 1;
    const std::string_view next = self.message.substr(offset, self.piece_size);
    *piece = next.data();
    *size = next.size();
    return 0;
  }

  keygrove_status Sign(const CSigner& signer, const keygrove_message_options* options = nullptr) {
    signature.resize(keygrove_signer_signature_size(signer.get()));
    size_t size = 0;
    return keygrove_sign_pieces(signer.get(), Read, this, options, signature.data(),
                                signature.size(), &size);
  }

  std::string_view message = "a message in pieces";
  size_t piece_size = 3;
  std::function<bool()> on_read = nullptr;  // False cancels.
  int passes = 0;
  Bytes signature = {};  // NOLINT(readability-redundant-member-init): GCC warns without it.
};

}  // namespace keygrove
