"""Reads the compiled sm_90 code, which needs no GPU, and holds each chain loop to its budget.

Usage: device_code.py CUOBJDUMP OBJECT. Prints the table of docs/gpu.md.
"""

import os
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ALU_BUDGET_FOR_SHA256 = 1350
KINDS_OF_LEAF = 17

# Whatever is not listed here counts as ALU, so an unknown instruction cannot flatter the count.
NOT_ALU = {"BRA", "BSSY", "BSYNC", "IMAD", "LDC", "LDG", "NOP", "ULDC"}
LOCAL_MEMORY = {"LDL", "STL"}

KERNEL_NAME = re.compile(
    r"(?P<shape>Chains|Leaves)Body.*?(?P<scheme>Lms|Xmss|SlhDsa)Lanes.*?"
    r"(?:Sha2.*?ThreadLanesI(?P<word>[jm])|Keccak.*?Li(?P<rate>136|168)).*?Li(?P<n>16|24|32|64)E"
)
# Kernels without a chain loop. Any other that KERNEL_NAME does not match is a fault.
WITHOUT_CHAINS = re.compile(r"(Parents|Pick|Ceiling)Body")
INSTRUCTION = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(?:@!?U?P\w+\s+)?([A-Z0-9_]+)([^;]*);")
SCHEMES = {"Lms": "LMS", "Xmss": "XMSS", "SlhDsa": "SLH-DSA"}
HASHES = {"j": "SHA-256", "m": "SHA-512", "168": "SHAKE128", "136": "SHAKE256"}


@dataclass(frozen=True, order=True)
class Variant:
    scheme: str
    hash: str
    n: int

    def compressions_per_step(self) -> int:
        if self.scheme != "XMSS":
            return 1
        two_block_f = self.hash.startswith("SHA-") or self.n == 64
        return 5 if (self.hash, self.n) == ("SHA-256", 24) else 4 if two_block_f else 3


@dataclass(frozen=True)
class Loop:
    start: int
    end: int

    def holds(self, other: "Loop") -> bool:
        return self != other and self.start <= other.start and other.end <= self.end


class Kernel:
    def __init__(self, listing: str, variant: Variant) -> None:
        self.variant = variant
        self.opcodes: dict[int, str] = {}
        self.loops: set[Loop] = set()
        for address, opcode, operands in INSTRUCTION.findall(listing):
            self.opcodes[int(address, 16)] = opcode
            if opcode == "BRA" and (target := int(operands.split()[-1], 16)) < int(address, 16):
                self.loops.add(Loop(target, int(address, 16)))

    def written(self, loop: Loop) -> Counter[str]:
        return Counter(op for at, op in self.opcodes.items() if loop.start <= at <= loop.end)

    def executed(self, loop: Loop) -> Counter[str]:
        """Instructions in one turn of a chain loop, with its inner loops' turns."""
        counts = self.written(loop)
        inner = [other for other in self.loops if loop.holds(other)]
        for other in inner:
            if not any(outer.holds(other) for outer in inner):
                is_keccak_rounds = "SHAKE" in self.variant.hash and not any(map(other.holds, inner))
                turns = 11 if is_keccak_rounds else 2  # Otherwise XMSS's key and mask.
                counts -= self.written(other)
                counts += Counter({op: n * turns for op, n in self.executed(other).items()})
        return counts

    def chain_loop(self) -> Loop:
        """In a chain kernel it is the largest, but SLH-DSA has another around it, for PRF."""
        largest = sorted(self.loops, key=self.logic, reverse=True)
        return largest[1 if self.variant.scheme == "SLH-DSA" else 0]

    def logic(self, loop: Loop) -> int:
        counts = self.written(loop)
        return counts["LOP3"] + counts["SHF"]


def dump(cuobjdump: Path, obj: str, option: str) -> str:
    env = os.environ | {"NVDISASM_PATH": str(cuobjdump.parent)}
    command = [str(cuobjdump), option, "-arch", "sm_90", obj]
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout


def main() -> int:
    cuobjdump, obj = Path(sys.argv[1]), sys.argv[2]
    usage = {
        name: (int(registers), int(stack))
        for name, registers, stack in re.findall(
            r"Function (\w+):\s+REG:(\d+) STACK:(\d+)", dump(cuobjdump, obj, "-res-usage")
        )
    }
    kernels: dict[Variant, dict[str, tuple[Kernel, int, int]]] = {}
    faults = []
    for listing in dump(cuobjdump, obj, "-sass").split("Function : ")[1:]:
        name = listing.split()[0]
        if match := KERNEL_NAME.search(name):
            hash_name = HASHES[match["word"] or match["rate"]]
            variant = Variant(SCHEMES[match["scheme"]], hash_name, int(match["n"]))
            kernels.setdefault(variant, {})[match["shape"]] = (
                Kernel(listing, variant),
                *usage[name],
            )
        elif not WITHOUT_CHAINS.search(name):
            faults.append(f"this check does not know the kernel {name}")

    if len(kernels) != KINDS_OF_LEAF:
        faults.append(f"found {len(kernels)} kinds of leaf, not {KINDS_OF_LEAF}")
    print("| scheme | hash | n | thread for each | ALU | IMAD | registers | stack bytes |")
    print("|---|---|---|---|---|---|---|---|")
    for variant, shapes in sorted(kernels.items()):
        # The chain loop's twin in the leaf kernel does the same work.
        chains = shapes["Chains"][0]
        size = chains.logic(chains.chain_loop())
        for shape, label in (("Leaves", "leaf"), ("Chains", "chain")):
            kernel, registers, stack = shapes[shape]
            loop = min(kernel.loops, key=lambda each: abs(kernel.logic(each) - size))
            counts = kernel.executed(loop)
            steps = variant.compressions_per_step()
            alu = sum(n for op, n in counts.items() if op not in NOT_ALU) / steps
            print(
                f"| {variant.scheme} | {variant.hash} | {variant.n} | {label} | {alu:.0f} "
                f"| {counts['IMAD'] / steps:.0f} | {registers} | {stack} |"
            )
            waiting_nodes = variant.n * (2 * variant.n + 3).bit_length()
            allowed_stack = waiting_nodes if (variant.scheme, shape) == ("XMSS", "Leaves") else 0
            checks = {
                "no chain loop found": abs(kernel.logic(loop) - size) > size / 10 or alu < 500,
                "the chain loop uses local memory": any(counts[op] for op in LOCAL_MEMORY),
                "the chain loop makes a call": counts["CALL"] > 0,
                "it spills: its stack is larger than the L-tree's": stack > allowed_stack,
                "over the ALU budget": variant.hash == "SHA-256" and alu > ALU_BUDGET_FOR_SHA256,
            }
            faults += [f"{variant}, {label}: {fault}" for fault, found in checks.items() if found]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
