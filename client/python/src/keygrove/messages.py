"""Translates between the model and the API's Protobuf messages."""

import dataclasses
import os
from datetime import timezone
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from keygrove.errors import InvalidRequestError, KeygroveError
from keygrove.model import (
    AuditRecord,
    Device,
    Estimate,
    Key,
    KeySpec,
    Operation,
    ParameterSet,
    Progress,
    Quota,
    SealedFile,
)

SERVICE = "keygrove.v1.KeyService"

# Protobuf builds these classes at run time from the descriptor, so no checker knows their fields.
Dynamic: TypeAlias = Any


@cache
def _pool() -> Dynamic:
    compiled = resources.files("keygrove").joinpath("key_service.desc").read_bytes()
    pool: Dynamic = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(compiled).file:
        pool.Add(file)
    return pool


def classes_of(method: str) -> tuple[Dynamic, Dynamic]:
    """The classes of a method's request and response."""
    found = _pool().FindServiceByName(SERVICE).methods_by_name[method]
    return (
        message_factory.GetMessageClass(found.input_type),
        message_factory.GetMessageClass(found.output_type),
    )


def _enum_name(message: Dynamic, field: str) -> str:
    names = message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number
    value = names.get(getattr(message, field))
    if value is None:
        raise KeygroveError(f"the server sent an unknown {field}; upgrade this package")
    return str(value.name)


def spec_fields(spec: KeySpec) -> dict[str, Any]:
    if isinstance(spec.recipients, str | bytes | os.PathLike):
        raise InvalidRequestError("recipients is a list, also if there is only one")
    if spec.count < 1:
        raise InvalidRequestError("ask for at least one key")
    keys = [key if isinstance(key, bytes) else Path(key).read_bytes() for key in spec.recipients]
    # A slip of one file name would otherwise send it to the server. UTF-16 has zeros within it.
    if any(b"PRIVATE KEY" in key.replace(b"\0", b"") for key in keys):
        raise InvalidRequestError("a recipient is a public key, but this is a private one")
    verification = "UNSPECIFIED" if spec.verify == "auto" else spec.verify.upper()
    return {
        "params": spec.params,
        "count": spec.count,
        "sectors": spec.sectors,
        "format": spec.format,
        "profile": spec.profile,
        "backend": spec.backend,
        "threads": spec.threads,
        "bds_k": spec.bds_k,
        "portable": spec.portable,
        "verification": f"VERIFICATION_{verification}",
        "recipients": [{"public_key": key} for key in keys],
    }


def to_key(message: Dynamic, progress: Dynamic) -> Key:
    if any(_enum_name(each, "protection") != "PROTECTION_CMS" for each in message.envelopes):
        raise KeygroveError("the server sent an unknown kind of envelope; upgrade this package")
    files = tuple(
        SealedFile(each.suffix + ".sealed", each.content + each.trailer)
        for each in message.envelopes
    )
    record = None
    if progress.HasField("audit_record"):
        record = AuditRecord(progress.audit_record.number, progress.audit_record.hash)
    described = (message.index, message.params, message.public_key, message.backend)
    return Key(*described, files, record, message.bare)


def to_progress(message: Dynamic) -> Progress:
    return Progress(
        message.keys_total,
        message.keys_ready,
        message.keys_acknowledged,
        message.fraction_done,
        _seconds(message.time_left),
    )


def to_operation(message: Dynamic) -> Operation:
    state: Any = _enum_name(message, "state").removeprefix("STATE_").lower()
    return Operation(
        message.id,
        state,
        to_progress(message.progress),
        message.error_message,
        message.caller,
        message.request_id,
        message.params,
        message.submit_time.ToDatetime(timezone.utc),
    )


def _namesakes(message: Dynamic, model: type) -> dict[str, Any]:
    return {field.name: getattr(message, field.name) for field in dataclasses.fields(model)}


def to_parameter_set(message: Dynamic) -> ParameterSet:
    fields = _namesakes(message, ParameterSet)
    fields["signatures"] = int(message.signatures)
    return ParameterSet(**fields)


def to_device(message: Dynamic) -> Device:
    return Device(**_namesakes(message, Device))


def to_quota(message: Dynamic) -> Quota:
    return Quota(**_namesakes(message, Quota))


def to_estimate(message: Dynamic) -> Estimate:
    return Estimate(
        message.params.name,
        _seconds(message.duration),
        tuple(message.devices),
        int(message.params.signatures),
        message.private_key_bytes,
        message.params.public_key_bytes,
        message.params.signature_bytes,
    )


def _seconds(duration: Dynamic) -> float:
    return float(duration.seconds + duration.nanos / 1e9)
