"""The connection to Temporal: plain, over TLS, with a client certificate or with an API key."""

import argparse
import os
from pathlib import Path

from temporalio.client import Client
from temporalio.service import TLSConfig

from keygrove.fleet import command
from keygrove.identity import Identity, decode_text, read_certificates

# The name that Temporal's own tools read.
_API_KEY_VARIABLE = "TEMPORAL_API_KEY"


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--temporal", default="localhost:7233", metavar="HOST:PORT")
    parser.add_argument("--namespace", default="default")
    parser.add_argument(
        "--temporal-tls", action="store_true", help="use TLS, and trust the system's authorities"
    )
    trust = parser.add_mutually_exclusive_group()
    trust.add_argument("--temporal-ca", metavar="FILE", help="use TLS, and trust these instead")
    trust.add_argument(
        "--temporal-identity", metavar="DIR", help="has ca.crt, client.crt and client.key"
    )
    parser.add_argument(
        "--temporal-api-key-file",
        metavar="FILE",
        help=f"holds an API key (default: ${_API_KEY_VARIABLE}), which turns TLS on",
    )


def _api_key(file: str | None) -> str | None:
    # Taken out, so that no command which this process starts has it.
    key = os.environ.pop(_API_KEY_VARIABLE, "")
    if file is not None:
        key = decode_text(Path(file).read_bytes())
    elif not key:
        return None
    key = key.strip()
    if not key or not all("!" <= letter <= "~" for letter in key):
        message = f"{file or _API_KEY_VARIABLE} must hold one API key, and nothing else"
        raise command.CommandError(command.USAGE_EXIT_CODE, message)
    return key


def _tls(options: argparse.Namespace) -> TLSConfig | bool:
    if options.temporal_identity is not None:
        own = Identity.read(options.temporal_identity)
        return TLSConfig(
            server_root_ca_cert=own.authorities, client_cert=own.chain, client_private_key=own.key
        )
    if options.temporal_ca is not None:
        return TLSConfig(server_root_ca_cert=read_certificates(Path(options.temporal_ca)))
    return bool(options.temporal_tls)


async def connect(options: argparse.Namespace) -> Client:
    try:
        api_key = _api_key(options.temporal_api_key_file)
        # An API key never travels in the clear.
        tls = _tls(options) or api_key is not None
    except OSError as error:
        message = f"cannot read {error.filename}: {error.strerror}"
        raise command.CommandError(command.USAGE_EXIT_CODE, message) from None
    try:
        return await Client.connect(
            options.temporal, namespace=options.namespace, tls=tls, api_key=api_key
        )
    except (RuntimeError, ValueError) as error:
        # The library gives this failure's gRPC status only in words.
        if "Unauthenticated" in str(error) or "PermissionDenied" in str(error):
            message = f"Temporal at {options.temporal} refuses this API key or identity: {error}"
            raise command.CommandError(command.REFUSED_EXIT_CODE, message) from None
        message = f"cannot reach Temporal at {options.temporal}: {error}"
        raise command.CommandError(command.UNAVAILABLE_EXIT_CODE, message) from None
