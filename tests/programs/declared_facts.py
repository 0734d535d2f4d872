"""Describes what the programs, the .proto files and the Python package declare.

A fact is one line, "SUBJECT: STATEMENT". A statement that starts with "needs" is a demand on the
caller, and any other is a promise to the caller. No fact lists alternatives, so an added flag,
choice or field leaves all earlier facts as they were.
"""

import dataclasses
import inspect
import os
import re
import typing

from conftest import CHECKOUT, run
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet

import keygrove

# The left column of a row of help. A wrapped description is indented further than any row.
FLAG_ROW = re.compile(r" {2,12}(?P<names>-[\w-]+(?:(?: [A-Z_:]+)?, +-[\w-]+)*)(?P<value>.*)")
NAME_ROW = re.compile(r" {2,4}(?P<name>\w[\w-]*)(?P<value>.*)")
VALUE = re.compile(r" [A-Z_:]+(?:\{(?P<choices>.*?)\})?(?P<many> \.\.\.)?(?P<needed> REQUIRED)?")


def _rows(text, headings, pattern):
    """The rows under the headings. A blank line ends them, so no footer is taken for one."""
    for section in re.findall(rf"^(?:{headings}):\n((?: .*\n)+)", text, re.MULTILINE):
        yield from filter(None, map(pattern.fullmatch, section.splitlines()))


def _value_facts(name, text):
    value = VALUE.match(text)
    yield f"takes {name} {'with' if value else 'without'} a value"
    if value is None:
        return
    if value["choices"]:
        yield from (f"takes {name} {choice}" for choice in value["choices"].split(","))
    if value["many"]:
        yield f"takes {name} with several values"
    if value["needed"]:
        yield f"needs {name}"


def _statements_in_help(text):
    for row in _rows(text, "OPTIONS|options", FLAG_ROW):
        *others, name = re.findall(r"-[\w-]+", row["names"])
        yield from (f"takes {other} for {name}" for other in others)
        yield from _value_facts(name, row["value"])
    # Callers give these by place, so their names may change.
    for place, row in enumerate(_rows(text, "POSITIONALS", NAME_ROW), 1):
        yield from _value_facts(f"argument {place}", row["value"])
    # argparse marks what it needs only in its usage, by leaving out the brackets.
    if usage := re.match(r"usage:.*?\n\n", text, re.DOTALL):
        needed = re.findall(r" (-[\w-]+)", re.sub(r"\[.*?\]", "", usage[0], flags=re.DOTALL))
        yield from (f"needs {name}" for name in needed)


def command_facts(*words):
    text = run(*words, "--help", env=os.environ | {"NO_COLOR": "1"})
    subject = " ".join(words)
    yield from (f"{subject}: {statement}" for statement in _statements_in_help(text))
    for row in _rows(text, "SUBCOMMANDS|positional arguments", NAME_ROW):
        yield f"{subject}: has the command {row['name']}"
        yield from command_facts(*words, row["name"])


def _field_type(field):
    name = field.type_name[1:] or FieldDescriptorProto.Type.Name(field.type)[5:].lower()
    if field.label == FieldDescriptorProto.LABEL_REPEATED:
        return f"repeated {name}"
    if field.proto3_optional:
        return f"optional {name}"
    return f"oneof {name}" if field.HasField("oneof_index") else name


def _type_facts(scope, messages, enums):
    for enum in enums:
        yield from (f"enum {scope}.{enum.name}: {each.name} = {each.number}" for each in enum.value)
    for message in messages:
        name = f"{scope}.{message.name}"
        yield f"message {name}: exists"
        for field in message.field:
            yield f"message {name}: {_field_type(field)} {field.name} = {field.number}"
        yield from _type_facts(name, message.nested_type, message.enum_type)


def proto_facts(folder):
    root, compiled = CHECKOUT / "proto", folder / "descriptors"
    sources = sorted(path.relative_to(root) for path in root.rglob("*.proto"))
    protoc = os.environ.get("KEYGROVE_PROTOC", "protoc")
    run(protoc, "--proto_path=.", f"--descriptor_set_out={compiled}", *sources, cwd=root)
    for file in FileDescriptorSet.FromString(compiled.read_bytes()).file:
        yield from _type_facts(file.package, file.message_type, file.enum_type)
        for service in file.service:
            yield f"{file.name}: defines {file.package}.{service.name}"
            for rpc in service.method:
                request = "stream " * rpc.client_streaming + rpc.input_type[1:]
                response = "stream " * rpc.server_streaming + rpc.output_type[1:]
                yield f"service {file.package}.{service.name}: {rpc.name}({request}) -> {response}"


def _call_facts(name, function):
    parameters = inspect.signature(function).parameters
    for place, parameter in enumerate(each for each in parameters.values() if each.name != "self"):
        if parameter.kind is parameter.KEYWORD_ONLY:
            yield f"{name}(): takes {parameter.name} by name"
        elif parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{name}(): takes {parameter.name} by name or in place {place}"
        else:
            continue
        if parameter.default is parameter.empty:
            yield f"{name}(): needs {parameter.name}"
        else:
            yield f"{name}(): {parameter.name} is {parameter.default!r} by default"


def _class_facts(name, kind):
    yield from (f"{name}: is a kind of {base.__name__}" for base in kind.__mro__[1:-1])
    if inspect.isfunction(kind.__init__):
        yield from _call_facts(name, kind)
    for member, function in inspect.getmembers(kind, inspect.isfunction):
        if member in ("__enter__", "__exit__"):
            yield f"{name}: has {member}"
        elif not member.startswith("_"):
            yield from _call_facts(f"{name}.{member}", function)
    if dataclasses.is_dataclass(kind):
        for field, hint in typing.get_type_hints(kind).items():
            yield f"{name}: has the field {field}"
            if typing.get_origin(hint) is typing.Literal:
                yield from (f"{name}: {field} may be {value!r}" for value in typing.get_args(hint))


def python_facts():
    for name in keygrove.__all__:
        yield f"import keygrove: offers {name}"
        if inspect.isclass(value := getattr(keygrove, name)):
            yield from _class_facts(f"keygrove.{name}", value)
        elif inspect.isfunction(value):
            yield from _call_facts(f"keygrove.{name}", value)
