"""Bazel's embedded Java rules load this, though nothing here builds them."""

def bzl_library(name, **_kwargs):
    native.filegroup(name = name)
