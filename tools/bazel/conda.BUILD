"""The compiler and the prebuilt libraries. Their headers are on the toolchain's include path."""

load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
load("@rules_cc//cc:defs.bzl", "cc_library", "cc_toolchain")
load(":prefix.bzl", "ABSEIL", "GOOGLETEST", "IS_ARM", "PREFIX", "TOOL", "TOOLS_PREFIX")

package(default_visibility = ["//visibility:public"])

ARM_FLAGS = [
    "-isystem" + TOOLS_PREFIX + "/include",
    "-isystem" + GOOGLETEST + "/googletest/include",
    "-isystem" + GOOGLETEST + "/googlemock/include",
    "-march=armv8-a",
    # Signed return addresses and marked branch targets, which older cores pass over.
    "-mbranch-protection=standard",
]

cc_toolchain_config(
    name = "config",
    abi_libc_version = "local",
    abi_version = "local",
    compile_flags = [
        "-isystem",
        PREFIX + "/include",
    ] + (ARM_FLAGS if IS_ARM else ["-march=x86-64"]) + [
        "-fstack-protector-strong",
        "-Wall",
        "-Wextra",
        "-Werror",
    ],
    compiler = "gcc",
    cpu = "aarch64" if IS_ARM else "k8",
    cxx_builtin_include_directories = [PREFIX] + ([
        TOOLS_PREFIX,
        GOOGLETEST,
    ] if IS_ARM else []),
    cxx_flags = ["-std=c++20"],
    host_system_name = "local",
    link_flags = [
        "-L" + PREFIX + "/lib",
        "-Wl,-rpath," + PREFIX + "/lib",
        "-Wl,--as-needed,--gc-sections,-z,relro,-z,now,-z,noexecstack",
        "-pthread",
    ] + (["-Wl,-rpath-link," + PREFIX + "/lib"] if IS_ARM else []),
    link_libs = [
        "-lstdc++",
        "-lm",
    ],
    opt_compile_flags = [
        "-O2",
        "-DNDEBUG",
        "-D_FORTIFY_SOURCE=2",
        "-D_GLIBCXX_ASSERTIONS",
        "-ffunction-sections",
        "-fdata-sections",
    ],
    target_libc = "local",
    target_system_name = "local",
    tool_paths = {
        "ar": TOOL + "ar",
        "cpp": TOOL + "cpp",
        "dwp": TOOL + "dwp",
        "gcc": TOOL + "gcc",
        "gcov": TOOL + "gcov",
        "ld": TOOL + "ld",
        "llvm-cov": TOOL + "gcov",
        "nm": TOOL + "nm",
        "objcopy": TOOL + "objcopy",
        "objdump": TOOL + "objdump",
        "strip": TOOL + "strip",
    },
    toolchain_identifier = "conda",
)

filegroup(name = "nothing")

cc_toolchain(
    name = "gcc",
    all_files = ":nothing",
    compiler_files = ":nothing",
    dwp_files = ":nothing",
    linker_files = ":nothing",
    objcopy_files = ":nothing",
    strip_files = ":nothing",
    toolchain_config = ":config",
)

toolchain(
    name = "toolchain",
    toolchain = ":gcc",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)

cc_library(
    name = "abseil",
    linkopts = ABSEIL,
)

cc_library(
    name = "openssl",
    linkopts = ["-lcrypto"],
)

cc_library(
    name = "tls",
    linkopts = ["-lssl"],
    deps = [":openssl"],
)

cc_library(
    name = "sqlite",
    linkopts = ["-lsqlite3"],
)

cc_library(
    name = "pkcs11",
    hdrs = ["pkcs11/p11-kit/pkcs11.h"],
    includes = ["pkcs11"],
)

cc_library(
    name = "prometheus",
    linkopts = [
        "-lprometheus-cpp-core",
        "-lprometheus-cpp-pull",
    ],
)

cc_library(name = "toml")

cc_library(
    name = "utf8proc",
    linkopts = ["-lutf8proc"],
)

cc_library(
    name = "openmp",
    linkopts = ["-fopenmp"],
)

cc_library(
    name = "protobuf",
    linkopts = ["-lprotobuf"],
    deps = [":abseil"],
)

cc_library(
    name = "grpc",
    linkopts = [
        "-lgrpc++",
        "-lgrpc",
        "-lgpr",
    ],
    deps = [":protobuf"],
)

cc_library(
    name = "grpc_reflection",
    linkopts = ["-lgrpc++_reflection"],
    deps = [":grpc"],
)

cc_library(
    name = "cuda_headers",
    hdrs = glob(
        [
            "cuda/include/*.h",
            "cuda/include/crt/*.h",
        ],
        allow_empty = True,
    ),
    includes = ["cuda/include"],
)

cc_library(
    name = "cuda_runtime",
    srcs = glob(
        ["cuda/lib/libcudart_static*.a"],
        allow_empty = True,
    ),
    linkopts = [
        "-ldl",
        "-lrt",
    ],
    deps = [":cuda_headers"],
)

cc_library(name = "cli11")

cc_library(name = "json")

# conda-forge has no GoogleTest for Arm.
GOOGLETEST_COPTS = [
    "-isystem" + GOOGLETEST + "/googletest",
    "-isystem" + GOOGLETEST + "/googlemock",
    "-O0",
    "-U_FORTIFY_SOURCE",
]

cc_library(
    name = "gtest",
    srcs = ["gtest.cc"] if IS_ARM else [],
    copts = GOOGLETEST_COPTS,
    linkopts = [] if IS_ARM else [
        "-lgmock",
        "-lgtest",
    ],
)

cc_library(
    name = "gtest_main",
    srcs = ["gtest_main.cc"] if IS_ARM else [],
    copts = GOOGLETEST_COPTS,
    linkopts = [] if IS_ARM else ["-lgtest_main"],
    deps = [":gtest"],
)

cc_library(
    name = "benchmark",
    linkopts = ["-lbenchmark"],
)
