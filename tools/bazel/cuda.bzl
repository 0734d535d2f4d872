"""Compiles device code with nvcc."""

load("@conda//:prefix.bzl", "CUDA_PREFIX", "PREFIX")

# As a target's target_compatible_with, keeps it and its users out of a build without CUDA.
NEEDS_CUDA = select({
    "//tools/bazel:without_cuda": ["//tools/bazel:incompatible"],
    "//conditions:default": [],
})

def cuda_object(name, src, hdrs):
    """Makes NAME.pic.o for the cards that .bazelrc lists as `cuda_code`.

    Args:
      name: the target's name.
      src: the .cu file.
      hdrs: all project headers that it includes.
    """
    native.genrule(
        name = name,
        srcs = [src] + hdrs,
        outs = [name + ".pic.o"],
        cmd = " ".join([
            CUDA_PREFIX + "/bin/nvcc",
            "-ccbin %s/bin/x86_64-conda-linux-gnu-g++" % PREFIX,
            "-std=c++20 -O2 -DNDEBUG -I. -Xcompiler -fPIC -Werror all-warnings",
            "--threads 0 --compress-mode size",
            # One PTX, for the oldest card, serves all, so the front end runs once.
            "-gencode 'arch=compute_75,code=[$(cuda_code)]'",
            "-c $(location %s) -o $@" % src,
        ]),
        message = "Compiling device code",
        target_compatible_with = NEEDS_CUDA,
    )
