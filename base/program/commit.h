// The commit that a program was built from. BUILD generates the definition.
#pragma once

namespace keygrove {

// As tools/bazel/commit.sh names it.
const char* BuiltCommit();

}  // namespace keygrove
