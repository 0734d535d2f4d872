/* libkeygrove: generates hash-based signature keys, signs and verifies. docs/reference/libraries.md
 * is its manual. This header is C99.
 *
 * Errors.  A function that can fail returns a keygrove_status, and keygrove_last_error says more.
 * Host.    The library prints nothing, and changes no signal handler, limit or affinity. It has
 *          no OpenMP, and reads no openssl.cnf. It registers only handlers for fork.
 * Threads. Any function may be called from any thread, also with the same handle, except that a
 *          handle must not be in use while it is closed. Calls on a key that counts its signatures
 *          take turns. A thread that the library starts ends before that call returns. No call is
 *          a cancellation point: a request waits until it has returned.
 * Stack.   A thread of 128 KiB is enough for every call, and one of 64 KiB for those above
 *          "Signing". A call that finds under 96 or 48 KiB left gives KEYGROVE_NO_MEMORY. A stack
 *          that is not the thread's own, such as a coroutine's, is not measured, and needs 160 KiB.
 * fork.    Any thread may fork at any time. fork waits while others compute or use the disk, but
 *          not for their callbacks or their waits. A key that counts its signatures stays with the
 *          parent. The child gets KEYGROVE_FORKED from its copy of the handle, and may close that
 *          and open the key again. The keys of FIPS 205 count nothing, and work in both.
 * Links.   A signer of a key that a server holds runs one child process, `keygrove relay`, from its
 *          first use until it is closed. Its calls take turns, and it stays with the parent.
 * Options. A pointer to options may be null. Otherwise clear the structure, and set `size` to its
 *          sizeof. Later releases add fields at the end, whose zero keeps today's behaviour.
 * Secrets. A passphrase is UTF-8 without a line ending, of up to 4,096 bytes.
 * Bytes.   A pointer to bytes may be null if their size is zero. The library keeps no pointer
 *          that it is given.
 * Callbacks run on the calling thread, and must return or end that thread: no exception and no
 *          longjmp may leave one.
 */
#ifndef KEYGROVE_H_
#define KEYGROVE_H_

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEYGROVE_VERSION "0.3.0"

/* The KEYGROVE_VERSION of the library that is running. */
const char* keygrove_version(void);

/* Later releases may add values, so take every one but KEYGROVE_OK for a failure. */
typedef int keygrove_status;
enum {
  KEYGROVE_OK = 0,
  KEYGROVE_INVALID_SIGNATURE = 1,
  KEYGROVE_BAD_INPUT = 2, /* A bad argument, a wrong passphrase, or a missing or damaged file. */
  KEYGROVE_UNSAFE_STATE =
      3,                  /* Signing could repeat an index: the file is a copy of the key, say. */
  KEYGROVE_EXHAUSTED = 4, /* The key has no signatures left. */
  KEYGROVE_FAILED = 5,    /* The system failed, as with a full disk, or a self-check did. */
  KEYGROVE_NO_MEMORY = 6,
  KEYGROVE_BUFFER_TOO_SMALL = 7, /* Nothing was done, and the size that is needed was stored. */
  KEYGROVE_CANCELLED = 8,        /* A callback asked to stop. */
  KEYGROVE_NEEDS_PASSPHRASE = 9,
  KEYGROVE_BUSY = 10,      /* Another process has the key, and `no_wait` was set. */
  KEYGROVE_FORKED = 11,    /* The signer, or the call, belongs to the parent of this process. */
  KEYGROVE_UNTRUSTED = 12, /* No trusted issuer has signed this sealed file as it is. */
  KEYGROVE_REFUSED = 13    /* By a held key's server: a missing right, a limit or a disabled key. */
};

/* Describes the calling thread's latest failure, until its next one. It is never null. */
const char* keygrove_last_error(void);

/* ---- Public keys and verifying. libkeygrove-verify.a has only the functions down to "Signing". */

typedef struct keygrove_public_key keygrove_public_key;

/* Takes a raw, hex, DER or PEM public key, a certificate, a link or a Keygrove private key file.
 * Unless `kind` is null, it names the scheme ("lms", "hss", "xmss", "xmssmt", "slh-dsa") or the
 * parameter set that the key must have. A raw SLH-DSA key needs its set. With "hss", a single LMS
 * tree's signature must have HSS's leading count; otherwise it may also be bare. */
keygrove_status keygrove_public_key_decode(const void* data, size_t size, const char* kind,
                                           keygrove_public_key** key);
keygrove_status keygrove_public_key_read(const char* path, const char* kind,
                                         keygrove_public_key** key);
void keygrove_public_key_free(keygrove_public_key* key); /* Takes null too. */

/* These strings live as long as the key. They are empty for a null key, and for raw bytes that
 * could be XMSS or XMSS^MT. An HSS public key tells only the set of its top level. */
const char* keygrove_public_key_scheme(const keygrove_public_key* key);
const char* keygrove_public_key_params(const keygrove_public_key* key);

/* The strength against classical attacks, at most 256. Zero for a null key. */
int keygrove_public_key_security_bits(const keygrove_public_key* key);

/* `form` is "raw", "bare", "hex", "der", "pem" or "c", as for `keygrove pub --to`, so an LMS key
 * that was read bare, or whose profile wants it bare, stays so unless `form` is "hss". Text gets no
 * terminating zero. With a capacity of zero, KEYGROVE_BUFFER_TOO_SMALL tells the size. */
keygrove_status keygrove_public_key_export(const keygrove_public_key* key, const char* form,
                                           void* buffer, size_t capacity, size_t* size);

/* Gives a message in pieces: points `*piece` at some of its bytes from `offset` on, which must stay
 * there until the next call, and sets `*size` to their count, or to zero at the message's end.
 * Returns zero, or anything else to cancel.
 *
 * Each offset follows the last piece. Only SLH-DSA, when it signs over 1 MiB without a pre-hash,
 * goes back to offset zero and reads the message a second time. It must then be the same. */
typedef int (*keygrove_read_fn)(void* user, uint64_t offset, const void** piece, size_t* size);

/* All but the last are for SLH-DSA. Other schemes refuse a context and a pre-hash. */
typedef struct keygrove_message_options {
  size_t size;
  const void* context; /* FIPS 205's context string, of up to 255 bytes. */
  size_t context_size;
  const char* prehash;    /* Null, or a name such as "SHA2-256" or "SHAKE-128". */
  uint32_t deterministic; /* When signing: if not zero, the signature has no fresh randomness. */
  uint32_t threads;       /* When signing: the most to use, or zero for one on each CPU. */
  uint64_t is_digest;     /* If not zero, the message is its finished digest under the pre-hash. */
  /* Null, or for a held key up to 128 printable ASCII characters that name this message. The same
   * call again then gets the same signature, and spends nothing. */
  const char* request_id;
} keygrove_message_options;

/* Only KEYGROVE_OK means that the signature is valid. */
keygrove_status keygrove_verify(const keygrove_public_key* key, const void* message,
                                size_t message_size, const keygrove_message_options* options,
                                const void* signature, size_t signature_size);
keygrove_status keygrove_verify_pieces(const keygrove_public_key* key, keygrove_read_fn read,
                                       void* user, const keygrove_message_options* options,
                                       const void* signature, size_t signature_size);

/* ---- Signing */

typedef struct keygrove_signer keygrove_signer;

typedef struct keygrove_open_options {
  size_t size;
  const void* passphrase;
  size_t passphrase_size;
  const char* state_dir; /* The folder of the key's high-water mark. A bound key needs it. */
  uint64_t no_wait;      /* If not zero, KEYGROVE_BUSY replaces waiting for another process. */
  /* Null for the form and the messages that the key's profile takes. "hss" sets the profile aside,
   * as X.509 and CMS need, and "bare" leaves out HSS's leading count. */
  const char* form;
  uint32_t any_message;   /* If not zero, it signs also what the profile's verifier rejects. */
  uint32_t computes_once; /* If not zero, SLH-DSA is twice as fast, but a fault can leak the key. */
} keygrove_open_options;

/* Takes a key file or a link. Locks a key file until the signer is closed, so other processes wait.
 * Within one process, all signers of one key share one state. A key of FIPS 205 is only read, and
 * has no lock or mark. */
keygrove_status keygrove_signer_open(const char* path, const keygrove_open_options* options,
                                     keygrove_signer** signer);
void keygrove_signer_close(keygrove_signer* signer); /* Takes null too. */

/* Takes an SLH-DSA key in PKCS#8: DER or PEM, encrypted or not. keygrove_signer_open takes such a
 * file too. The key signs only as its identifier says: with its set's pre-hash, or with none.
 * It also takes a link's text. */
keygrove_status keygrove_signer_decode(const void* data, size_t size,
                                       const keygrove_open_options* options,
                                       keygrove_signer** signer);

/* The caller frees the key. */
keygrove_status keygrove_signer_public_key(const keygrove_signer* signer,
                                           keygrove_public_key** key);

/* Not zero if its signatures lack HSS's leading count. */
int keygrove_signer_is_bare(const keygrove_signer* signer);

/* The size of each of its signatures. Zero for a null signer. */
size_t keygrove_signer_signature_size(const keygrove_signer* signer);

/* The signatures that are left, including reserved ones. UINT64_MAX means at least that many, or
 * that the key does not count them. A held key's are those on all its servers that answer. */
keygrove_status keygrove_signer_remaining(keygrove_signer* signer, uint64_t* count);

/* Records the next `count` indexes as spent, up to 10,000 or the key's end, so that as many
 * signatures need no disk. Those that are unused when the key is closed are skipped for good. */
keygrove_status keygrove_signer_reserve(keygrove_signer* signer, uint64_t count);

/* Writes the next index in decimal, with a terminating zero that `*size` counts. 64 bytes are
 * always enough. It is "0" for a key that does not count its signatures. */
keygrove_status keygrove_signer_next_index(keygrove_signer* signer, char* buffer, size_t capacity,
                                           size_t* size);

typedef struct keygrove_advance_options {
  size_t size;
  uint32_t bind;        /* If not zero, from now on it signs only with the mark in `state_dir`. */
  uint32_t give_up_all; /* If not zero, `index` may be the key's end. */
} keygrove_advance_options;

/* Durably gives up all indexes below `index`, which is in decimal because an HSS key's can have
 * over 64 bits. Null goes to the key's high-water mark. A long way computes some subtrees again. */
keygrove_status keygrove_signer_advance(keygrove_signer* signer, const char* index,
                                        const keygrove_advance_options* options);

/* Writes a signature that has been verified, and whose index is durably spent. A buffer that is
 * too small, a bad argument or a cancelled message spends no index. */
keygrove_status keygrove_sign(keygrove_signer* signer, const void* message, size_t message_size,
                              const keygrove_message_options* options, void* signature,
                              size_t capacity, size_t* signature_size);
keygrove_status keygrove_sign_pieces(keygrove_signer* signer, keygrove_read_fn read, void* user,
                                     const keygrove_message_options* options, void* signature,
                                     size_t capacity, size_t* signature_size);

/* ---- Generating */

/* Gets the fraction of the work that is done: at the start, about ten times a second, and as 1
 * before the key is written. Returns zero, or anything else to cancel. */
typedef int (*keygrove_progress_fn)(void* user, double fraction);

typedef struct keygrove_generate_options {
  size_t size;
  const void* passphrase; /* Encrypts the key's seeds. */
  size_t passphrase_size;
  const char* state_dir; /* Binds the key to a new high-water mark in this folder. */
  uint64_t threads;      /* The most to use, or zero for one on each CPU. */
  keygrove_progress_fn progress;
  void* user;
  uint64_t portable; /* If not zero, the key signs wherever it is first used, and not only here. */
  const char* profile; /* Null, or the verifier that the key must suit, such as "caliptra". */
  const char* format;  /* Null, or the tool that will sign, as for `keygrove gen --format`. */
  /* "full" computes every tree twice before the key is written, and "sample" checks a few leaves.
   * Null means "full" where a wrong leaf would cost the key. */
  const char* verify;
  uint64_t sectors; /* If not zero, the key's indexes are split over this many files. */
  /* Files of recipients' public keys, to which the key stays sealed: one for all its files, or one
   * for each sector, where null leaves that sector open here. */
  const char* const* recipients;
  size_t recipient_count;
  const char* issuer; /* The file of the private key that signs the sealed files. */
  const void* issuer_passphrase;
  size_t issuer_passphrase_size;
} keygrove_generate_options;

/* Makes a key of the set `params`, such as "XMSS-SHA2_10_256", and writes it durably to `path`
 * with mode 0600. It never replaces a file, and a copy of that file does not sign. Unless `key` is
 * null, it also gives the public key, which the caller frees.
 *
 * `params` may be null if the profile has a set of its own. For the path "a.key" or "a", sectors go
 * to "a.sector-0.key" and so on. The hash-sigs format puts "a.aux" beside "a.prv". A sealed file
 * gets ".sealed" added. All files are written, or none. */
keygrove_status keygrove_generate(const char* params, const char* path,
                                  const keygrove_generate_options* options,
                                  keygrove_public_key** key);

/* ---- Sealed keys */

typedef struct keygrove_key_pair_options {
  size_t size;
  const void* passphrase; /* Encrypts the private key. It may have up to 1,024 bytes. */
  size_t passphrase_size;
} keygrove_key_pair_options;

/* Each writes `name` with ".key" and with ".pub" added. Keys are sealed to a recipient's ML-KEM
 * key, and signed by an issuer's ML-DSA key. An account trusts the issuers that it has made. */
keygrove_status keygrove_recipient_generate(const char* name,
                                            const keygrove_key_pair_options* options);
keygrove_status keygrove_issuer_generate(const char* name,
                                         const keygrove_key_pair_options* options);

/* Whose sealed files count. Without `issuers`, those are the ones in the files of KEYGROVE_TRUST,
 * or else this account's own issuers and the one of the identity's server. */
typedef struct keygrove_trust_options {
  size_t size;
  const char* const* issuers; /* Files of issuers' public keys. */
  size_t issuer_count;
  const char* identity; /* A folder from `keygroved add-caller`; by default KEYGROVE_IDENTITY. */
  uint64_t anyone;      /* If not zero, nothing checks who made the file. */
} keygrove_trust_options;

/* What a sealed file says about its key. Set `size`, and the library sets the rest. A fingerprint
 * is in hex, with a terminating zero. */
typedef struct keygrove_origin {
  size_t size;
  char issuer[72];    /* The trusted issuer's fingerprint. Empty if `anyone` was set. */
  char recipient[72]; /* The recipient's. */
  uint32_t holders;   /* How many have the seeds. Each can compute all the key's sectors. */
  uint32_t portable;  /* If not zero, the key may be copied once it is opened. */
  size_t public_key_size;
  unsigned char public_key[256]; /* The RFC's raw bytes, so LMS has HSS's leading count. */
} keygrove_origin;

/* Checks that a trusted issuer has signed the sealed file, which needs no private key. `origin` may
 * be null. */
keygrove_status keygrove_sealed_check(const char* sealed, const keygrove_trust_options* trust,
                                      keygrove_origin* origin);

typedef struct keygrove_unseal_options {
  size_t size;
  const void* passphrase; /* These two and `portable` are as in keygrove_generate_options. */
  size_t passphrase_size;
  const char* state_dir;
  const void* recipient_passphrase;
  size_t recipient_passphrase_size;
  const keygrove_trust_options* trust;
  const char* leftover; /* Null, or "remove" or "keep" for what becomes of the sealed file. */
  uint32_t portable;
  uint32_t dry_run; /* If not zero, it checks and decrypts the file, and writes nothing. */
} keygrove_unseal_options;

/* Checks the sealed file in the same way, opens it with the recipient's private key in the file
 * `recipient`, and writes the key to `path`, or if that is null, to the name without ".sealed". A
 * stateful key's sealed file then gets ".opened" added to its name, and does not open again. */
keygrove_status keygrove_unseal(const char* sealed, const char* recipient, const char* path,
                                const keygrove_unseal_options* options, keygrove_origin* origin);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size) */

#endif /* KEYGROVE_H_ */
