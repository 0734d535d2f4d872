"""The Python client against a real server, and the ways to install it."""

import shutil
import sys
from dataclasses import asdict

import pytest
from conftest import CHECKOUT, SMALL, json_lines, only_under_full, run
from own_server import free_port, serving

import keygrove

ENDLESS = "LMS_SHA256_M24_H25/LMOTS_SHA256_N24_W2"


@pytest.fixture
def server(tmp_path):
    config, address = tmp_path / "config", f"127.0.0.1:{free_port()}"
    run("keygroved", "init", config)
    run("keygroved", "add-caller", "alice", "--config", config, "--out", tmp_path / "alice")
    with serving(config, address):
        yield address, tmp_path / "alice"


def test_generated_keys_are_saved_sealed_and_open_with_the_command(server, recipient, tmp_path):
    seen = []
    with keygrove.Client(*server) as client:
        spec = keygrove.KeySpec(SMALL.lower(), [recipient], count=3, sectors=2)
        assert client.estimate(spec).signatures == 32
        keys = list(client.generate(spec, seen.append))
    assert [key.index for key in keys] == [0, 1, 2]
    assert seen[-1].fraction_done == 1
    _, sealed, public = keys[2].save(tmp_path / "keys")
    assert (sealed.name, public.name) == ("key-000002.sector-1.key.sealed", "key-000002.pub")
    trust = ("--trust", server[1] / "issuer.pub")
    run("keygrove", "unseal", "--in", sealed, "--key", recipient.with_suffix(".key"), *trust)
    (facts,) = json_lines(run("keygrove", "inspect", "--json", sealed.with_suffix("")))
    assert (facts["public_key"], facts["next_index"]) == (public.read_bytes().hex(), "16")
    with pytest.raises(FileExistsError):
        keys[0].save(tmp_path / "keys", "key-000002")
    with pytest.raises(ValueError, match="out of its folder"):
        keys[0].save(tmp_path / "keys", "../x")


def test_a_portable_key_with_a_bare_profile_is_saved_as_its_device_takes_it(
    server, recipient, tmp_path
):
    mbed_tls = "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8"
    with keygrove.Client(*server) as client:
        (key,) = client.generate(
            keygrove.KeySpec(mbed_tls, [recipient], profile="mbedtls", portable=True)
        )
    sealed, public = key.save(tmp_path / "keys")
    assert (len(key.public_key), public.read_bytes()) == (60, key.public_key[4:])
    opening = ("--key", recipient.with_suffix(".key"), "--identity", server[1])
    run("keygrove", "unseal", "--in", sealed, *opening)
    (facts,) = json_lines(run("keygrove", "inspect", "--json", sealed.with_suffix("")))
    assert facts["owner"] == "first signer"


def test_an_operation_is_watched_fetched_and_acknowledged(server, recipient):
    with keygrove.Client(*server) as client:
        spec = keygrove.KeySpec(SMALL, [recipient.read_bytes()], count=2)
        operation = client.submit(spec, "request")
        assert client.submit(spec, "request").id == operation.id
        assert list(client.watch(operation.id))[-1].state == "succeeded"
        client.acknowledge(operation.id, 1)
        assert [key.index for key in client.fetch(operation.id)] == [1]
        endless = client.submit(keygrove.KeySpec(ENDLESS, [recipient]), "other")
        assert next(client.watch(endless.id)).state == "running"
        assert client.cancel(endless.id).state == "cancelled"


def test_failures_are_plain_exceptions(server, recipient):
    with keygrove.Client(*server) as client:
        for spec, error, text in [
            (keygrove.KeySpec("XMSS", [recipient]), keygrove.InvalidRequestError, "nearest"),
            (keygrove.KeySpec(SMALL), keygrove.InvalidRequestError, "only sealed"),
            (keygrove.KeySpec(SMALL, str(recipient)), keygrove.InvalidRequestError, "a list"),
            (
                keygrove.KeySpec(SMALL, [recipient.with_suffix(".key")]),
                keygrove.InvalidRequestError,
                "private one",
            ),
            (
                keygrove.KeySpec(SMALL, [recipient], threads=-1),
                keygrove.InvalidRequestError,
                "range",
            ),
            (keygrove.KeySpec(SMALL, [recipient], 10**7), keygrove.RefusedError, "policy"),
            (keygrove.KeySpec(ENDLESS, [recipient], 10**6), keygrove.LimitError, "quota"),
        ]:
            with pytest.raises(error, match=text):
                list(client.generate(spec))
        with pytest.raises(keygrove.NotFoundError):
            client.cancel("none")
    with pytest.raises(keygrove.UnavailableError):
        keygrove.Client(f"unix:{recipient}.socket").estimate(keygrove.KeySpec(SMALL))
    with pytest.raises(keygrove.InvalidRequestError, match="identity"):
        keygrove.Client(server[0])


def test_the_lists_are_those_of_the_command(server, recipient):
    def listed(command):
        flags = ("--server", server[0], "--identity", server[1])
        return json_lines(run("keygrove", command, "--json", *flags))

    with keygrove.Client(*server) as client:
        assert [asdict(device) for device in client.list_devices()] == listed("devices")
        sets = client.list_parameter_sets()
        assert [(each.name, str(each.signatures), each.signature_bytes) for each in sets] == [
            (each["name"], each["signatures"], each["signature_bytes"]) for each in listed("params")
        ]
        submitted = client.submit(keygrove.KeySpec(SMALL, [recipient]), "request")
        (operation,) = client.list_operations()
    assert (operation.id, operation.caller, operation.request_id, operation.params) == (
        submitted.id,
        "alice",
        "request",
        SMALL,
    )
    assert f"{operation.submitted:%Y-%m-%dT%H:%M:%SZ}" == listed("operations")[0]["submitted"]


def copy_of_the_source(repository):
    for folder in ("client/python", "proto"):
        shutil.copytree(CHECKOUT / folder, repository / folder)
    return repository


@pytest.fixture(scope="module")
def distributions(tmp_path_factory):
    """`build` makes the wheel from the source archive, and so shows that that is whole."""
    repository = copy_of_the_source(tmp_path_factory.mktemp("repository"))
    built = tmp_path_factory.mktemp("built")
    run(sys.executable, "-m", "build", "--outdir", built, repository / "client/python")
    shutil.rmtree(repository)
    return built


@pytest.mark.parametrize(
    "source",
    ["*.whl", *(pytest.param(each, marks=only_under_full) for each in ("*.tar.gz", "git"))],
)
def test_the_example_runs_on_a_fresh_installation(source, request, server, recipient, tmp_path):
    repository = copy_of_the_source(tmp_path / "repository")
    pip = (sys.executable, "-m", "pip")
    if source != "git":
        (package,) = request.getfixturevalue("distributions").glob(source)
    else:
        git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost")
        for words in (["init"], ["add", "."], ["commit", "-m", "test"]):
            run(*git, *words)
        package = f"git+{repository.as_uri()}#subdirectory=client/python"
    run(*pip, "install", "--no-deps", "--target", tmp_path / "site", package)
    shutil.rmtree(repository)
    assert (tmp_path / "site/keygrove/py.typed").exists()
    example = (
        CHECKOUT / "client/python/examples/generate.py",
        *server,
        recipient,
        tmp_path / "out",
    )
    run(sys.executable, *example, env={"PYTHONPATH": str(tmp_path / "site")})
    assert len(list((tmp_path / "out").iterdir())) == 6
