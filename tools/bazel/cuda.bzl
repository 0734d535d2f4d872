"""Compiles device code with nvcc."""

load("@conda//:prefix.bzl", "CUDA_PREFIX", "PREFIX")

def cuda_object(name, src, hdrs):
    """Makes NAME.pic.o for the cards that .bazelrc lists as `cuda_code`, and keeps its PTX as NAME.ptx.

    Args:
      name: the target's name.
      src: the .cu file.
      hdrs: all project headers that it includes.
    """
    native.genrule(
        name = name,
        srcs = [src] + hdrs,
        outs = [name + ".pic.o", name + ".ptx"],
        cmd = " ".join([
            "kept=$$(mktemp -d) && trap 'rm -r \"$$kept\"' EXIT &&",
            CUDA_PREFIX + "/bin/nvcc",
            "-ccbin %s/bin/x86_64-conda-linux-gnu-g++" % PREFIX,
            "-std=c++20 -O2 -DNDEBUG -I. -Xcompiler -fPIC -Werror all-warnings",
            "--threads 0 --compress-mode size",
            # One PTX, for the oldest card, serves all, so the front end runs once.
            "-gencode 'arch=compute_75,code=[$(cuda_code)]'",
            "-c $(location %s) -o $(location %s.pic.o)" % (src, name),
            '--keep --keep-dir "$$kept" && mv "$$kept"/*.ptx $(location %s.ptx)' % name,
        ]),
        message = "Compiling device code",
        target_compatible_with = select({
            "//tools/bazel:without_cuda": ["//tools/bazel:incompatible"],
            "//conditions:default": [],
        }),
    )
