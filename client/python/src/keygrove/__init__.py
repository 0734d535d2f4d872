"""The client of a Keygrove server. Keys arrive sealed, and this package never opens them."""

from keygrove.client import Client
from keygrove.errors import (
    InvalidRequestError,
    KeygroveError,
    LimitError,
    NotFoundError,
    RefusedError,
    UnavailableError,
)
from keygrove.model import Estimate, Key, KeySpec, Operation, Progress, SealedFile

__all__ = [
    "Client",
    "Estimate",
    "InvalidRequestError",
    "Key",
    "KeySpec",
    "KeygroveError",
    "LimitError",
    "NotFoundError",
    "Operation",
    "Progress",
    "RefusedError",
    "SealedFile",
    "UnavailableError",
]
