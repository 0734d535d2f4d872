"""The timing that the survey's cases share. Each time is the best of a few turns."""

import itertools
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

TURNS = 3
_names = itertools.count()


class Timing(NamedTuple):
    operation: str
    interface: str
    items: int  # In one call, or in one run of a program.
    seconds: float  # For each item.
    large: bool = False  # Whether the message is.


def fresh() -> str:
    """A name that no file has."""
    return f"item-{next(_names)}"


def run(*words: str | Path) -> str:
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, words[:8]))} failed: {done.stderr}")
    return done.stdout


def best(work: Callable[[int], object], items: int = 1, turns: int = TURNS) -> float:
    """`work` gets the number of its turn."""
    times = []
    for turn in range(turns):
        start = time.perf_counter()
        work(turn)
        times.append(time.perf_counter() - start)
    return min(times) / items


def in_memory(*program: str | Path, params: str) -> dict[str, float]:
    """The figures of a program with the peers' command line."""
    turns = [map(float, run(*program, "bench", params).split()) for _ in range(TURNS)]
    return dict(zip(("make", "sign", "verify"), map(min, zip(*turns, strict=True)), strict=True))
