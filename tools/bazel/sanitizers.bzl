"""The compiler flags of the sanitizer configurations in .bazelrc.

They are given target by target, and all configurations share one output folder. A target that is
not instrumented therefore keeps its command line, and Bazel does not compile it again.
"""

_BOTH = [
    "-Og",
    "-g1",
    "-U_FORTIFY_SOURCE",
    "-DKEYGROVE_SANITIZED",
    # Abseil and Protobuf change their layouts when they see a sanitizer, but their libraries are
    # prebuilt.
    "-U__SANITIZE_ADDRESS__",
    "-U__SANITIZE_THREAD__",
    "-U__has_feature",
    # GCC warns of hiding it, and of the kernels' inflated frames. The ordinary build checks warnings.
    "-w",
]

_ADDRESS = _BOTH + [
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
    "-fno-omit-frame-pointer",
    # Calls in place of inline checks. With -Og, that saves a quarter of the time to compile.
    "--param=asan-instrumentation-with-call-threshold=0",
]

# With these checks GCC cannot evaluate Abseil's hash tables at compile time.
NO_NULL_CHECKS = ["-fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute"]

def sanitizer_copts(instrumented = "always"):
    """Returns a target's flags, which are empty in an ordinary build.

    Args:
      instrumented: "always"; "address" to stay out of ThreadSanitizer, for code that shares nothing
        between threads; "full" to be instrumented only under --config=sanitize_all; or "test" for
        that and ThreadSanitizer, which must see how a test's threads are ordered.
    """
    return select({
        "//tools/bazel:sanitize": [] if instrumented in ("full", "test") else _ADDRESS,
        "//tools/bazel:sanitize_all": _ADDRESS,
        "//tools/bazel:tsan": _BOTH + ["-fsanitize=thread"] if instrumented in ("always", "test") else [],
        "//conditions:default": [],
    })

def when_sanitized(copts, instrumented = "always"):
    """Returns `copts` wherever such a target is built under AddressSanitizer."""
    return select({
        "//tools/bazel:sanitize": [] if instrumented == "full" else copts,
        "//tools/bazel:sanitize_all": copts,
        "//conditions:default": [],
    })
