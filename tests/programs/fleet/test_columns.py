"""A list's other columns reach the export, and the export reads back as a list."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, json_lines, run
from factory_support import attempt, record, refused
from stations.line import Line

PROVISION = "provision", "--devices=list", "--params", SMALL, "--out=fleet"
EXPORT = "export", "fleet", "--trust-anyone"
OWN = ["device_id", "params", "public_key", "taken"]
FORMULAS = ["=1+1", "+49 30 1234", "-3 dB", "@SUM(A1)", "'=x"]
TEXTS = ["0042", "'quoted", 'a,"b";c', "é", "one\nB9,b,c,d,e", ""]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def provision(text, *flags):
    Path("list").write_text(text)
    done = attempt(*PROVISION, *flags)
    assert done.returncode == 0, done.stderr
    return done.stderr


def export(form, *flags):
    return run("keygrove", *EXPORT, "--to", form, "-o-", *flags)


def others(*flags, form="csv"):
    """The export's rows, with their ids in place of its own columns."""
    rows = csv.reader(io.StringIO(export(form, *flags)))
    return [[row[0], *row[len(OWN) :]] for row in rows]


def with_notes(notes):
    rows = ({"device_id": f"A{at}", " =note\n": note} for at, note in enumerate(notes))
    return "".join(json.dumps(row) + "\n" for row in rows)


def test_each_form_has_the_columns_of_every_list_in_their_order():
    provision("Model;device_id;lot;lot;\ncamera;A1;0042;b;\ngateway;A2;;;spare\n")
    provision('[{"device_id": "A3", "lot": 7.50, "radio": {"macs": ["00:1b"], "on": true}}]')
    assert others() == [
        ["device_id", "Model", "lot", "lot_2", "column_5", "radio.macs.0", "radio.on"],
        ["A1", "camera", "0042", "b", "", "", ""],
        ["A2", "gateway", "", "", "spare", "", ""],
        ["A3", "", "7.50", "", "", "00:1b", "true"],
    ]
    first, _, last = json_lines(export("jsonl"))
    assert first.items() >= {"device_id": "A1", "Model": "camera", "lot": "0042"}.items()
    assert (last["radio.macs.0"], "Model" in last) == ("00:1b", False)
    assert others("--no-columns") == [["device_id"], ["A1"], ["A2"], ["A3"]]


def test_no_column_takes_the_place_of_one_of_the_exports_own():
    provision("sn,device_id,public_key,state,list_state\nA1,x,y,new,z\n", "--id-column=sn")
    (line,) = json_lines(export("jsonl"))
    assert (line["device_id"], line["state"], len(line["public_key"])) == ("A1", "current", 104)
    renamed = ["list_device_id", "list_public_key", "list_list_state", "list_state"]
    assert [line[name] for name in renamed] == ["x", "y", "new", "z"]
    assert others()[0][1:] == renamed


def test_no_cell_runs_as_a_formula_unless_that_is_asked_for():
    provision(with_notes(FORMULAS + TEXTS))

    def cells(*flags, form="csv"):
        return [row[1] for row in others(*flags, form=form)]

    marked = ["'=note", *(f"'{each}" for each in FORMULAS)]
    assert cells() == marked + TEXTS
    assert cells(form="spreadsheet") == [*marked, "'0042", "''quoted", *TEXTS[2:]]
    assert cells("--plain-ids") == ["=note", *FORMULAS, *TEXTS]
    assert [line["=note"] for line in json_lines(export("jsonl"))] == FORMULAS + TEXTS


@pytest.mark.parametrize("form", ["csv", "spreadsheet", "jsonl"])
def test_an_export_reads_back_as_the_same_devices_with_the_same_columns(form):
    notes = [*FORMULAS, *TEXTS]
    provision(with_notes([*notes, "scrapped"]))
    record("provision", "--out=fleet", "--replace=A0")
    record("retire", "fleet", f"--device=A{len(notes)}", "--reason=cracked")
    before, text = sorted(others()), export(form)
    assert provision(text) == ""
    assert sorted(others()) == before
    shutil.rmtree("fleet")
    provision(text)
    assert sorted(others()) == before and len(before) == 1 + len(notes)


def test_a_column_that_may_hold_secrets_is_kept_only_by_name():
    text = "device_id,lot,WiFi Password,AppKey,Key ID,SIM PIN\nA1,7,hunter2,c0ffee99,k1,s3same\n"
    told = provision(text)
    assert told.count("suggests a secret") == 3
    stored = Path("fleet/manifest.jsonl").read_text() + told
    assert not [secret for secret in ("hunter2", "c0ffee99", "s3same") if secret in stored]
    assert others() == [["device_id", "lot", "Key ID"], ["A1", "7", "k1"]]
    shutil.rmtree("fleet")
    refused('no other column "lto"', *PROVISION, "--keep-column=lto")
    provision(text, "--keep-column", "app key")
    assert others() == [["device_id", "AppKey"], ["A1", "c0ffee99"]]
    shutil.rmtree("fleet")
    provision(text, "--no-columns")
    assert json_lines(Path("fleet/manifest.jsonl").read_text())[0]["version"] == 1


def test_long_columns_are_kept_up_to_their_limit_and_take_still_uses_the_index():
    Path("list").write_text(with_notes(["x" * 16_400]))
    refused("--no-columns", *PROVISION)
    provision(with_notes(["x" * 16_300, "y" * 5000]))
    assert attempt("take", "fleet", "--device=A0", "--out=key").stderr == ""
    assert [len(row[1]) for row in others()[1:]] == [16_300, 5000]


def test_text_in_another_encoding_does_not_stop_a_list_and_is_named():
    Path("list").write_bytes("device_id,note\nA1,Größe\n".encode("cp1252"))
    assert "line 2 has text in some other encoding" in attempt(*PROVISION).stderr
    assert others()[1][1].startswith("Gr\N{REPLACEMENT CHARACTER}")


def test_a_corrected_list_changes_no_key_and_gives_its_columns_to_the_export():
    provision("device_id,mac\nA1,typo\nA2,two\n")
    assert "in 1 of its rows" in provision("device_id,mac\nA1,one\nA2,two\n")
    assert others()[1] == ["A1", "typo"]
    record(*EXPORT, "--to=jsonl", "--out=monday")
    Path("list").write_text("sn,mac\nA1,one\nB9,stranger\n")
    joined = "--devices=list", "--id-column=sn"
    assert others(*joined)[1:] == [["A1", "one"], ["A2", "two"]]
    assert [each["mac"] for each in json_lines(export("jsonl", *joined, "--since=monday"))] == [
        "one"
    ]
    assert "lacks 1 of" in attempt(*EXPORT, "--to=csv", "-o-", *joined).stderr
    Path("list").write_text("sn,mac\nA1,one\nA1,other\n")
    refused("line 3", *EXPORT, "--to=csv", "-o-", *joined)


def test_an_export_to_which_someone_has_added_a_column_is_not_replaced():
    provision("device_id,lot\nA1,7\n")
    for _ in range(2):
        record(*EXPORT, "--to=csv", "--out=keys.csv")
    edited = Path("keys.csv").read_text().replace(",lot\n", ",lot,buyer\n")
    Path("keys.csv").write_text(edited)
    refused('a column "buyer"', *EXPORT, "--to=csv", "--out=keys.csv")
    assert Path("keys.csv").read_text() == edited


def test_the_issuer_signs_the_columns_and_takes_no_others_from_a_worker(recipient):
    record("issuer", "--out=factory")
    signed = "--issuer=factory.key", "--recipient", recipient, "--trust-any-worker"
    Path("list").write_text("device_id,mac\nA1,genuine\n")
    job = record(*PROVISION, *signed, "--plan")["job"]
    record("provision-part", "--job", job, "--part=0", "--worker-key=factory.key")

    def change(file, old, new):
        Path(file).write_text(Path(file).read_text().replace(old, new))

    change(f"{job}/done-0/entries.jsonl", "genuine", "planted")
    refused("Someone may have put them there", *PROVISION, *signed)
    change(f"{job}/done-0/entries.jsonl", "planted", "genuine")
    assert record(*PROVISION, *signed)["had_a_key"] == 1
    assert others()[1] == ["A1", "genuine"]
    change("fleet/manifest.jsonl", "genuine", "planted")
    refused("was changed", *EXPORT, "--to=csv", "-o-")


def test_a_servers_export_gets_its_columns_from_a_list(tmp_path):
    line = Line(tmp_path)
    Path("list").write_text("device_id,model\nA1,=camera\nA3,gateway\n")
    with line.serving():
        for device in ("A1", "A2"):
            line.take(device)
        assert [each.get("model") for each in line.export("--devices=list")] == ["=camera", None]
        text = run("keygrove", "export", *line.at("office"), "--to=csv", "-o-", "--devices=list")
    assert [row["model"] for row in csv.DictReader(io.StringIO(text))] == ["'=camera", ""]


def test_the_stored_columns_recipients_and_part_are_read():
    shutil.copytree(CHECKOUT / "tests/fixtures/v4-fleet", "fleet")
    run("keygrove", "check", "fleet", "--trust-anyone")
    record("adopt", "--fleet=fleet")
    shutil.copytree(CHECKOUT / "tests/fixtures/v5-job-columns", "fleet/.work/job")
    record("provision-part", "--job=fleet/.work/job", "--part=0")
    assert record("provision", "--out=fleet", "--replace=A1")["made"] == 1
    assert sorted(others()[1:]) == [["A1", "caméra", "0042"], ["B2", "gateway", "0043"]]
