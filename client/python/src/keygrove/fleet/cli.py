"""The `keygrove-fleet` command."""

import argparse
import asyncio
import json
import logging
import signal
import sys
from pathlib import Path

from temporalio.client import Client
from temporalio.exceptions import TemporalError
from temporalio.service import TLSConfig

from keygrove.fleet import command, starter, trial, worker
from keygrove.fleet.workflow import Job

_LIST = "--devices devices.csv --params XMSS-SHA2_10_256 --recipient vault.pub --out fleet"
_EXAMPLES = {"run": _LIST, "worker": "--server localhost:7443 --identity alice", "trial": _LIST}


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError("takes a whole number from 1")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("keygrove-fleet", description="Provisions on many machines.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary, passed_to in (
        ("run", "Provision a list through the workers", "provision"),
        ("worker", "Make parts on a keygroved", "provision-part"),
        ("trial", "Provision a list with a Temporal and workers of its own", "provision"),
    ):
        each = commands.add_parser(
            name,
            help=summary,
            epilog=f"All other flags go to `keygrove {passed_to}`.\n\n"
            f"Example:\n  keygrove-fleet {name} {_EXAMPLES[name]}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        each.add_argument("--keygrove", default="keygrove", help="the program's path")
        each.add_argument("--queue", default="keygrove", help="Temporal's task queue")
        if name == "trial":
            each.add_argument("--workers", type=_positive, default=2)
        else:
            each.add_argument("--temporal", default="localhost:7233", metavar="HOST:PORT")
            each.add_argument("--namespace", default="default")
            each.add_argument(
                "--temporal-identity", metavar="DIR", help="has ca.crt, client.crt and client.key"
            )
        if name == "worker":
            each.add_argument("--worker-key", metavar="KEY", help="signs for each part it makes")
        else:
            each.add_argument("-o", "--out", required=True, help="the same path on all workers")
            each.add_argument("--parallel", type=_positive, default=Job.parallel)
            each.add_argument("--heartbeat-seconds", type=_positive, default=Job.heartbeat_seconds)
    return parser


async def _connect(options: argparse.Namespace) -> Client:
    tls: TLSConfig | bool = False
    if options.temporal_identity is not None:
        folder = Path(options.temporal_identity)
        tls = TLSConfig(
            server_root_ca_cert=(folder / "ca.crt").read_bytes(),
            client_cert=(folder / "client.crt").read_bytes(),
            client_private_key=(folder / "client.key").read_bytes(),
        )
    try:
        return await Client.connect(options.temporal, namespace=options.namespace, tls=tls)
    except RuntimeError as error:
        message = f"cannot reach Temporal at {options.temporal}: {error}"
        raise command.CommandError(command.UNAVAILABLE_EXIT_CODE, message) from None


async def _provision(client: Client, options: argparse.Namespace, flags: list[str]) -> None:
    template = Job("", 0, options.parallel, options.heartbeat_seconds)
    print(
        json.dumps(
            await starter.provision(
                client, options.queue, options.keygrove, options.out, flags, template
            )
        )
    )


async def _run(options: argparse.Namespace, flags: list[str]) -> None:
    if (task := asyncio.current_task()) is not None:
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    if "--dry-run" in flags:
        raise command.CommandError(command.USAGE_EXIT_CODE, "use `keygrove provision --dry-run`")
    if options.command == "worker":
        client = await _connect(options)
        await worker.serve(client, options.queue, options.keygrove, flags, options.worker_key)
    elif options.command == "run":
        await _provision(await _connect(options), options, flags)
    else:
        cluster = trial.local_cluster(options.keygrove, options.queue, options.workers)
        async with cluster as (_, client):
            await _provision(client, options, flags)


def main() -> int:
    options, flags = _parser().parse_known_args()
    logging.basicConfig(level=logging.WARNING)
    try:
        asyncio.run(_run(options, [flag for flag in flags if flag != "--json"]))
    except command.CommandError as error:
        print(f"keygrove-fleet: {str(error).removeprefix('keygrove: ')}", file=sys.stderr)
        return error.exit_code
    except (OSError, TemporalError) as error:
        print(f"keygrove-fleet: {error}", file=sys.stderr)
        return command.UNAVAILABLE_EXIT_CODE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except asyncio.CancelledError:
        return 128 + signal.SIGTERM
    return 0
