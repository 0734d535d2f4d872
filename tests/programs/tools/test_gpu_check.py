"""gpu-check's verdicts, limits and report, on a bundle whose programs are scripts.

The scripted `keygrove` runs the real one on the CPU and calls that a card.
"""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from conftest import CHECKOUT, run

GOOD_CARD = '{"backend":"cuda","available":true,"name":"cuda:0","description":"Mock","reason":""}'
BAD_CARD = '{"backend":"cuda","available":false,"name":"cuda:1","reason":"it is \\"sick\\""}'
ONE_TEST = "echo '[       OK ] Card.First/real (12 ms)'"
# As Google Benchmark leaves its file when it is killed in the second case.
CUT_BENCHMARKS = """{
  "context": {
    "caches": [
      {
        "level": 1
      }
    ]
  },
  "benchmarks": [
    {
      "run_name": "first",
      "keys/s": 1.4e+04,
      "of_ceiling": NaN
    },
    {
      "run_name": "sec"""


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/usr/bin/env bash\nset -o pipefail\n{body}\n")
    path.chmod(0o755)


def keygrove_with(cards, before=""):
    listing = "\n".join(cards)
    return f"""
[[ $1 == devices ]] && exec echo '{listing}'
{before}
arguments=()
for word; do
  [[ $word == cuda && ${{arguments[-1]}} == --backend ]] && word=cpu
  arguments+=("$word")
done
{shutil.which("keygrove")} "${{arguments[@]}}" | sed -E 's/"backend":"[^"]*"/"backend":"cuda"/'
"""


class Bundle:
    def __init__(self, folder, **programs):
        self.report_file = folder / "report.json"
        self.scratch = folder / "scratch"
        self.scratch.mkdir()
        self.script = folder / "gpu-check"
        programs = {
            "keygrove": keygrove_with([GOOD_CARD]),
            "keygroved": f"exec {shutil.which('keygroved')} ${{@/--require-gpu}}",
            "card_test": ONE_TEST,
        } | programs
        for name, body in programs.items():
            write_script(folder / "tree/bin" / name, body)
        run("tar", "-cf", folder / "programs.tar.zst", "-C", folder / "tree", ".")
        write_script(folder / "zstd/bin/zstd", 'cat "${@: -1}"')
        shutil.copy(CHECKOUT / "tools/gpu/check.sh", self.script)
        shutil.copy(CHECKOUT / "tools/gpu/stages.sh", folder)

    def start(self, *flags):
        path = f"{self.script.parent}/tree/bin:/usr/bin:/bin"
        environment = {"PATH": path, "TMPDIR": str(self.scratch)}
        return subprocess.Popen([self.script, *flags, self.report_file], env=environment)

    def report(self):
        return json.loads(self.report_file.read_text(), parse_constant=pytest.fail)

    def check(self, *flags):
        """Returns the report's stages."""
        status = self.start(*flags).wait(timeout=300)
        report = self.report()
        assert (status, report["verdict"]) in [(0, "passed"), (1, "failed")]
        verdicts = [stage["verdict"] for stage in report["stages"].values()]
        assert ("failed" in verdicts) == (status == 1)
        assert list(self.scratch.iterdir()) == []
        return report["stages"]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_healthy_machine_passes_and_is_described(tmp_path):
    smi = "echo '580.1, Mock \"A\", GPU-1'; echo '580.1, Mock B, GPU-2'"
    bundle = Bundle(tmp_path, **{"nvidia-smi": smi})
    named = ["tests", "commands", "server", "gen", "provision"]
    stages = bundle.check("--keys", "5", "--only", ",".join([*named, "vectors"]))
    assert [stages[name]["verdict"] for name in named] == ["passed"] * len(named)
    assert stages["vectors"]["verdict"] == "skipped"
    assert "without the vectors" in stages["vectors"]["reason"]
    assert [batch["keys"] for batch in stages["provision"]["details"]] == [1, 5]
    report = bundle.report()
    assert (report["driver"], report["cards"]) == ("580.1", ['Mock "A", GPU-1', "Mock B, GPU-2"])
    assert report["cpu"] in Path("/proc/cpuinfo").read_text()
    assert report["cpu"]
    assert report["cores"] == len(os.sched_getaffinity(0))


def test_the_steady_rate_leaves_out_the_waking(tmp_path):
    slow = '[[ $1 == gen ]] && sleep 2; [[ $* == *"--count 21"* ]] && sleep 4'
    bundle = Bundle(tmp_path, keygrove=keygrove_with([GOOD_CARD], slow))
    one, batch = bundle.check("--only", "gen", "--keys", "21")["gen"]["details"]
    assert one["milliseconds"] >= 2000
    assert "steady_keys_per_second" not in one
    steady = batch["milliseconds"] - one["milliseconds"]
    assert batch["steady_keys_per_second"] == 20_000 // steady


def test_one_unusable_card_fails_the_run_and_the_others_are_still_tested(tmp_path):
    stages = Bundle(tmp_path, keygrove=keygrove_with([GOOD_CARD, BAD_CARD])).check(
        "--only", "tests"
    )
    assert stages["devices"]["verdict"] == "failed"
    assert "cuda:1 cannot be used" in stages["devices"]["reason"]
    assert stages["devices"]["details"][1]["reason"] == 'it is "sick"'
    assert stages["tests"]["verdict"] == "passed"


def test_a_retired_card_fails_a_command_that_succeeds(tmp_path):
    warning = "[[ $1 == gen ]] && echo 'keygrove: warning: cuda:1 was taken out of use' >&2"
    stages = Bundle(tmp_path, keygrove=keygrove_with([GOOD_CARD], warning)).check("--only", "gen")
    assert stages["gen"]["verdict"] == "failed"
    assert "cuda:1 was taken out of use" in stages["gen"]["reason"]


def test_signatures_that_differ_from_the_cpus_fail(tmp_path):
    hedged = '[[ $* == "sign --backend cuda"* ]] && set -- ${@/--deterministic}'
    bundle = Bundle(tmp_path, keygrove=keygrove_with([GOOD_CARD], hedged))
    commands = bundle.check("--only", "commands")["commands"]
    assert commands["reason"] == "the card and the CPU differ in a signature of SLH-DSA-SHA2-128f"


@pytest.mark.parametrize(
    "body",
    [
        f"{ONE_TEST}; echo '[  SKIPPED ] Card.Second/real (0 ms)'",
        f"{ONE_TEST}; printf '\\377\\001\"\\\\ crash'; exit 3",
        "echo '[  PASSED  ] 0 tests.'",
    ],
)
def test_tests_that_skip_crash_or_are_missing_fail(tmp_path, body):
    assert Bundle(tmp_path, card_test=body).check("--only", "tests")["tests"]["verdict"] == "failed"


def test_a_sanitizers_finding_fails_its_stage_alone(tmp_path):
    sanitizer = 'tool=$2; shift 4; "$@" && [[ $tool != racecheck ]]'
    bundle = Bundle(tmp_path, **{"compute-sanitizer": sanitizer})
    names = ["memcheck", "racecheck", "synccheck"]
    stages = bundle.check("--only", ",".join(names))
    assert [stages[name]["verdict"] for name in names] == ["passed", "failed", "passed"]


def test_a_skipped_benchmark_fails(tmp_path):
    text = CUT_BENCHMARKS + 'ond",\n      "skipped": true\n    }\n  ]\n}'
    bundle = Bundle(tmp_path, gpu=f"echo '{text}' >\"${{1#*=}}\"")
    benchmarks = bundle.check("--only", "benchmarks")["benchmarks"]
    assert (benchmarks["verdict"], len(benchmarks["details"])) == ("failed", 2)


def test_a_stage_that_hangs_is_stopped_and_keeps_its_finished_cases(tmp_path):
    hang = (
        f"echo '{CUT_BENCHMARKS}' >\"${{1#*=}}\"; trap '' TERM; echo $$ >{tmp_path}/pid; sleep 999"
    )
    stages = Bundle(tmp_path, gpu=hang).check("--seconds", "10", "--only", "benchmarks,memcheck")
    assert "killed after" in stages["benchmarks"]["reason"]
    assert stages["benchmarks"]["details"] == [
        {"run_name": "first", "keys/s": 14000, "of_ceiling": None}
    ]
    assert stages["memcheck"]["verdict"] == "failed"
    wait_until(lambda: has_ended((tmp_path / "pid").read_text().strip()))


@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_a_run_that_is_cut_short_leaves_the_finished_stages(tmp_path, stop):
    pid_file = tmp_path / "pid"
    bundle = Bundle(
        tmp_path, gpu=f"echo $$ >{pid_file}.new; mv {pid_file}{{.new,}}; exec sleep 999"
    )
    process = bundle.start("--only", "tests,benchmarks")
    wait_until(pid_file.exists)
    pid = int(pid_file.read_text())
    getattr(process, stop)()
    assert process.wait(timeout=60) < 0
    if stop == "kill":
        os.kill(pid, 9)
    wait_until(lambda: has_ended(pid))
    report = bundle.report()
    assert report["verdict"] == "incomplete"
    assert report["stages"]["tests"]["details"] == [
        {"name": "Card.First/real", "verdict": "passed", "milliseconds": 12}
    ]
    assert "benchmarks" not in report["stages"]


@pytest.mark.parametrize("flags", [["--only", "test"], ["--keys", "1"], ["--seconds"], ["-x"]])
def test_bad_usage_is_refused(tmp_path, flags):
    bundle = Bundle(tmp_path)
    assert bundle.start(*flags).wait() == 2
    assert not bundle.report_file.exists()
