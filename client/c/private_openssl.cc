// Sets up the installed libraries' own copy of libcrypto, before anything can use it.
#include <openssl/crypto.h>

namespace keygrove::c {
namespace {

// The host's openssl.cnf would load the host's providers into this copy, and perhaps Keygrove's own
// a second time. And the host may still close a key while the process exits.
[[gnu::constructor]] void StartPrivateOpenSsl() {
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
}

}  // namespace
}  // namespace keygrove::c
