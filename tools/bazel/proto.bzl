"""Compiles a .proto file into a C++ library."""

load("@conda//:prefix.bzl", "PROTOC_PREFIX")
load("@rules_cc//cc:defs.bzl", "cc_library")
load(":sanitizers.bzl", "sanitizer_copts")

def proto_cc_library(name, src, grpc = False, imports = {}, **kwargs):
    """Declares the library; its headers are included as "keygrove/v1/NAME.pb.h".

    Args:
      name: the library's name.
      src: the .proto file, relative to the package.
      grpc: whether to generate service stubs too.
      imports: the libraries of the .proto files that it imports, each with that file.
      **kwargs: passed to cc_library.
    """
    stems = [src.removesuffix(".proto") + ".pb"]
    command = "{0}/bin/protoc -I{0}/include -I{1} --cpp_out=$(RULEDIR) $(location {2})".format(PROTOC_PREFIX, native.package_name(), src)
    if grpc:
        stems.append(src.removesuffix(".proto") + ".grpc.pb")
        command += " --grpc_out=$(RULEDIR) --plugin=protoc-gen-grpc=%s/bin/grpc_cpp_plugin" % PROTOC_PREFIX
    srcs = [stem + ".cc" for stem in stems]
    hdrs = [stem + ".h" for stem in stems]
    native.genrule(name = name + "_sources", srcs = [src] + imports.values(), outs = srcs + hdrs, cmd = command)
    cc_library(
        name = name,
        srcs = srcs,
        hdrs = hdrs,
        copts = sanitizer_copts("full") + ["-w"],
        includes = ["."],
        deps = ["@conda//:grpc" if grpc else "@conda//:protobuf"] + imports.keys(),
        **kwargs
    )
