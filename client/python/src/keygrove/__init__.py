"""The client of a Keygrove server. Keys arrive sealed, and `keygrove.signing` can open them."""

from keygrove.client import Client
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
