# shellcheck shell=bash
# Sourced after setup.sh: Prometheus and promtool, for the tests of the metrics and the alert rules.
# shellcheck source=tools/toolchain/debian.sh
source "$CHECKOUT/tools/toolchain/debian.sh"

# Prints the folder that has them. conda-forge has no promtool, which later releases of Debian keep in
# a package of its own. Without apt the tests use the PATH's, or are skipped.
prometheus_folder() {
  echo "$(debian_package prometheus promtool)/usr/bin"
}
