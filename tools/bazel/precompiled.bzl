"""Precompiles libraries' headers, whose parsing would be half of the time of most files."""

# Bazel 7 has both built in.
# buildifier: disable=native-cc-common
_cc_common = cc_common

# buildifier: disable=native-cc-info
_CcInfo = CcInfo

_CPP_TOOLCHAIN = "@bazel_tools//tools/cpp:toolchain_type"

def _precompiled_header(ctx):
    header = ctx.actions.declare_file(ctx.label.name + ".h")
    compiled = ctx.actions.declare_file(header.basename + ".gch")
    ctx.actions.write(header, "".join(["#include <%s>\n" % name for name in ctx.attr.headers]))
    toolchain = ctx.toolchains[_CPP_TOOLCHAIN]
    toolchain = getattr(toolchain, "cc", toolchain)
    features = _cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    flags = _cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = "c++-compile",
        variables = _cc_common.create_compile_variables(
            feature_configuration = features,
            cc_toolchain = toolchain,
            user_compile_flags = ctx.fragments.cpp.copts + ctx.attr.copts,
            use_pic = True,
        ),
    )
    ctx.actions.run(
        executable = toolchain.compiler_executable,
        arguments = flags + ["-x", "c++-header", header.path, "-o", compiled.path],
        inputs = [header],
        outputs = [compiled],
        mnemonic = "Precompile",
    )
    files = depset([header, compiled])
    return [
        DefaultInfo(files = files),
        _CcInfo(compilation_context = _cc_common.create_compilation_context(headers = files)),
    ]

precompiled_header = rule(
    implementation = _precompiled_header,
    attrs = {
        "copts": attr.string_list(),
        "headers": attr.string_list(),
    },
    fragments = ["cpp"],
    toolchains = [_CPP_TOOLCHAIN],
)
