"""Describes what the commands do when they run: their JSON fields and their exit codes.

The facts have the form that declared_facts.py explains.
"""

import shutil
import subprocess

from conftest import CHECKOUT, SMALL, json_lines, run
from own_server import serving

JSON_TYPES = {
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
    type(None): "null",
}

POLICY = """version = 1
[callers.unix-socket]
methods = ["Estimate", "Submit", "Fetch", "Acknowledge", "Cancel", "ListOperations"]
params = ["*"]
recipients = ["*"]
max_batch = 1
compressions_per_day = 1e9
"""


class Observer:
    """Runs commands in one folder, and collects the facts."""

    def __init__(self, folder):
        self.folder = folder
        self.facts = set()

    def __call__(self, case, line):
        """`case` tells the uses of one command apart. Returns the JSON objects."""
        words = line.split()
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True)
        subject = f"{words[0]} {words[1]} ({case})"
        self.facts.add(f"{subject}: exits {done.returncode}")
        records = json_lines(done.stdout) if "--json" in words else []
        for record in records:
            for field, value in record.items():
                self.facts.add(f"{subject}: prints the {JSON_TYPES[type(value)]} {field}")
        return records


def _keys(see):
    key, pub = "keys/key-000000.key", "keys/key-000000.pub"
    see("one key", f"keygrove gen --json --params {SMALL} --out keys")
    see("dry run", f"keygrove gen --json --params {SMALL} --dry-run")
    see("name taken", f"keygrove gen --params {SMALL} --out keys")
    see("unknown flag", "keygrove gen --no-such-flag")
    see("one file", f"keygrove sign --json --key {key} --in list --out sig")
    see("valid", f"keygrove verify --json --pub {pub} --in list --sig sig")
    see("invalid", f"keygrove verify --json --pub {pub} --in {pub} --sig sig")
    see("private key", f"keygrove inspect --json {key}")
    see("public key", f"keygrove inspect --json {pub}")
    see("no key", "keygrove inspect list")
    see("to a file", f"keygrove pub --json --in {key} --to pem --out key.pem")
    see("root", f"keygrove cert --json --key {key} --subject CN=Root --out root.pem")
    # The flag is an upgrade step of CHANGELOG.md.
    see("to the end", f"keygrove advance --json --key {key} --to 32 --give-up-all")
    see("exhausted", f"keygrove sign --key {key} --in list --out late")


def _marks_and_passphrases(see):
    key = "bound/key-000000.key"
    (see.folder / "passphrase").write_text("secret\n")
    see("bound", f"keygrove gen --json --params {SMALL} --out bound --state-dir marks")
    see("bound key", f"keygrove inspect --json {key}")
    see("without its mark", f"keygrove sign --key {key} --in list --out unmarked")
    see("with its mark", f"keygrove sign --json --key {key} --state-dir marks list")
    see("set", f"keygrove passphrase --json --key {key} --new-passphrase-file passphrase")
    see("wrong", f"keygrove passphrase --key {key} --passphrase-file list --remove")


def _stateless_keys(see):
    params, key, pub = "SLH-DSA-SHA2-128f", "slh/key-000000.key", "slh/key-000000.pub"
    see("stateless", f"keygrove gen --json --params {params} --out slh")
    see("stateless", f"keygrove inspect --json {key}")
    see("stateless", f"keygrove sign --json --key {key} --context boot --in list --out slh.sig")
    verify = f"keygrove verify --json --pub {pub} --params {params} --in list --sig slh.sig"
    see("stateless", f"{verify} --context boot")
    see("other context", verify)


def _sealing_and_fleets(see):
    see("new", "keygrove recipient --json --out vault")
    see("new", "keygrove issuer --json --out factory")
    sealed = f"--params {SMALL} --recipient vault.pub --issuer factory.key"
    see("sealed", f"keygrove gen --json {sealed} --out sealed")
    unseal = "keygrove unseal --json --in sealed/key-000000.key.sealed --key vault.key"
    see("trusted", f"{unseal} --trust factory.pub")
    see("with a report", f"keygrove gen --json {sealed} --out root --report report")
    see("report", "keygrove check --json report --trust factory.pub")
    provision = f"keygrove provision --json --devices list {sealed} --out fleet"
    see("dry run", f"{provision} --dry-run")
    for plan in see("plan", f"{provision} --plan --trust-worker factory.pub"):
        part = f"--job {plan['job']} --part 0 --worker-key factory.key"
        see("first", f"keygrove provision-part --json {part}")
    see("whole list", provision)
    see("whole", "keygrove check --json fleet --trust factory.pub")
    see("to a file", "keygrove export --json fleet --to csv --out fleet.csv")
    damaged = shutil.copytree(see.folder / "fleet", see.folder / "damaged")
    see("first", "keygrove take --json fleet --device D0 --out taken")
    see("again", "keygrove take fleet --device D0 --out retaken")
    for file in damaged.glob("keys/*/*"):
        file.unlink()
    see("key missing", "keygrove check --json damaged")


def _lists(see):
    for each in see("all", "keygrove params --json"):
        see.facts.add(f"parameter set {each['name']}: is {each['scheme']} with {each['hash']}")
    for each in see("experimental", "keygrove params --json --experimental"):
        see.facts.add(f"parameter set {each['name']}: is {each['scheme']} with {each['hash']}")
    see("all", "keygrove devices --json")
    see("one case", f"keygrove bench --json --params {SMALL} --backend portable --threads 1")
    shutil.copy(CHECKOUT / "tests/fixtures/v1-bench.jsonl", see.folder / "measured")
    see("comparison", "keygrove bench --json --compare measured")


def _server(see):
    config, address = see.folder / "config", f"unix:{see.folder}/socket"
    run("keygroved", "init", config)
    see("no server", f"keygrove params --server {address}")
    see("no server", "keygroved health --config config")
    see("no policy", "keygroved check-policy list")
    (config / "policy.toml").write_text(POLICY)
    with serving(config, address):
        see("refused", f"keygrove params --server {address}")
        see("on a server", f"keygrove gen --json --server {address} --params {SMALL} --out remote")
        for operation in see("all", f"keygrove operations --json --server {address}"):
            see("one", f"keygrove operations --json --server {address} --cancel {operation['id']}")
        see("no admin", f"keygrove quotas --server {address}")
    (config / "policy.toml").write_text(f"{POLICY}admin = true\n")
    with serving(config, address):
        see("admin", f"keygrove operations --json --server {address} --all")
        see("admin", f"keygrove quotas --json --server {address}")
    see("verify", "keygroved audit verify --json --config config")


def observed_facts(folder):
    (folder / "list").write_text("device_id\nD0\n")
    see = Observer(folder)
    parts = (_keys, _marks_and_passphrases, _stateless_keys, _sealing_and_fleets, _lists, _server)
    for part in parts:
        part(see)
    return see.facts
