"""What llvm-mca's models of two Neoverse cores make of a chain step. No machine is timed."""

import re
import subprocess
from dataclasses import dataclass

from chain_traces import STEPS_IN_SAMPLE, ChainLoop

SHA = re.compile(r"sha256|sha512|xar|rax1|eor3|bcax")
AFTER_ARMV8_0 = re.compile(r"sha512|xar|rax1|eor3|bcax")
SHIFT = re.compile(r"(shl|sri|sli|ushr|usra)\s+v")
# Copies, loads and stores are not work that a hash needs.
ARITHMETIC = re.compile(r"(?!mov|dup|ld|st)\w+\s+[vq]\d")
# So many that filling and draining the pipeline do not count.
MODELLED_INSTRUCTIONS = 16_000


def count(loop: ChainLoop, kind: re.Pattern[str]) -> float:
    """In one step of all lanes."""
    return sum(kind.match(line) is not None for line in loop.sample) / STEPS_IN_SAMPLE


@dataclass(frozen=True)
class Core:
    name: str
    vector_units: int
    shifting_units: int
    has_sha3: bool

    def runs(self, loop: ChainLoop) -> bool:
        return self.has_sha3 or count(loop, AFTER_ARMV8_0) == 0

    def ceiling(self, loop: ChainLoop) -> float:
        """The cycles of the busiest units. In both cores only one has the SHA instructions."""
        return max(
            count(loop, SHA),
            count(loop, SHIFT) / self.shifting_units,
            count(loop, ARITHMETIC) / self.vector_units,
        )

    def cycles(self, loop: ChainLoop, mca: str) -> float:
        turns = max(MODELLED_INSTRUCTIONS // len(loop.sample), 1)
        command = [mca, "-mtriple=aarch64", f"-mcpu={self.name}", "-mattr=+aes,+sha2,+sha3"]
        command += [f"-iterations={turns}", "-all-views=false", "-summary-view"]
        code = "\n".join(loop.sample)
        report = subprocess.run(command, input=code, check=True, capture_output=True, text=True)
        # It passes over what it cannot read.
        totals = dict(re.findall(r"^(Instructions|Total Cycles): +(\d+)", report.stdout, re.M))
        if int(totals["Instructions"]) != turns * len(loop.sample):
            raise ValueError(f"llvm-mca left out some of {loop.name}: {report.stderr}")
        return int(totals["Total Cycles"]) / turns / STEPS_IN_SAMPLE


CORES = [
    Core("neoverse-n1", vector_units=2, shifting_units=1, has_sha3=False),
    Core("neoverse-v2", vector_units=4, shifting_units=2, has_sha3=True),
]
