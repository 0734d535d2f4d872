"""Takes the machine code out of nvcc's objects, for the simulated card to interpret."""

load("@conda//:prefix.bzl", "CUDA_PREFIX")

# Of each listing it keeps the kernels' names, and their instructions without the encodings.
_EXTRACT = """
set -euo pipefail
export LC_ALL=C PATH={cuda}/bin:/usr/bin:/bin
folder=$1
shift
objects=("${{@/#/$PWD/}}")
cd "$folder"
for object in "${{objects[@]}}"; do cuobjdump --extract-elf all "$object" >/dev/null; done
for cubin in *.cubin; do
  cuobjdump --dump-sass "$cubin" | grep -E 'Function : |;' | cut -d ';' -f 1 | tr -s ' ' \\
    >"${{cubin%.cubin}}.sass"
done
"""

def _machine_code(ctx):
    folder = ctx.actions.declare_directory(ctx.label.name)
    ctx.actions.run_shell(
        inputs = ctx.files.objects,
        outputs = [folder],
        arguments = [file.path for file in [folder] + ctx.files.objects],
        command = _EXTRACT.format(cuda = CUDA_PREFIX),
        progress_message = "Disassembling device code for %{label}",
    )
    return [DefaultInfo(files = depset([folder]), runfiles = ctx.runfiles([folder]))]

machine_code = rule(
    doc = "Makes a folder with a .sm_N.cubin and a .sm_N.sass for each object and architecture.",
    implementation = _machine_code,
    attrs = {"objects": attr.label_list(allow_files = [".o"])},
)
