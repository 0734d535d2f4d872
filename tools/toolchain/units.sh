# shellcheck shell=bash
# Sourced after setup.sh, by the tools that compile the sources again with Clang.

# Builds the joined translation units and the headers that they need, and lists the units in
# KEYGROVE_UNITS. A caller that has done so already need not wait for Bazel, which may be busy.
use_units() {
  [[ -n ${KEYGROVE_UNITS:-} ]] && return
  local labels label
  labels=$(bazel query 'attr(tags, "\bunit\b", //...)')
  # shellcheck disable=SC2086 # Labels have no spaces.
  bazel build $labels //proto:all //tools/bazel:{base,test}_headers //tests/released:examples
  export KEYGROVE_UNITS=
  for label in $labels; do
    label=${label%_unit}
    KEYGROVE_UNITS+=$OUTPUTS/bin/${label/://}.unit.cc$'\n'
  done
}
