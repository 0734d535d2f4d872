#include "service/access/connections.h"

#include <openssl/ssl.h>

#include <memory>
#include <mutex>
#include <new>
#include <set>
#include <string>
#include <utility>

#include "service/access/claim.h"
#include "service/access/identity.h"
#include "service/log.h"

namespace keygrove {
namespace {

// A certificate's signature tells it from all others. The flag is whether it is with the hybrid.
using Connection = std::pair<std::string, bool>;

struct OpenConnections {
  // Never destroyed, since gRPC's threads may close a connection while the process exits.
  static OpenConnections& Get() {
    static auto* const kAll = new OpenConnections;
    return *kAll;
  }

  std::mutex mutex;
  std::multiset<Connection> all;
  bool has_missed_one = false;
};

std::string SignatureIn(const X509* certificate) {
  const ASN1_BIT_STRING* signature = nullptr;
  X509_get0_signature(&signature, nullptr, certificate);
  return std::string(AsText(BytesOf(signature)));
}

// NOLINTNEXTLINE(google-runtime-int): OpenSSL's signature.
void ForgetConnection(void* /*ssl*/, void* own, CRYPTO_EX_DATA* /*all*/, int /*index*/,
                      long /*number*/, void* /*argument*/) {
  const std::unique_ptr<Connection> connection(static_cast<Connection*>(own));
  if (connection == nullptr) return;
  OpenConnections& open = OpenConnections::Get();
  const std::scoped_lock lock(open.mutex);
  open.all.erase(open.all.find(*connection));
}

int ConnectionIndex() {
  static const int kIndex = SSL_get_ex_new_index(0, nullptr, nullptr, nullptr, &ForgetConnection);
  return kIndex;
}

bool NoteConnection(SSL* ssl, const X509* certificate) try {
  const char* name = SSL_get0_group_name(ssl);
  const std::string group = name == nullptr ? "none" : name;
  auto connection = std::make_unique<Connection>(SignatureIn(certificate), group == kHybridGroup);
  LogInfo("connection", {{"caller", CallerNameOf(certificate).value_or("")},
                         {"serial", SerialOf(certificate)},
                         {"tls_group", group}});
  OpenConnections& open = OpenConnections::Get();
  const std::scoped_lock lock(open.mutex);
  open.all.insert(*connection);
  // If that fails, the connection counts as open for good.
  if (SSL_set_ex_data(ssl, ConnectionIndex(), connection.get()) == 1)
    std::ignore = connection.release();
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

// The client's Finished is a handshake's last message, also in one that resumes a session.
void OnTlsMessage(int is_sent, int /*version*/, int content_type, const void* message, size_t size,
                  SSL* ssl, void* /*argument*/) {
  if (is_sent != 0 || content_type != SSL3_RT_HANDSHAKE || size == 0 ||
      *static_cast<const uint8_t*>(message) != SSL3_MT_FINISHED || SSL_is_server(ssl) == 0) {
    return;
  }
  const X509* certificate = SSL_get0_peer_certificate(ssl);
  if (certificate == nullptr || SSL_get_ex_data(ssl, ConnectionIndex()) != nullptr ||
      NoteConnection(ssl, certificate)) {
    return;
  }
  OpenConnections& open = OpenConnections::Get();
  const std::scoped_lock lock(open.mutex);
  open.has_missed_one = true;
}

// OpenSSL calls this for each new context, which is the only way to those that gRPC makes.
// NOLINTNEXTLINE(google-runtime-int): OpenSSL's signature.
void OnNewTlsContext(void* context, void* /*own*/, CRYPTO_EX_DATA* /*all*/, int /*index*/,
                     long /*number*/, void* /*argument*/) {
  SSL_CTX_set_msg_callback(static_cast<SSL_CTX*>(context), &OnTlsMessage);
}

}  // namespace

absl::Status WatchConnections() {
  static const bool kWatches =
      ConnectionIndex() >= 0 &&
      SSL_CTX_get_ex_new_index(0, nullptr, &OnNewTlsContext, nullptr, nullptr) >= 0;
  return kWatches ? absl::OkStatus() : OpenSslError("watch the connections");
}

bool UsesOnlyHybrid(const X509* certificate) {
  const std::string signature = SignatureIn(certificate);
  OpenConnections& open = OpenConnections::Get();
  const std::scoped_lock lock(open.mutex);
  return !open.has_missed_one && open.all.contains({signature, true}) &&
         !open.all.contains({signature, false});
}

}  // namespace keygrove
