"""What a caller with `admin = true` can and cannot do, and the audit record that a key names."""

import pytest
from conftest import SMALL, json_lines, run
from site_of_callers import ENDLESS, Site, attempt

import keygrove


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path, "alice", "bob", "operator")
    site.edit_policy('[callers."operator"]', '[callers."operator"]\nadmin = true')
    with site.serving("--threads", "1"):
        yield site


def audit(site):
    return json_lines("".join(file.read_text() for file in site.config.glob("state/audit/*")))


def finished(client, recipient, count=2):
    operation = client.submit(keygrove.KeySpec(SMALL, [recipient], count), "finished")
    assert list(client.watch(operation.id))[-1].state == "succeeded"
    return operation


def test_an_admin_lists_and_cancels_anyones_operations_and_is_audited(site, recipient):
    with site.client("alice") as alice, site.client("bob") as bob:
        done = finished(alice, recipient)
        endless = bob.submit(keygrove.KeySpec(ENDLESS, [recipient]), "endless")
        operations = ("keygrove", "operations", "--json", *site.flags("operator"))
        assert run(*operations) == ""
        listed = json_lines(run(*operations, "--all"))
        assert [(each["id"], each["caller"], each["state"]) for each in listed] == [
            (endless.id, "bob", "running"),
            (done.id, "alice", "succeeded"),
        ]
        (cancelled,) = json_lines(run(*operations, "--cancel", endless.id))
        assert (cancelled["caller"], cancelled["state"]) == ("bob", "cancelled")
        assert 'the admin "operator"' in bob.list_operations()[0].error
    records = [each for each in audit(site) if each.get("caller") == "operator"]
    assert [(each["event"], each["method"]) for each in records] == [
        ("allowed", method) for method in ("ListOperations", "ListAllOperations", "Cancel")
    ]
    assert (records[-1]["owner"], records[-1]["operation"]) == ("bob", endless.id)


def test_an_admin_never_gets_at_anothers_keys(site, recipient):
    with site.client("alice") as alice, site.client("operator") as admin:
        done = finished(alice, recipient)
        for call in (admin.fetch, admin.watch):
            with pytest.raises(keygrove.NotFoundError):
                list(call(done.id))
        with pytest.raises(keygrove.NotFoundError):
            admin.acknowledge(done.id, 1)
        assert finished(admin, recipient).id != done.id, "a request id is its caller's own"
        assert len(list(alice.fetch(done.id))) == 2
    assert [each["caller"] for each in audit(site) if each["event"] == "released"] == ["alice"]


def test_only_admin_true_grants_the_admins_calls(site, recipient):
    with site.client("alice") as alice, site.client("bob") as bob:
        done = finished(alice, recipient)
        with pytest.raises(keygrove.NotFoundError):
            bob.cancel(done.id)
    for command in (["operations", "--all"], ["quotas"]):
        refused = attempt("keygrove", *command, *site.flags("bob"))
        assert (refused.returncode, "needs admin = true" in refused.stderr) == (3, True)
    policy = site.folder / "policy.toml"
    for line in ('methods = ["ListQuotas"]', 'admin = "yes"'):
        policy.write_text(f"version = 1\n[callers.bob]\n{line}\n")
        refused = attempt("keygroved", "check-policy", policy)
        assert (refused.returncode, "line 3" in refused.stderr) == (2, True)

    site.edit_policy("admin = true", "admin = false")
    assert attempt("keygrove", "quotas", *site.flags("operator")).returncode == 3
    site.edit_policy('[callers."bob"]', '[callers.bob]\nadmin = true\n[callers."no one"]')
    with site.client("bob") as bob:
        assert bob.cancel(done.id).state == "cancelled"
        with pytest.raises(keygrove.RefusedError):
            bob.estimate(keygrove.KeySpec(SMALL))


def test_an_admin_sees_each_callers_use_of_its_quotas(site, recipient):
    with site.client("alice") as alice, site.client("bob") as bob:
        (cost,) = (each.compressions for each in alice.list_parameter_sets() if each.name == SMALL)
        finished(alice, recipient, count=3)
        list(bob.generate(keygrove.KeySpec(SMALL, [recipient])))
    site.edit_policy('[callers."bob"]', '[callers."carol"]')
    quotas = json_lines(run("keygrove", "quotas", "--json", *site.flags("operator")))
    fields = ("compressions_spent", "compressions_per_day", "operations", "in_policy")
    assert {each["caller"]: tuple(each[name] for name in fields) for each in quotas} == {
        "alice": (3 * cost, 1e14, 1, True),
        "bob": (cost, 0, 0, False),
        "carol": (0, 1e14, 0, True),
        "operator": (0, 1e14, 0, True),
        "unix-socket": (0, 1e14, 0, True),
    }
    with site.client("operator") as admin:
        assert admin.list_quotas() == [keygrove.Quota(**each) for each in quotas]


def test_lists_of_operations_go_on_past_their_first_page(site, recipient):
    with site.client("alice") as alice, site.client("operator") as admin:
        ids = []
        for number in range(201):
            ids.append(alice.submit(keygrove.KeySpec(SMALL, [recipient]), str(number)).id)
            alice.cancel(ids[-1])
        assert [each.id for each in alice.list_operations()] == ids[::-1]
        assert admin.list_operations(all_callers=True) == alice.list_operations()


def test_a_key_names_the_audit_record_that_released_it(site, recipient):
    with site.client("alice") as alice:
        keys = [*alice.generate(keygrove.KeySpec(SMALL, [recipient], 3))]
        keys += alice.fetch(finished(alice, recipient).id)
    records = {(each["number"], each["hash"]): each for each in audit(site)}
    for number, key in enumerate(keys):
        record = records[key.audit_record.number, key.audit_record.hash]
        public = key.save(site.folder / "keys", str(number))[-1]
        (facts,) = json_lines(run("keygrove", "inspect", "--json", public))
        assert record["fingerprints"][key.index - record["first_index"]] == facts["fingerprint"]
    run("keygroved", "audit", "verify", "--config", site.config, "--head", keys[-1].audit_record)
