"""The metrics endpoint and the alert rules, against the real Prometheus and promtool."""

import json
import re
import shutil
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from conftest import CHECKOUT, SMALL, run
from own_server import free_port
from site_of_callers import Site, attempt, eventually
from stations.line import FLEET, Line

ALERTS = CHECKOUT / "deploy/prometheus/alerts.yaml"
RULES = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
needs_prometheus = pytest.mark.skipif(
    shutil.which("promtool") is None, reason="no promtool; tools/test gets it where there is apt"
)


def get(address, path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{address}{path}", timeout=60) as response:
        return response.read().decode()


def listening_ports(pid):
    links = {str(each.readlink()) for each in Path(f"/proc/{pid}/fd").iterdir() if each.exists()}
    tables = (table.read_text() for table in Path("/proc/net").glob("tcp*"))
    rows = (line.split() for table in tables for line in table.splitlines()[1:])
    return {
        int(row[1][-4:], 16) for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in links
    }


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, "alice")


def test_there_is_no_endpoint_unless_it_is_asked_for(site):
    own, metrics = int(site.address.split(":")[1]), free_port()
    with site.serving() as server:
        try:
            assert listening_ports(server.pid) == {own}
        except PermissionError:
            pytest.skip("only root may look at the server's descriptors")
    with site.serving("--metrics-listen", f"127.0.0.1:{metrics}") as server:
        assert listening_ports(server.pid) == {own, metrics}


def test_silent_connections_hold_up_no_scrape_and_no_two_families_share_a_name(site):
    port = free_port()
    with site.serving("--metrics-listen", f"127.0.0.1:{port}"), ExitStack() as stack:
        run("keygrove", "params", *site.flags("alice"))
        eventually(lambda: "keygrove_ready" in get(f"127.0.0.1:{port}", "/metrics"))
        *_, scrape = (
            stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=10))
            for _ in range(7)
        )
        scrape.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        text = stack.enter_context(scrape.makefile()).read()
    names = re.findall(r"^# TYPE (\w+?)(?:_total)? ", text, re.MULTILINE)
    assert "keygrove_calls" in names and len(names) == len(set(names))


def test_the_endpoint_serves_only_metrics_and_no_callers_text(site):
    address = f"localhost:{free_port()}"
    with site.serving("--metrics-listen", address):
        run("keygrove", "gen", "-p", SMALL, "-o", site.folder / "keys", *site.flags("alice"))
        text = get(address, "/metrics")
        assert 'keygrove_calls_total{code="OK",method="Submit"} 1' in text
        assert "alice" not in text
        for path in ("/", "/policy.toml"):
            with pytest.raises(urllib.error.HTTPError, match="404"):
                get(address, path)


def test_refusals_and_limits_show_before_the_line_stops(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = Line(tmp_path / "site", "--max-devices=4", stations=())
    line.add_caller("one", None, "--station", FLEET, "--max-devices=1")

    def failures():
        kinds = "identity", "policy", "limit", "internal"
        return [line.metric(f'keygrove_call_failures_total{{kind="{kind}"}}') for kind in kinds]

    with line.serving():
        assert failures() == [0, 0, 0, 0]
        line.take("A1")
        line.why_not("A2", code=3)
        line.why_not("A2", "office", code=3)
        line.operate("revoke", "--name=office")
        line.why_not("A2", "office", code=3)
        eventually(lambda: failures() == [1, 1, 1, 0])
        assert line.metric(f'keygrove_fleet_used_ratio{{fleet="{FLEET}"}}') == 0.25
        assert line.metric(f'keygrove_station_used_ratio{{fleet="{FLEET}"}}') == 1
        share = line.metric("keygrove_quota_used_ratio")
        line.edit_policy("1e14", repr(2 * share * 1e14))
        eventually(lambda: line.metric("keygrove_quota_used_ratio") == pytest.approx(0.5))


def test_an_address_that_cannot_be_used_stops_the_server(site):
    serve = ("keygroved", "serve", "--config", site.config, "--listen", site.address)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for address, code in [
            (f"127.0.0.1:{taken.getsockname()[1]}", 5),
            ("9464", 2),
            ("unix:9", 2),
        ]:
            refused = attempt(*serve, "--metrics-listen", address, timeout=60)
            assert (refused.returncode, "metrics" in refused.stderr) == (code, True)


@needs_prometheus
def test_prometheus_scrapes_the_server_and_raises_its_alerts(site, tmp_path):
    target, own = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
    configuration = {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": [str(ALERTS)],
        "scrape_configs": [{"job_name": "keygrove", "static_configs": [{"targets": [target]}]}],
    }
    (tmp_path / "prometheus.yaml").write_text(yaml.safe_dump(configuration))

    def query(expression):
        try:
            answer = get(own, "/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
        except OSError:  # It is still starting.
            return []
        return json.loads(answer)["data"]["result"]

    def alerts():
        return {each["metric"]["alertname"] for each in query("ALERTS")}

    with ExitStack() as stack:
        stack.enter_context(site.serving("--metrics-listen", target))
        words = ["prometheus", "--config.file=prometheus.yaml", f"--web.listen-address={own}"]
        child = subprocess.Popen(words, cwd=tmp_path, stderr=subprocess.DEVNULL)
        stack.enter_context(child)
        stack.callback(child.kill)
        run("keygrove", "gen", "-p", SMALL, "-n", 3, "-o", tmp_path / "keys", *site.flags("alice"))
        eventually(
            lambda: query(
                "sum(keygrove_keys_released_total) == 3 and on() sum(keygrove_ready) == 1"
            )
        )
        assert not alerts() - {"KeygroveDown"}, "only a slow scrape may have begun an alert"

        run("keygroved", "renew", "--config", site.config, "--days", 7)
        site.edit_policy("version = 1", "version = one")
        expected = {"KeygroveNotReady", "KeygroveReloadFailed", "KeygroveCertificateExpires"}
        eventually(lambda: alerts() == expected)
        run("promtool", "check", "metrics", input=get(target, "/metrics"))


@needs_prometheus
def test_promtool_accepts_the_rules_and_each_fires_when_it_should(tmp_path):
    run("promtool", "check", "rules", ALERTS)
    # Each alert's series, and its values a minute apart when all is well and when it is not.
    cases = {
        "KeygroveDown": ('up{job="keygrove"}', "1+0x9", "0+0x9"),
        "KeygroveNotReady": ("keygrove_ready", "1 1 1 1 1 1 1 1 0 0", "0+0x9"),
        "KeygroveStalled": ("keygrove_metrics_time_seconds", "0+60x9", "0+0x9"),
        "KeygroveReloadFailed": ("keygrove_reload_failed", "0+0x9", "1+0x9"),
        "KeygroveDeviceRetired": ("keygrove_device_faults_total", "0+0x9", "1+0x9"),
        "KeygroveCertificateExpires": (
            "keygrove_certificate_expiry_seconds",
            "3000000+0x9",
            "2000000+0x9",
        ),
        "KeygroveHeldKeyRunsLow": ('keygrove_held_key_remaining{key="a"}', "129+0x9", "128+0x9"),
        "KeygroveHeldKeyRunsOut": ('keygrove_held_key_remaining{key="a"}', "999-3x9", "999-4x9"),
        "KeygroveHeldKeyRefuses": ("keygrove_held_key_signs", "1+0x9", "0+0x9"),
        "KeygroveCallerExpires": ("keygrove_callers_expiring", "0+0x9", "1+0x9"),
        "KeygroveRefusesCalls": ('keygrove_call_failures_total{kind="policy"}', "3+0x9", "0 1+0x8"),
        "KeygroveInternalErrors": (
            'keygrove_call_failures_total{kind="internal"}',
            "3+0x9",
            "0 1+0x8",
        ),
        "KeygroveQuotaRunsLow": ("keygrove_quota_used_ratio", "0.7+0x9", "0.8+0x9"),
        "KeygroveFleetRunsLow": ("keygrove_station_used_ratio", "0.8+0x9", "0.9+0x9"),
    }
    capacity = {"series": 'keygrove_held_key_capacity{key="a"}', "values": "1024+0x9"}
    assert set(cases) == {rule["alert"] for rule in RULES}
    firing = 'count by (alertname) (ALERTS{alertstate="firing"})'
    tests = []
    for alert, (series, *courses) in cases.items():
        for values, samples in zip(
            courses, ([], [{"labels": f'{{alertname="{alert}"}}', "value": 1}]), strict=True
        ):
            tests.append(
                {
                    "interval": "1m",
                    "input_series": [{"series": series, "values": values}, capacity],
                    "promql_expr_test": [
                        {"expr": firing, "eval_time": "9m", "exp_samples": samples}
                    ],
                }
            )
    (tmp_path / "tests.yaml").write_text(
        yaml.safe_dump({"rule_files": [str(ALERTS)], "tests": tests})
    )
    run("promtool", "test", "rules", tmp_path / "tests.yaml")


def test_the_rules_name_only_metrics_that_the_server_defines():
    defined = (CHECKOUT / "service/metrics.cc").read_text()
    for name in re.findall(r"keygrove_(\w+)", " ".join(rule["expr"] for rule in RULES)):
        assert f'"{name}"' in defined
