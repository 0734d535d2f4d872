"""The project's C++ rules. Each target is one translation unit, so libraries' headers are parsed once."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load(":sanitizers.bzl", "sanitizer_copts")

# The #undef tells clang-tidy that an #include which the next file repeats is no duplicate.
_JOIN = """for file in $(SRCS); do
  printf '#undef KG_NEXT_FILE\\n#line 1 "%s"\\n' "$$file"
  cat "$$file"
done >$@"""

def _declare(rule, name, srcs, precompiled, instrumented, copts = [], **kwargs):
    sources = [file for file in srcs if file.endswith(".cc")]
    if len(sources) > 1:
        # The text is joined, not included: some warnings and lints look only at the main file.
        # So the file-local names of a target's sources must differ from each other.
        unit = name + ".unit.cc"
        native.genrule(name = name + "_unit", srcs = sources, outs = [unit], cmd = _JOIN, tags = ["unit"])
        srcs = [unit] + [file for file in srcs if file not in sources]
    if sources and precompiled:
        copts = ["-include", "tools/bazel/%s_headers.h" % precompiled] + copts

        # Kept from a library's users, who may be built with other flags.
        key = "implementation_deps" if rule == cc_library else "deps"
        kwargs[key] = kwargs.get(key, []) + ["//tools/bazel:%s_headers" % precompiled]
    rule(name = name, srcs = srcs, copts = sanitizer_copts(instrumented) + copts, **kwargs)

def library(name, srcs = [], precompiled = "base", instrumented = "always", **kwargs):
    """Declares a library.

    Args:
      name: the library's name.
      srcs: its sources and private headers.
      precompiled: "base", "rpc" or "test", as tools/bazel/BUILD has them, or None.
      instrumented: as sanitizer_copts takes it. It must match the precompiled header's.
      **kwargs: passed to cc_library.
    """
    _declare(cc_library, name, srcs, precompiled, instrumented, **kwargs)

def program(name, srcs, precompiled = "base", **kwargs):
    _declare(cc_binary, name, srcs, precompiled, "always", **kwargs)

# Optimising the test cases would double the time to build them, and gain nothing.
TEST_COPTS = ["-O0", "-U_FORTIFY_SOURCE"]

def test_library(name, srcs, copts = [], **kwargs):
    _declare(cc_library, name, srcs, "test", "test", copts = TEST_COPTS + copts, testonly = True, **kwargs)

def test_program(name, srcs, **kwargs):
    _declare(cc_test, name, srcs, "test", "test", copts = TEST_COPTS, timeout = "eternal", **kwargs)
