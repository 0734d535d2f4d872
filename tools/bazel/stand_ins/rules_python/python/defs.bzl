"""Bazel's embedded tools load these, though nothing here builds them."""

def py_binary(name, **_kwargs):
    native.filegroup(name = name)

py_test = py_binary
