"""Gives the static archives of a library and of all that it depends on."""

# Bazel 7 has it built in.
# buildifier: disable=native-cc-info
_CcInfo = CcInfo

def _static_archives(ctx):
    archives = [
        library.pic_static_library or library.static_library
        for linked in ctx.attr.library[_CcInfo].linking_context.linker_inputs.to_list()
        for library in linked.libraries
    ]
    return [DefaultInfo(files = depset(archives))]

static_archives = rule(
    implementation = _static_archives,
    attrs = {"library": attr.label(providers = [_CcInfo])},
)
