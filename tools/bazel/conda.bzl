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
    ctx.file("prefix.bzl", "PREFIX = %r\nCUDA_PREFIX = %r\nABSEIL = %r\n" % (prefix, cuda_prefix, sorted(abseil)))
    ctx.symlink(Label("//tools/bazel:conda.BUILD"), "BUILD")

conda_repository = repository_rule(implementation = _conda_repository)
