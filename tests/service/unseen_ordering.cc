// OpenSSL is prebuilt, so ThreadSanitizer sees its calls to memcmp but not its atomics. Its table
// of algorithms' names is read without a lock, through an acquiring load of each entry.

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): the runtime's name.
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_suppressions() {
  return "race:ossl_ht_get";
}
