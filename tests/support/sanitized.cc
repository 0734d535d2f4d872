// Whether the code under test is instrumented. testing.h declares it.
namespace keygrove {

extern const bool kSanitized;

#if defined(KEYGROVE_SANITIZED)
const bool kSanitized = true;
#else
const bool kSanitized = false;
#endif

}  // namespace keygrove
