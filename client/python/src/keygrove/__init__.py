"""The client of a Keygrove server. Keys arrive sealed, and `keygrove.signing` can open them."""

from typing import TYPE_CHECKING

from keygrove.errors import (
    CertificateError,
    DeadlineError,
    InvalidRequestError,
    KeygroveError,
    LimitError,
    NotFoundError,
    RefusedError,
    UnavailableError,
)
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

__all__ = [
    "AuditRecord",
    "CertificateError",
    "Client",
    "DeadlineError",
    "Device",
    "Estimate",
    "InvalidRequestError",
    "Key",
    "KeySpec",
    "KeygroveError",
    "LimitError",
    "NotFoundError",
    "Operation",
    "ParameterSet",
    "Progress",
    "Quota",
    "RefusedError",
    "SealedFile",
    "UnavailableError",
]

if TYPE_CHECKING:
    from keygrove.client import Client
else:
    # Only the client needs gRPC, so a program that just signs neither installs nor loads it.
    def __getattr__(name: str) -> object:
        if name != "Client":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            from keygrove.client import Client
        except ModuleNotFoundError as error:
            advice = "keygrove.Client needs grpcio and protobuf: pip install grpcio protobuf"
            raise ModuleNotFoundError(f"{error}; {advice}", name=error.name) from None
        return Client
