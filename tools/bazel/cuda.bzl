"""Compiles device code with nvcc."""

load("@conda//:prefix.bzl", "CUDA_PREFIX", "PREFIX")

def cuda_object(name, src, hdrs):
    """Makes NAME.pic.o: machine code for sm_80, sm_89 and sm_90, and PTX for later cards.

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
            "-c $(location %s) -o $@ " % src,
        ]) + select({
            "//tools/bazel:sm_90_only": "-gencode arch=compute_80,code=sm_90",
            # One PTX serves all three, so the front end runs once.
            "//conditions:default": "-gencode 'arch=compute_80,code=[sm_80,sm_89,sm_90,compute_80]'",
        }),
        message = "Compiling device code",
        target_compatible_with = select({
            "//tools/bazel:without_cuda": ["//tools/bazel:incompatible"],
            "//conditions:default": [],
        }),
    )
