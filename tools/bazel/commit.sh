#!/usr/bin/env bash
# Names the commit of these sources for --version, as a line of Bazel's workspace status.
set -euo pipefail
cd "$(dirname "$0")/../.."

# .gitattributes has `git archive` put the commit here.
# shellcheck disable=SC2016
commit='$Format:%H$'
if [[ $commit == *Format* ]]; then
  # Without a .git of its own, git would answer for whatever repository the sources lie in.
  [[ -e .git ]] && commit=$(git rev-parse --verify --quiet HEAD 2>/dev/null) || commit=unknown
fi
commit=${commit:0:12}
if [[ -e .git && $commit != unknown && -n $(git --no-optional-locks status --porcelain --untracked-files=no 2>/dev/null) ]]; then
  commit+=-modified
fi
echo "STABLE_COMMIT $commit"
