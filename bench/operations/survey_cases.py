"""Keygrove's side of the survey: each operation through each interface that offers it."""

import functools
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from survey_clock import TURNS, Timing, best, fresh, in_memory, run

from keygrove import signing

SERVER = ("--server", "unix:server.sock", "--identity", "caller")
SEALED = ("--recipient", "vault.pub", "--issuer", "issuer.key")
TRUST = ("--trust", "issuer.pub")
MOST_ITEMS = 2000
ADVANCE_TO = 700

keygrove = functools.partial(run, "keygrove")


@dataclass
class Subject:
    params: str
    cpp: dict[str, float]

    @property
    def is_stateless(self) -> bool:
        return self.params.startswith("SLH-DSA")

    def many(self, operation: str) -> int:
        """As many as take about a second, and as one key has indexes."""
        most = MOST_ITEMS if operation == "make" or self.is_stateless else 1000
        return max(2, min(most, int(1 / self.cpp[operation])))

    def gen(self, count: int, *flags: str) -> Path:
        folder = fresh()
        keygrove("gen", "-p", self.params, "-n", str(count), "-o", folder, *flags)
        return Path(folder)

    def new_keys(self, *flags: str, suffix: str = ".key") -> list[Path]:
        return sorted(self.gen(TURNS, *flags).glob(f"*{suffix}"))


def subject_for(params: str) -> Subject:
    twice = ("KEYGROVE_TWICE=1",) if params.startswith("SLH-DSA") else ()
    return Subject(params, in_memory("env", *twice, "keygrove_peer", params=params))


def libraries(subject: Subject) -> Iterator[Timing]:
    modules = Path(shutil.which("keygrove") or "").parents[1] / "lib/ossl-modules"
    provider = in_memory(
        "env", f"KEYGROVE_PROVIDERS={modules}", "library_peer", params=subject.params
    )
    del provider["make"]
    c_library = in_memory("library_peer", params=subject.params)
    for interface, times in (("C++", subject.cpp), ("C", c_library), ("provider", provider)):
        yield from (Timing(operation, interface, 1, time) for operation, time in times.items())


def python_signing(subject: Subject, message: bytes, count: int) -> Iterator[Timing]:
    times = []
    for key in subject.new_keys():
        with signing.Signer(key) as signer:
            signer.reserve(count)
            sign = functools.partial(signer.sign, message)
            verify = functools.partial(signer.public_key.verify, sign(), message)
            times.append([repeated(call, count) for call in (sign, verify)])
    for operation, turns in zip(("sign", "verify"), zip(*times, strict=True), strict=True):
        yield Timing(operation, "Python", 1, min(turns), large=count == 1)


def repeated(call: Callable[[], object], count: int) -> float:
    return best(lambda _: [call() for _ in range(count)], count, turns=1)


def python(subject: Subject) -> Iterator[Timing]:
    generate = functools.partial(signing.generate, subject.params)
    yield Timing("make", "Python", 1, best(lambda _: generate(fresh()), turns=9))
    seal = functools.partial(generate, recipients="vault.pub", issuer="issuer.key")
    yield Timing("seal", "Python", 1, best(lambda _: seal(fresh())))
    sealed = subject.new_keys(*SEALED, suffix=".sealed")
    unseal = functools.partial(signing.unseal, recipient="vault.key", trust="issuer.pub")
    yield Timing("open", "Python", 1, best(lambda turn: unseal(sealed[turn])))
    yield from python_signing(subject, bytes(32), min(subject.many("sign"), 500))
    yield from python_signing(subject, Path("large").read_bytes(), 1)
    if not subject.is_stateless:
        signers = [signing.Signer(key) for key in subject.new_keys()]
        yield Timing("advance", "Python", 1, best(lambda turn: signers[turn].advance(ADVANCE_TO)))


def signing_by_command(subject: Subject, messages: list[str]) -> Iterator[Timing]:
    keys = subject.new_keys()
    folders = [fresh() for _ in keys]

    def sign(turn: int) -> None:
        keygrove("sign", "--key", keys[turn], "--out-dir", folders[turn], *messages)

    # Where signing is slow, so few signatures would show only the program's start.
    claims = (
        messages if len(messages) == 1 else messages * (subject.many("verify") // len(messages))
    )

    def verify(turn: int) -> None:
        key = ("--pub", keys[turn].with_suffix(".pub"), "--params", subject.params)
        keygrove("verify", *key, "--sig-dir", folders[turn], *claims)

    for work, count in ((sign, len(messages)), (verify, len(claims))):
        seconds = best(work, count)
        yield Timing(work.__name__, "command", count, seconds, messages == ["large"])


def making_by_command(subject: Subject, count: int) -> Iterator[Timing]:
    for operation, interface, flags in (
        ("make", "command", ()),
        ("make", "gRPC", SERVER),
        ("seal", "command", SEALED),
        ("seal", "gRPC", (*SERVER, *SEALED[:2])),
    ):
        yield Timing(operation, interface, count, repeated_gen(subject, count, flags))


def repeated_gen(subject: Subject, count: int, flags: tuple[str, ...]) -> float:
    return best(lambda _: subject.gen(count, *flags), count)


def fleet_by_command(subject: Subject, count: int) -> Iterator[Timing]:
    devices = Path(fresh())
    devices.write_text("".join(f"board-{number}\n" for number in range(count)))
    fleets = [fresh() for _ in range(TURNS)]
    provision = functools.partial(
        keygrove, "provision", "--devices", devices, "-p", subject.params, *SEALED
    )
    yield Timing(
        "provision", "command", count, best(lambda turn: provision("-o", fleets[turn]), count)
    )
    yield Timing(
        "provision", "gRPC", count, best(lambda _: provision("-o", fresh(), *SERVER), count)
    )
    yield Timing(
        "check", "command", count, best(lambda turn: keygrove("check", fleets[turn], *TRUST), count)
    )
    export = functools.partial(keygrove, "export", "--to", "csv", *TRUST)
    yield Timing(
        "export", "command", count, best(lambda turn: export(fleets[turn], "--out", fresh()), count)
    )
    if count > 1:
        take = functools.partial(keygrove, "take", "--device", "board-0")
        yield Timing("take", "command", 1, best(lambda turn: take(fleets[turn], "--out", fresh())))


def command(subject: Subject) -> Iterator[Timing]:
    for count in (1, subject.many("make")):
        yield from making_by_command(subject, count)
        yield from fleet_by_command(subject, count)
    small = [f"messages/{number}" for number in range(subject.many("sign"))]
    for messages in (small[:1], small, ["large"]):
        yield from signing_by_command(subject, messages)
    sealed = subject.new_keys(*SEALED, suffix=".sealed")
    unseal = functools.partial(keygrove, "unseal", "--key", "vault.key", *TRUST)
    yield Timing("open", "command", 1, best(lambda turn: unseal("--in", sealed[turn])))
    if not subject.is_stateless:
        keys = subject.new_keys()
        advance = functools.partial(keygrove, "advance", "--to", str(ADVANCE_TO))
        yield Timing("advance", "command", 1, best(lambda turn: advance("--key", keys[turn])))
