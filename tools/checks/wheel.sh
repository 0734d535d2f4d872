# shellcheck shell=bash
# Sourced by archive.sh: installs the wheel as users do, uses it and removes it.

# sign_from_python [VARIABLE=VALUE...] PYTHON: with no PATH, so the package must find its own library.
sign_from_python() {
  env -i PATH=/nonexistent KEYGROVE_STATE_DIR="$KEYGROVE_STATE_DIR" "$@" -B - <<'END'
import importlib.metadata
import sys
import keygrove
from keygrove import signing

public_key = signing.generate("XMSS-SHA2_10_256", "python.key")
with signing.Signer("python.key") as signer:
    public_key.verify(signer.sign(b"firmware"), b"firmware")
assert "grpc" not in sys.modules
print("signed from Python with keygrove", importlib.metadata.version("keygrove"))
END
}

# check_pip PYTHON UNPACKED_ARCHIVE PIP_ARGUMENTS...
check_pip() {
  local python=$1 archive=$2 venv=pip/keygrove folder
  shift 2
  "$python" -m venv $venv
  find $venv -not -type d | sort >pip/before
  $venv/bin/pip install --quiet "$@"
  if $venv/bin/pip list --format=freeze | grep -Ev '^(keygrove|pip|setuptools)=='; then exit 1; fi
  for folder in bin/keygrove{,d} include/keygrove.h libexec share; do diff -r "$archive/$folder" "$venv/$folder"; done
  diff -r --exclude='python3*' "$archive/lib" $venv/lib
  diff -r --exclude=__pycache__ "$archive"/lib/python3/site-packages/keygrove $venv/lib/python3*/site-packages/keygrove
  unaided pip use_installation
  unaided pip sign_from_python keygrove/bin/python
  $venv/bin/pip uninstall --quiet --yes keygrove
  find $venv -not -type d | sort | diff pip/before -
}

# The commands are links here, and the extra has brought what the client and the fleet need.
use_pipx_installation() {
  export PATH=$PWD/bin:/usr/bin:/bin
  keygrove-fleet --help >/dev/null
  keygroved init config
  keygrove recipient --out vault
  keygroved serve --config config --listen unix:socket 2>log &
  trap 'kill %1' EXIT
  keygrove devices --server unix:socket --wait 60 >/dev/null
  home/venvs/keygrove/bin/python - <<'END'
import keygrove

with keygrove.Client("unix:socket") as client:
    for key in client.generate(keygrove.KeySpec("XMSS-SHA2_10_256", ["vault.pub"])):
        key.save("keys")
END
  keygrove unseal --in keys/key-000000.key.sealed --key vault.key --trust config/issuer.pub
  keygrove sign --key keys/key-000000.key --in vault.pub --out signature
  keygrove verify --pub keys/key-000000.pub --in vault.pub --sig signature
}

# check_pipx PYTHON WHEEL
check_pipx() (
  pipx=$(python_environment)/bin/pipx
  export PIPX_HOME=$PWD/pipx/home PIPX_BIN_DIR=$PWD/pipx/bin PIPX_MAN_DIR=$PWD/pipx/man \
    PIPX_COMPLETION_DIR=$PWD/pipx/completions PIP_CONSTRAINT=$CHECKOUT/tools/toolchain/python.txt
  "$pipx" install --quiet --quiet --python "$1" "$2[fleet]"
  unaided pipx use_pipx_installation
  "$pipx" uninstall keygrove
  [[ -z $(ls -A pipx/bin) ]]
)
