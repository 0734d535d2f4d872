"""`keygrove params` lists the sets that fit a need."""

import subprocess

from conftest import json_lines, run

LMS = "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8"


def listed(*flags):
    return {line["name"]: line for line in json_lines(run("keygrove", "params", "--json", *flags))}


def test_exactly_the_sets_that_fit_are_listed_smallest_first_with_hss():
    every = listed()
    fitting = listed("--signatures", 2**20, "--max-signature-bytes", 7856)
    assert {name for name in fitting if "," not in name} == {
        name
        for name, line in every.items()
        if int(line["signatures"]) >= 2**20 and line["signature_bytes"] <= 7856
    }
    assert {"SLH-DSA-SHA2-128s", f"{LMS},{LMS}"} <= set(fitting)
    assert f"{LMS},{LMS},{LMS}" not in fitting
    sizes = [line["signature_bytes"] for line in fitting.values()]
    assert sizes == sorted(sizes) and sizes[-1] == 7856
    tall = fitting["LMS_SHA256_M32_H20/LMOTS_SHA256_N32_W8"]
    assert tall["key_seconds"] > 10 * fitting[f"{LMS},{LMS}"]["key_seconds"] > 0


def test_the_verifiers_work_counts_chains_leaf_and_path():
    # 505.9 chain steps of 4 compressions, and 66 + 10 nodes of 3 PRFs and an H of 3.
    assert listed()["XMSS-SHA2_10_256"]["verify_compressions"] == round(505.9 * 4 + 76 * 6)


def test_a_need_that_nothing_meets_or_that_is_no_number_is_said():
    assert listed("--max-signature-bytes", 10) == {}
    for text in ("0", "1e6", "-5"):
        done = subprocess.run(["keygrove", "params", f"--signatures={text}"], capture_output=True)
        assert (done.returncode, b"whole number" in done.stderr) == (2, True)
