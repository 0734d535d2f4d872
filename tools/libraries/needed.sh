# shellcheck shell=bash
# Sourced with PREFIX, TOOLS_PREFIX and TOOL set as by use_toolchain: finds what a binary loads.

# needed_libraries FILE...: prints the names of the libraries in PREFIX that the files need, directly or
# not. Unlike ldd it runs nothing, so the files may be for another CPU.
needed_libraries() {
  local name section files=("$@")
  local -A found=()
  while ((${#files[@]} > 0)); do
    section=$("${TOOL}readelf" --dynamic "${files[0]}") || exit
    while read -r name; do
      if [[ -e $PREFIX/lib/$name && -z ${found[$name]:-} ]]; then
        found[$name]=1
        files+=("$PREFIX/lib/$name")
        echo "$name"
      fi
    done < <(sed -n 's/.*(NEEDED).*\[\(.*\)\]$/\1/p' <<<"$section")
    files=("${files[@]:1}")
  done | sort
}
