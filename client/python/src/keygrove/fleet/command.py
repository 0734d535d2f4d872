"""Runs the `keygrove` command, which does all that touches a key."""

import asyncio
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

USAGE_EXIT_CODE = 2
REFUSED_EXIT_CODE = 3
UNAVAILABLE_EXIT_CODE = 5


class CommandError(Exception):
    def __init__(self, exit_code: int, message: str) -> None:
        super().__init__(message)
        self.exit_code = exit_code if exit_code > 0 else UNAVAILABLE_EXIT_CODE


def message_of(error: Exception | str) -> str:
    """Without the command's own name."""
    return str(error).removeprefix("keygrove: ")


async def run(words: Sequence[str], variables: Mapping[str, str] | None = None) -> tuple[str, str]:
    """Returns its output and its notes. Cancelling this stops the command."""
    try:
        child = await asyncio.create_subprocess_exec(
            *words,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            env={**os.environ, **(variables or {})},
        )
    except OSError as error:
        message = f"cannot run {words[0]}: {error.strerror}"
        raise CommandError(UNAVAILABLE_EXIT_CODE, message) from None
    try:
        out, notes = (text.decode(errors="replace") for text in await child.communicate())
    finally:
        if child.returncode is None:
            child.terminate()
            await child.wait()
    if exit_code := await child.wait():
        raise CommandError(exit_code, notes.strip() or f"{words[0]} ended with {exit_code}")
    return out, notes


async def run_json(
    words: Sequence[str], variables: Mapping[str, str] | None = None
) -> tuple[dict[str, Any], str]:
    out, notes = await run([*words, "--json"], variables)
    return json.loads(out), notes
