"""Exposes the conda prefix that tools/toolchain/setup.sh installs as @conda."""

def _conda_repository(ctx):
    prefix = ctx.getenv("KEYGROVE_PREFIX")
    if not prefix:
        fail("Run Bazel through tools/bazelw, which installs the toolchain.")
    abseil = [
        "-l" + file.basename.removeprefix("lib").removesuffix(".so")
        for file in ctx.path(prefix + "/lib").readdir()
        if file.basename.startswith("libabsl_") and file.basename.endswith(".so")
    ]
    cuda_prefix = ctx.getenv("KEYGROVE_CUDA_PREFIX", "")
    if cuda_prefix:
        ctx.symlink(cuda_prefix + "/targets/x86_64-linux", "cuda")
    pkcs11_prefix = ctx.getenv("KEYGROVE_PKCS11_PREFIX")
    ctx.symlink(pkcs11_prefix + "/include/p11-kit-1/p11-kit/pkcs11.h", "pkcs11/p11-kit/pkcs11.h")
    target = ctx.getenv("KEYGROVE_TARGET")
    tools_prefix = ctx.getenv("KEYGROVE_TOOLS_PREFIX")

    # For Arm, whose tests compile GoogleTest from the sources that debian.sh unpacks.
    ctx.file("gtest.cc", '#include "src/gtest-all.cc"\n#include "src/gmock-all.cc"\n')
    ctx.file("gtest_main.cc", '#include "src/gtest_main.cc"\n')
    values = {
        "ABSEIL": sorted(abseil),
        "CUDA_PREFIX": cuda_prefix,
        "GOOGLETEST": ctx.getenv("KEYGROVE_GOOGLETEST"),
        "IS_ARM": target == "aarch64",
        "PREFIX": prefix,
        "PROTOC_PREFIX": ctx.getenv("KEYGROVE_PROTOC_PREFIX"),
        "TOOL": "%s/bin/%s-conda-linux-gnu-" % (tools_prefix, target),
        "TOOLS_PREFIX": tools_prefix,
    }
    ctx.file("prefix.bzl", "".join(["%s = %r\n" % item for item in values.items()]))
    ctx.symlink(Label("//tools/bazel:conda.BUILD"), "BUILD")

conda_repository = repository_rule(implementation = _conda_repository)
