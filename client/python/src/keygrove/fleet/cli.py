"""The `keygrove-fleet` command."""

import argparse
import asyncio
import importlib.metadata
import json
import logging
import os
import signal
import sys
import time
from pathlib import Path

from temporalio.client import Client
from temporalio.exceptions import TemporalError
from temporalio.service import RPCError, RPCStatusCode

from keygrove.fleet import command, connection, probe, starter, trial, worker
from keygrove.fleet.status import read_status, workflow_id
from keygrove.fleet.watch import DEFAULT_PATIENCE_SECONDS
from keygrove.fleet.workflow import Job

_LIST = "--devices devices.csv --params XMSS-SHA2_10_256 --recipient vault.pub --out fleet"
_COMMANDS = (
    ("run", "Provision a list through the workers", _LIST),
    ("status", "Print the progress of a folder's job", "--out fleet"),
    ("cancel", "End a folder's job; the next run keeps its finished parts", "--out fleet"),
    ("worker", "Make parts on a keygroved", "--server localhost:7443 --identity alice"),
    ("trial", "Provision a list with a Temporal and workers of its own", _LIST),
)
_PASSES_FLAGS_TO = {"run": "provision", "worker": "provision-part", "trial": "provision"}
_REFUSALS = (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED)

_log = logging.getLogger(__name__)


def _version() -> str:
    return importlib.metadata.version("keygrove")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError("takes a whole number from 1")
    return int(text)


def _seconds(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("takes a whole number")
    return int(text)


def _add_worker_flags(parser: argparse.ArgumentParser) -> None:
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--server", help="HOST:PORT or unix:PATH (default: $KEYGROVE_SERVER)")
    place.add_argument(
        "--embedded",
        action="store_true",
        help="make the keys without a server, and so with no policy and no audit log",
    )
    parser.add_argument("--identity", metavar="DIR", help="(default: $KEYGROVE_IDENTITY)")
    parser.add_argument(
        "--wait",
        type=_seconds,
        default=worker.DEFAULT_WAIT_SECONDS,
        metavar="SECONDS",
        help="how long to wait for a server that has not started (default: %(default)s)",
    )
    parser.add_argument("--worker-key", metavar="KEY", help="signs for each part it makes")
    parser.add_argument("--worker-key-passphrase-file", metavar="FILE", help="unlocks that key")
    parser.add_argument(
        "--probe-listen",
        type=probe.address,
        metavar="HOST:PORT",
        help="answer GET /ready and /live here",
    )


def _add_work_flags(parser: argparse.ArgumentParser, name: str) -> None:
    parser.add_argument("--keygrove", default="keygrove", help="the program's path")
    parser.add_argument("--queue", default="keygrove", help="Temporal's task queue")
    if name == "worker":
        _add_worker_flags(parser)
        return
    if name == "trial":
        parser.add_argument("--workers", type=_positive, default=2)
    parser.add_argument("--parallel", type=_positive, default=Job.parallel)
    parser.add_argument("--heartbeat-seconds", type=_positive, default=Job.heartbeat_seconds)
    parser.add_argument(
        "--patience-seconds",
        type=_positive,
        default=DEFAULT_PATIENCE_SECONDS,
        help="how long to wait for a job that is stuck (default: %(default)s)",
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("keygrove-fleet", description="Provisions on many machines.")
    parser.add_argument("--version", action="version", version=_version())
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary, example in _COMMANDS:
        epilog = f"Example:\n  keygrove-fleet {name} {example}"
        if name in _PASSES_FLAGS_TO:
            epilog = f"All other flags go to `keygrove {_PASSES_FLAGS_TO[name]}`.\n\n{epilog}"
        each = commands.add_parser(
            name,
            help=summary,
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        if name != "trial":
            connection.add_flags(each)
        if name != "worker":
            each.add_argument("-o", "--out", required=True, help="the same path on all workers")
        if name in _PASSES_FLAGS_TO:
            _add_work_flags(each, name)
    return parser


async def _provision(client: Client, options: argparse.Namespace, flags: list[str]) -> None:
    template = Job("", 0, options.parallel, options.heartbeat_seconds)
    summary = await starter.provision(
        client,
        options.queue,
        options.keygrove,
        options.out,
        flags,
        template,
        options.patience_seconds,
    )
    print(json.dumps(summary))


async def _print_status(client: Client, out: str) -> None:
    try:
        status = await read_status(client.get_workflow_handle(workflow_id(out)))
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        message = f"Temporal knows no job for {Path(out).resolve()}"
        raise command.CommandError(command.USAGE_EXIT_CODE, message) from None
    state = status.state.name.lower()
    is_open = state == "running"
    facts = {
        "state": "cancelled" if state in ("canceled", "terminated") else state,
        "queue": status.queue,
        "worker_answers": status.worker_answers,
        "parts": status.progress.parts if status.progress else None,
        "parts_done": status.progress.parts_done if status.progress else None,
        "parts_running": sum(part.is_running for part in status.pending) if is_open else 0,
        "failures": sorted({part.last_failure for part in status.pending} - {""}),
    }
    print(json.dumps(facts))


def _server_of(options: argparse.Namespace) -> worker.Server | None:
    if options.embedded:
        if options.identity is None:
            return None
        raise command.CommandError(command.USAGE_EXIT_CODE, "--identity needs --server")
    address = os.environ.get("KEYGROVE_SERVER") if options.server is None else options.server
    if address:
        identity = options.identity or os.environ.get("KEYGROVE_IDENTITY") or None
        return worker.Server(address, identity)
    raise command.CommandError(
        command.USAGE_EXIT_CODE,
        "name this worker's keygroved with --server or, to make keys with no policy and no audit "
        "log, add --embedded",
    )


async def _work(options: argparse.Namespace, flags: list[str]) -> None:
    server = _server_of(options)
    keys = options.worker_key, options.worker_key_passphrase_file
    maker = worker.PartMaker(options.keygrove, server, flags, *keys)
    place = "in this process" if server is None else f"on {server.address}"
    _log.info("keygrove-fleet %s starts, and will make keys %s", _version(), place)
    async with probe.listening(options.probe_listen) as health:
        await maker.check(options.wait)
        await worker.serve(await connection.connect(options), options.queue, maker, health)


async def _run(options: argparse.Namespace, flags: list[str]) -> None:
    if (task := asyncio.current_task()) is not None:
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    if flags and options.command not in _PASSES_FLAGS_TO:
        raise command.CommandError(command.USAGE_EXIT_CODE, f"unknown argument {flags[0]}")
    if "--dry-run" in flags:
        raise command.CommandError(command.USAGE_EXIT_CODE, "use `keygrove provision --dry-run`")
    if options.command == "trial":
        issuer = trial.Issuer.named_in(flags)
        if issuer is not None and "--trust-any-worker" not in flags:
            flags = [*flags, f"--trust-worker={issuer.public_half}"]
        cluster = trial.local_cluster(options.keygrove, options.queue, options.workers, issuer)
        async with cluster as (_, client):
            await _provision(client, options, flags)
        return
    if options.command == "worker":
        await _work(options, flags)
        return
    client = await connection.connect(options)
    if options.command == "run":
        await _provision(client, options, flags)
    elif options.command == "status":
        await _print_status(client, options.out)
    else:
        print(json.dumps({"cancelled": await starter.cancel(client, options.out)}))


def _start_logging() -> None:
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(
        level=logging.WARNING,
        format="%(asctime)s %(levelname)s %(message)s",
        datefmt="%Y-%m-%dT%H:%M:%SZ",
    )
    logging.getLogger(__package__).setLevel(logging.INFO)
    # A worker tells of a failed part in one line, to which this would add a traceback.
    logging.getLogger("temporalio.activity").setLevel(logging.ERROR)


def main() -> int:
    options, flags = _parser().parse_known_args()
    _start_logging()
    try:
        asyncio.run(_run(options, [flag for flag in flags if flag != "--json"]))
    except command.CommandError as error:
        print(f"keygrove-fleet: {command.message_of(error)}", file=sys.stderr)
        return error.exit_code
    except RPCError as error:
        print(f"keygrove-fleet: Temporal: {error}", file=sys.stderr)
        refused = error.status in _REFUSALS
        return command.REFUSED_EXIT_CODE if refused else command.UNAVAILABLE_EXIT_CODE
    except (OSError, TemporalError) as error:
        print(f"keygrove-fleet: {error}", file=sys.stderr)
        return command.UNAVAILABLE_EXIT_CODE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except asyncio.CancelledError:
        return 128 + signal.SIGTERM
    return 0
