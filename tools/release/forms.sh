# shellcheck shell=bash
# Sourced after setup.sh: completes an installation, and packs it as an archive or a wheel.

# add_python_package DIR: as deep as in a virtual environment, so that it finds DIR/lib in the same way.
add_python_package() {
  local package=$1/lib/python3/site-packages/keygrove file version
  rm -rf "$package" "$package"-*.dist-info
  while read -r file; do
    install -D -m 644 "$CHECKOUT/client/python/src/keygrove/$file" "$package/$file"
  done < <(find "$CHECKOUT/client/python/src/keygrove" \( -name '*.py' -o -name py.typed \) -printf '%P\n')
  # Bazel's own protoc runs on this machine, whatever the target is.
  (cd "$CHECKOUT/proto" && "$BAZEL_PREFIX/bin/protoc" --include_imports --descriptor_set_out=/dev/stdout \
    keygrove/v1/key_service.proto) >"$package/key_service.desc"
  # For importlib.metadata. A wheel gets its own from hatchling.
  version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$CHECKOUT/client/python/pyproject.toml")
  mkdir "$package-$version.dist-info"
  printf 'Metadata-Version: 2.1\nName: keygrove\nVersion: %s\n' "$version" >"$package-$version.dist-info/METADATA"
}

# pack_archive DIR FILE: the archive unpacks into a folder that is named as the file is.
pack_archive() {
  local tools top compress=(xz)
  if [[ $2 == *.gz ]]; then
    # It writes gzip's format, but finds a shorter encoding than gzip does.
    tools=$(environment release)
    compress=("$tools/bin/libdeflate-gzip" -10)
  fi
  # For the right side of tar's s/OLD/NEW/.
  top=$(basename "${2%.tar.*}" | sed 's/[\\&]/\\&/g')
  tar --create --sort=name --owner=0 --group=0 --numeric-owner --transform="s/^\./$top/S" --directory "$1" . |
    "${compress[@]}" >"$2"
}

# pack_wheel DIR FOLDER: writes the wheel into FOLDER, under the name that its version and platform give it.
pack_wheel() {
  local tools
  tools=$(environment release)
  (cd "$CHECKOUT" && HATCH_QUIET=1 KEYGROVE_WHEEL_TREE=$1 \
    "$tools/bin/python" -IBm hatchling build --target wheel --directory "$2")
}
