"""Finds the instructions that each of Arm's chain steps runs, by tracing tests/arm/probe in qemu.

A trace, unlike a disassembly, counts the loops inside a step as often as they turn.
"""

import itertools
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

# XMSS keys that go abreast share the work of two steps.
STEPS_IN_SAMPLE = 2
# A program that is not position-independent lies here, and its libraries do not.
PROGRAM_ADDRESSES = "0x400000..0x4000000"

# The addresses of instructions that run straight through.
Block = range


@dataclass(frozen=True)
class ChainLoop:
    backend: str
    scheme: str
    hash: str
    n: int
    shape: str
    lanes: int
    sample: list[str]  # STEPS_IN_SAMPLE steps from the middle of a chain.

    @property
    def name(self) -> str:
        shape = ", abreast" if self.shape == "abreast" else ""
        return f"{self.backend} {self.scheme} {self.hash} n={self.n}{shape}"


def disassemble(objdump: str, program: str) -> dict[int, str]:
    command = [objdump, "--disassemble", "--no-show-raw-insn", program]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return {
        # An assembler takes any symbol in place of the address that an instruction names.
        int(address, 16): re.sub(r"\w+ <.*", "elsewhere", text.partition("//")[0]).strip()
        for address, text in re.findall(r"^ *([0-9a-f]+):\t(.*)", listing, re.MULTILINE)
    }


def walks_in(log: Iterator[str]) -> list[list[Block]]:
    """qemu lists a block's instructions when it first meets it, and names it at every visit."""
    walks: list[list[Block]] = [[]]
    blocks: dict[int, Block] = {}
    listed: list[int] = []
    for line in log:
        if line.startswith("0x"):
            listed.append(int(line.partition(":")[0], 16))
        elif line.startswith("Trace"):
            start = int(line.split("/", 2)[1], 16)
            if listed:
                blocks[listed[0]], listed = range(listed[0], listed[-1] + 4, 4), []
            if line.endswith(" MarkTrace\n"):
                walks.append([])
            walks[-1].append(blocks[start])
    return walks[1::2]


def sample_of(walk: list[Block], steps: int) -> list[int]:
    """The branch that closes the chain loop runs once in each step."""
    visits = Counter(block[-1] for block in walk)
    samples = []
    for last in (address for address, count in visits.items() if count == steps):
        at = [place for place, block in enumerate(walk) if block[-1] == last]
        samples.append(list(itertools.chain(*walk[at[1] + 1 : at[1 + STEPS_IN_SAMPLE] + 1])))
    if len({len(sample) for sample in samples}) != 1:
        raise ValueError(f"no single loop turns {steps} times")
    return samples[0]


def trace_chain_loops(qemu: list[str], objdump: str, probe: str) -> list[ChainLoop]:
    flags = ["-cpu", "max", "-d", "in_asm,exec,nochain", "-dfilter", PROGRAM_ADDRESSES]
    with tempfile.TemporaryFile("w+") as names:
        command = [*qemu, *flags, probe, "steps"]
        with subprocess.Popen(command, stdout=names, stderr=subprocess.PIPE, text=True) as process:
            assert process.stderr is not None
            walks = walks_in(process.stderr)
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, command)
        names.seek(0)
        rows = [line.split("\t") for line in names]
    code = disassemble(objdump, probe)
    loops = []
    for (backend, scheme, hash_name, n, shape, lanes, steps), walk in zip(rows, walks, strict=True):
        sample = [code[address] for address in sample_of(walk, int(steps))]
        loops.append(ChainLoop(backend, scheme, hash_name, int(n), shape, int(lanes), sample))
    return loops
