load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//:uses_service"])

# Apart, since a client that only receives keys links no engine.
library(
    name = "finish_key",
    srcs = ["finish_key.cc"],
    hdrs = ["finish_key.h"],
    deps = [
        "//keys/marks",
        "//keys/private",
    ],
)

library(
    name = "unseal",
    srcs = ["unseal.cc"],
    hdrs = ["unseal.h"],
    deps = [
        ":finish_key",
        "//keys/formats",
        "//keys/sealing",
    ],
)

library(
    name = "import",
    srcs = glob(["foreign/*.cc"]),
    hdrs = glob(["foreign/*.h"]),
    deps = [
        ":finish_key",
        "//engine:core",
        "//keys/formats",
    ],
)

library(
    name = "key_recipe",
    srcs = ["key_recipe.cc"],
    hdrs = ["key_recipe.h"],
    deps = [
        "//engine:core",
        "//keys/formats",
    ],
)

library(
    name = "new_key",
    srcs = ["new_key.cc"],
    hdrs = ["new_key.h"],
    deps = [
        ":finish_key",
        ":key_recipe",
        "//keys/sealing",
    ],
)

library(
    name = "signing",
    srcs = glob(
        ["*.cc"],
        exclude = [
            "finish_key.cc",
            "key_recipe.cc",
            "new_key.cc",
            "unseal.cc",
        ],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [
            "finish_key.h",
            "key_recipe.h",
            "new_key.h",
            "unseal.h",
        ],
    ),
    deps = [
        "//engine:core",
        "//keys/formats",
        "//keys/marks",
        "//keys/private",
    ],
)
