/* Uses the provider as programs do, with whichever libcrypto it is linked to.
 *
 * Usage: openssl_habits MODULES URI. It makes ten signatures, or twelve from OpenSSL 3.4 on, prints
 * their count, and then ends without closing the key. */
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/provider.h>
#include <openssl/store.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition)                                     \
  do {                                                        \
    if (!(condition)) {                                       \
      fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
      ERR_print_errors_fp(stderr);                            \
      _exit(1);                                               \
    }                                                         \
  } while (0)

static OSSL_LIB_CTX* library;
static EVP_PKEY* public_key;
static unsigned char signature[1 << 17];
static size_t size;
static uint64_t at_start;
static uint64_t made;

static EVP_PKEY* Load(const char* uri, int type) {
  OSSL_STORE_CTX* store = OSSL_STORE_open_ex(uri, library, NULL, NULL, NULL, NULL, NULL, NULL);
  EXPECT(store != NULL && OSSL_STORE_expect(store, type) == 1);
  OSSL_STORE_INFO* info = OSSL_STORE_load(store);
  EXPECT(info != NULL);
  EVP_PKEY* key = type == OSSL_STORE_INFO_PKEY ? OSSL_STORE_INFO_get1_PKEY(info)
                                               : OSSL_STORE_INFO_get1_PUBKEY(info);
  OSSL_STORE_INFO_free(info);
  OSSL_STORE_close(store);
  EXPECT(key != NULL);
  return key;
}

static uint64_t Remaining(const EVP_PKEY* key) {
  uint64_t count = 0;
  OSSL_PARAM params[] = {OSSL_PARAM_uint64("keygrove-remaining", &count), OSSL_PARAM_END};
  EXPECT(EVP_PKEY_get_params(key, params) == 1 && OSSL_PARAM_modified(params));
  return count;
}

static int CountsSignatures(void) { return at_start != UINT64_MAX; }

static void ExpectOneIndexForEachSignature(const EVP_PKEY* key) {
  EXPECT(Remaining(key) == at_start - (CountsSignatures() ? made : 0));
}

static int IsValidFor(const char* message) {
  EVP_MD_CTX* context = EVP_MD_CTX_new();
  EXPECT(EVP_DigestVerifyInit_ex(context, NULL, NULL, library, NULL, public_key, NULL) == 1);
  const int verdict =
      EVP_DigestVerify(context, signature, size, (const unsigned char*)message, strlen(message));
  EVP_MD_CTX_free(context);
  return verdict == 1;
}

static EVP_MD_CTX* Start(EVP_PKEY* key, const char* first_piece) {
  EVP_MD_CTX* context = EVP_MD_CTX_new();
  EXPECT(EVP_DigestSignInit_ex(context, NULL, NULL, library, NULL, key, NULL) == 1);
  EXPECT(EVP_DigestSignUpdate(context, first_piece, strlen(first_piece)) == 1);
  return context;
}

static void Finish(EVP_MD_CTX* context, const char* whole_message) {
  size = sizeof(signature);
  EXPECT(EVP_DigestSignFinal(context, signature, &size) == 1);
  EXPECT(IsValidFor(whole_message) && !IsValidFor("another message"));
  ++made;
}

static void SignOnce(EVP_PKEY* key) {
  EVP_MD_CTX* context = Start(key, "once");
  Finish(context, "once");
  EVP_MD_CTX_free(context);
}

static void QueriesAndSmallBuffersSpendNothing(EVP_PKEY* key) {
  EVP_MD_CTX* context = Start(key, "m");
  size_t needed = 0;
  EXPECT(EVP_DigestSignFinal(context, NULL, &needed) == 1);
  EXPECT(EVP_DigestSign(context, NULL, &size, signature, 1) == 1 && size == needed);
  EXPECT(needed == (size_t)EVP_PKEY_get_size(key));
  size = needed - 1;
  EXPECT(EVP_DigestSignFinal(context, signature, &size) != 1);
  ExpectOneIndexForEachSignature(key);
  Finish(context, "m");
  EXPECT(size == needed);
  EVP_MD_CTX_free(context);
}

static void CopiesOfAContextGetIndexesOfTheirOwn(EVP_PKEY* key) {
  EVP_MD_CTX* context = Start(key, "common ");
  EVP_MD_CTX* copy = EVP_MD_CTX_new();
  EXPECT(EVP_MD_CTX_copy_ex(copy, context) == 1);
  EXPECT(EVP_DigestSignUpdate(context, "one", 3) == 1 && EVP_DigestSignUpdate(copy, "two", 3) == 1);
  Finish(context, "common one");
  Finish(copy, "common two");
  /* A context may go on after a signature, or start again. */
  EXPECT(EVP_DigestSignUpdate(copy, " more", 5) == 1);
  Finish(copy, "common two more");
  EXPECT(EVP_DigestSignInit_ex(context, NULL, NULL, library, NULL, NULL, NULL) == 1);
  Finish(context, "");
  EVP_MD_CTX_free(copy);
  EVP_MD_CTX_free(context);
}

static void CopiesOfAKeyShareItsState(EVP_PKEY* key, const char* uri) {
  EVP_PKEY* copies[] = {EVP_PKEY_dup(key), Load(uri, OSSL_STORE_INFO_PKEY)};
  for (int i = 0; i < 2; ++i) {
    EXPECT(copies[i] != NULL && EVP_PKEY_eq(copies[i], public_key) == 1);
    SignOnce(copies[i]);
    SignOnce(key);
    ExpectOneIndexForEachSignature(copies[i]);
    EVP_PKEY_free(copies[i]);
  }
}

static void OnlyThePublicKeyComesOut(EVP_PKEY* key) {
  OSSL_PARAM* params = NULL;
  EXPECT(EVP_PKEY_todata(key, EVP_PKEY_KEYPAIR, &params) != 1);
  EXPECT(EVP_PKEY_get_raw_private_key(key, NULL, &size) != 1);
  EXPECT(EVP_PKEY_get_octet_string_param(key, OSSL_PKEY_PARAM_PRIV_KEY, NULL, 0, &size) != 1);
  EXPECT(i2d_PrivateKey(key, NULL) <= 0);
  EXPECT(PEM_write_PrivateKey(stdout, key, NULL, NULL, 0, NULL, NULL) != 1);
  EXPECT(EVP_PKEY_todata(key, EVP_PKEY_PUBLIC_KEY, &params) == 1 && params[1].key == NULL);

  EVP_PKEY_CTX* context = EVP_PKEY_CTX_new_from_name(library, EVP_PKEY_get0_type_name(key), NULL);
  EVP_PKEY* imported = NULL;
  EXPECT(EVP_PKEY_fromdata_init(context) == 1 &&
         EVP_PKEY_fromdata(context, &imported, EVP_PKEY_PUBLIC_KEY, params) == 1);
  EXPECT(EVP_PKEY_eq(imported, key) == 1);
  EVP_MD_CTX* signing = EVP_MD_CTX_new();
  EXPECT(EVP_DigestSignInit_ex(signing, NULL, NULL, library, NULL, imported, NULL) != 1);
  EVP_MD_CTX_free(signing);
  EVP_PKEY_free(imported);
  EVP_PKEY_CTX_free(context);
  OSSL_PARAM_free(params);
}

static void AChildGetsNoIndex(EVP_PKEY* key) {
  EVP_MD_CTX* context = Start(key, "m");
  const pid_t child = fork();
  size = sizeof(signature);
  if (child == 0) _exit(EVP_DigestSignFinal(context, signature, &size) == 1 && CountsSignatures());
  int status = -1;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
  Finish(context, "m");
  EVP_MD_CTX_free(context);
}

static void MessagesAreSignedButDigestsAreNot(EVP_PKEY* key) {
  EVP_PKEY_CTX* context = EVP_PKEY_CTX_new_from_pkey(library, key, NULL);
#if OPENSSL_VERSION_PREREQ(3, 4)
  const unsigned char* message = (const unsigned char*)"whole";
  EVP_SIGNATURE* algorithm = EVP_SIGNATURE_fetch(library, EVP_PKEY_get0_type_name(key), NULL);
  size = sizeof(signature);
  EXPECT(EVP_PKEY_sign_message_init(context, algorithm, NULL) == 1 &&
         EVP_PKEY_sign(context, signature, &size, message, 5) == 1 && IsValidFor("whole"));
  EXPECT(EVP_PKEY_sign_message_init(context, algorithm, NULL) == 1 &&
         EVP_PKEY_sign_message_update(context, message, 5) == 1 &&
         EVP_PKEY_sign_message_final(context, signature, &size) == 1);
  made += 2;
  EXPECT(EVP_PKEY_verify_message_init(context, algorithm, NULL) == 1 &&
         EVP_PKEY_CTX_set_signature(context, signature, size) == 1 &&
         EVP_PKEY_verify_message_update(context, message, 5) == 1 &&
         EVP_PKEY_verify_message_final(context) == 1);
  EVP_SIGNATURE_free(algorithm);
#endif
  EXPECT(EVP_PKEY_sign_init(context) != 1);
  EVP_PKEY_CTX_free(context);
}

int main(int argc, char** argv) {
  EXPECT(argc == 3);
  /* A context of its own with no other provider, so that none of the host's hashes can be used. */
  library = OSSL_LIB_CTX_new();
  EXPECT(OSSL_PROVIDER_set_default_search_path(library, argv[1]) == 1);
  EXPECT(OSSL_PROVIDER_load(library, "keygrove") != NULL);
  EXPECT(OSSL_PROVIDER_load(NULL, "null") != NULL);
  public_key = Load(argv[2], OSSL_STORE_INFO_PUBKEY);
  EVP_PKEY* key = Load(argv[2], OSSL_STORE_INFO_PKEY);
  at_start = Remaining(key);

  QueriesAndSmallBuffersSpendNothing(key);
  CopiesOfAContextGetIndexesOfTheirOwn(key);
  CopiesOfAKeyShareItsState(key, argv[2]);
  OnlyThePublicKeyComesOut(key);
  AChildGetsNoIndex(key);
  MessagesAreSignedButDigestsAreNot(key);
  ExpectOneIndexForEachSignature(key);
  printf("%d\n", (int)made);
  fflush(stdout);
  _exit(0);
}
