"""The C library, the OpenSSL provider and the PKCS #11 module as they are installed."""

load("@conda//:prefix.bzl", "PREFIX", "TOOL", "TOOLS_PREFIX")
load("//tools/bazel:static_archives.bzl", "static_archives")

static_archives(
    name = "verify_archives",
    library = "//client/c:verify",
)

static_archives(
    name = "private_openssl_archive",
    library = "//client/c:private_openssl",
)

# tools/package unpacks this into the installation.
genrule(
    name = "libraries",
    srcs = [
        "KeygroveConfig.cmake",
        "KeygroveConfigVersion.cmake",
        "keygrove.pc",
        "keygrove-verify.pc",
        "needed.sh",
        "private_copies.sh",
        ":private_openssl_archive",
        ":verify_archives",
        "//client/c:keygrove.h",
        "//client/c:libkeygrove.so.1",
        "//client/pkcs11:keygrove.so",
        "//client/provider:keygrove.so",
        "//kernels/cpu:shared",
    ],
    outs = ["libraries.tar"],
    cmd = " ".join([
        "$(location assemble.sh) $@ '%s' '%s' '%s'" % (PREFIX, TOOLS_PREFIX, TOOL),
        "$(location //client/c:libkeygrove.so.1) $(location //client/provider:keygrove.so)",
        "$(location //client/pkcs11:keygrove.so) $(location //kernels/cpu:shared)",
        "$(location :private_openssl_archive) $(locations :verify_archives)",
    ]),
    tools = ["assemble.sh"],
    visibility = ["//:tops"],
)
