"""Each shell completes set names, formats and profiles."""

import shlex
import shutil

import pytest
from conftest import run

CASES = [
    (["gen", "--params", "XMSS-SHA2_16_1"], ["XMSS-SHA2_16_192"]),
    (["provision", "-p", "XMSS-SHAKE_10_"], ["XMSS-SHAKE_10_256", "XMSS-SHAKE_10_512"]),
    (["verify", "--params", "SLH-DSA-SHA2-192-"], ["SLH-DSA-SHA2-192-24"]),
    (["gen", "--format", "pk"], ["pkcs8"]),
    (["gen", "--format", "bo"], ["botan", "bouncycastle"]),
    (["sign", "--profile", "m"], ["mbedtls"]),
    (["pub", "--to", "p"], ["pem"]),
]


def in_bash(words):
    script = run("keygrove", "completions", "bash")
    script += f"COMP_WORDS=(keygrove {shlex.join(words)}); COMP_CWORD={len(words)}; _keygrove\n"
    return run("bash", "-c", script + 'echo "${COMPREPLY[@]}"').split()


def in_zsh(words):
    """With zsh's own parser, but a stand-in for compadd, which needs a terminal."""
    script = 'compset() { :; }; compadd() { shift 2; print -l -- "${(@M)@:#$PREFIX*}"; }\n'
    script += (
        f"words=(keygrove {shlex.join(words)}); CURRENT={len(words) + 1}; PREFIX={words[-1]}\n"
    )
    return run("zsh", "-fc", f"{script}() {{\n{run('keygrove', 'completions', 'zsh')}}}").split()


def in_fish(words):
    line = shlex.quote(" ".join(["keygrove", *words]))
    script = f"keygrove completions fish | source; complete -C {line}"
    return [offer.split("\t")[0] for offer in run("fish", "--no-config", "-c", script).splitlines()]


@pytest.mark.parametrize("complete", [in_bash, in_zsh, in_fish])
def test_a_flags_values_are_offered(complete):
    shell = complete.__name__.removeprefix("in_")
    if not shutil.which(shell):
        pytest.skip(f"there is no {shell}")
    for words, offered in CASES:
        assert sorted(complete(words)) == offered


def test_bash_completes_after_an_equals_sign_or_a_comma_and_in_any_case():
    level = "LMS_SHAKE_M24_H25/LMOTS_SHAKE_N24_W"
    assert in_bash(["gen", "--profile", "=", "CAL"]) == ["caliptra"]
    assert in_bash(["gen", "-p", f"{level}1,{level}"]) == [f"{level}1,{level}{w}" for w in "1248"]
    assert in_bash(["gen", "--out", ""]) == []
