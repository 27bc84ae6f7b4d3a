"""API keys: who needs one, how their file is read, and SIGHUP."""

import os
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.models import VECTOR
from harness.places import DATA, MODELS
from harness.process import Serve, Server, run, serving
from harness.protocol import Reply, Request, inference
from harness.waiting import wait_for
from harness.wire import LIVE, ask, dial, head

MODEL = MODELS / "identity_fp32"
BROKEN = DATA / "broken-models/unknown_op"
INFER = "/v2/models/identity_fp32/infer"
KEY, OTHER = "first-s3cret", "second-s3cret"


def bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"}


def get(server: Server, key: str, path: str = "/v2") -> Reply:
    return server.send("GET", path, Request(headers=bearer(key))).finish()


def hang_up(server: Server) -> None:
    """Signals the runners too, as a terminal does."""
    before = server.log.count("SIGHUP")
    os.killpg(server.pid, signal.SIGHUP)
    wait_for(lambda: server.log.count("SIGHUP") > before, "SIGHUP to be handled")


@pytest.fixture
def keys(tmp_path: Path) -> Path:
    (tmp_path / "keys").write_text(KEY)
    return tmp_path / "keys"


@pytest.fixture(scope="module")
def locked(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    keys = tmp_path_factory.mktemp("keys") / "keys"
    keys.write_text(f"{KEY}\n{OTHER}\n")
    options = ("--api-key-file", keys, "--cors=*", "--access-log", "--log-level=debug")
    with serving(MODEL, *options, settle=False) as server:
        wait_for(server.is_ready, "the model to load")
        yield server
        assert "s3cret" not in server.log


@pytest.mark.parametrize("value", [f"Bearer {KEY}", f"Bearer {OTHER}", f"bearer  {KEY} "])
def test_any_key_of_the_file_is_accepted(locked: Server, value: str) -> None:
    request = Request(inference(VECTOR).body, {"Authorization": value})
    assert locked.post(INFER, request).output().tolist() == [1.5, -2]


@pytest.mark.parametrize(
    "value", [None, "Bearer ", KEY, f"Basic {KEY}", f"Bearer {KEY}x", f"Bearer {KEY[:-1]}"]
)
def test_anything_else_is_401(locked: Server, value: str | None) -> None:
    headers = {"Authorization": value} if value else {}
    reply = locked.post(f"{INFER}?key={KEY}", Request(inference(VECTOR).body, headers))
    reply.error(401, "API key")
    assert reply.headers["WWW-Authenticate"].startswith("Bearer")
    assert reply.headers["Access-Control-Allow-Origin"] == "*"


def test_without_a_key_all_routes_and_models_look_alike(locked: Server) -> None:
    paths = ["/metrics", "/nowhere", INFER, "/v2/models/absent", "/v2/models/identity_fp32/ready"]
    assert len({locked.get(path).error(401) for path in paths}) == 1
    assert [get(locked, KEY, path).status for path in paths] == [200, 404, 405, 404, 200]


def test_health_and_preflights_need_no_key(locked: Server) -> None:
    assert locked.get(LIVE).status == locked.get("/v2/health/ready").status == 200
    assert locked.send("OPTIONS", INFER).finish().status == 200


def test_only_a_key_learns_which_model_is_not_ready(serve: Serve, keys: Path) -> None:
    server = serve(MODEL, BROKEN, "--api-key-file", keys, settle=False)
    server.wait_for_log("serving 1 of 2")
    assert "unknown_op" not in server.get("/v2/health/ready").error(503)
    get(server, KEY, "/v2/health/ready").error(503, "unknown_op")


def test_the_refusal_neither_waits_for_the_body_nor_is_lost_under_it(locked: Server) -> None:
    with dial(locked) as peer:
        ask(peer, head("POST", INFER, "Content-Length: 100")).error(401)
    locked.post(INFER, Request(bytes(20_000_000))).error(401)


def test_sighup_reads_the_file_however_it_was_saved(serve: Serve, keys: Path) -> None:
    server = serve(MODEL, "--api-key-file", keys, settle=False)
    for encoding in ["utf-8", "utf-8-sig", "utf-16"]:
        keys.write_bytes(f" {encoding}\t\r\n\r\n#note\r\n{OTHER}".encode(encoding))
        hang_up(server)
        statuses = [get(server, key).status for key in [encoding, OTHER, KEY, "#note", ""]]
        assert statuses == [200, 200, 401, 401, 401]


def test_a_bad_file_on_sighup_keeps_the_old_keys(serve: Serve, keys: Path) -> None:
    server = serve(MODEL, "--api-key-file", keys, settle=False)
    for text in ["\n", f"{OTHER}\ntwo words", None]:
        keys.unlink()
        if text:
            keys.write_text(text)
        hang_up(server)
        assert (get(server, KEY).status, get(server, OTHER).status) == (200, 401)
    assert server.log.count("keeping the old API keys") == 3


def test_sighup_harms_no_process(serve: Serve) -> None:
    server = serve(MODEL, settle=False)
    hang_up(server)  # as likely as not, a runner is just starting
    server.wait_until_settled()
    runners = server.runners()
    hang_up(server)
    assert server.infer("identity_fp32", VECTOR).status == 200
    assert server.runners() == runners
    assert server.restarts() == 0


@pytest.mark.parametrize(
    ("content", "mention"),
    [(b"\n# none\n", "no key"), (b"a\n\nmy s3cret", "line 3"), (b"s3cret\xff", "UTF-8")],
)
def test_a_bad_file_stops_the_start(keys: Path, content: bytes, mention: str) -> None:
    keys.write_bytes(content)
    result = run("serve", MODEL, "--port", 0, "--api-key-file", keys)
    assert result.returncode == 1
    assert mention in result.stderr
    assert "s3cret" not in result.stderr


def test_only_listening_beyond_loopback_with_no_key_warns(keys: Path) -> None:
    def warns(*options: object) -> bool:
        log = run("serve", BROKEN, "--port", 0, *options).stderr
        assert "listening on" in log
        return "--api-key-file" in log

    assert warns("--host", "0.0.0.0")
    assert not warns("--host", "0.0.0.0", "--api-key-file", keys)
    assert not warns("--host", "localhost")
