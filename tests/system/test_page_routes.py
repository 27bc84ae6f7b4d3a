"""The routes and metrics that exist for the page: its files, the doctor and example requests."""

import math
import os
from pathlib import Path

import psutil
import pytest

from harness.client import model_path
from harness.models import VECTOR, write_folder
from harness.places import MODELS, ROOT
from harness.process import Serve, Server, has_exited, run
from harness.protocol import Json, framed, strict_json
from harness.waiting import wait_for

FILES = sorted((ROOT / "server/api/page/files").iterdir())
IDENTITY = MODELS / "identity_fp32"


def test_every_file_is_served_as_it_is_written(server: Server) -> None:
    types = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/"}
    for file in FILES:
        reply = server.get("/" if file.name == "index.html" else f"/page/{file.name}")
        assert reply.body == file.read_bytes()
        assert reply.headers["Content-Type"].startswith(types[file.suffix])
        assert reply.headers["X-Content-Type-Options"] == "nosniff"


def test_the_policy_allows_nothing_inline_or_foreign(server: Server) -> None:
    policy = server.get("/").headers["Content-Security-Policy"]
    rules = {name: set(sources) for name, *sources in map(str.split, policy.split(";"))}
    assert rules.pop("require-trusted-types-for") == {"'script'"}
    assert rules["default-src"] == rules["frame-ancestors"] == {"'none'"}
    assert set().union(*rules.values()) == {"'none'", "'self'", "blob:"}


@pytest.mark.parametrize("name", ["", "absent.js", "../page.c", "..%2fpage.c", "main.js/x"])
def test_there_are_no_other_files(server: Server, name: str) -> None:
    server.get(f"/page/{name}").error(404)


def test_only_the_static_files_need_no_key(serve: Serve, tmp_path: Path) -> None:
    (tmp_path / "keys").write_text("a-key-of-a-decent-length\n")
    server = serve(IDENTITY, "--api-key-file", tmp_path / "keys", settle=False)
    for path in ("/", "/page/main.js", "/openapi.json"):
        assert server.get(path).status == 200
    for path in ("/v2/doctor", model_path("identity_fp32", "example")):
        server.get(path).error(401)
    for path in ("/", "/v2/doctor"):
        server.post(path).error(401)


@pytest.mark.parametrize("model", ["identity_all", "scalar", "optional_bias", "gather", "digits"])
def test_an_example_works(server: Server, model: str) -> None:
    example = server.get(model_path(model, "example")).json()
    inputs = [
        each | {"data": [each["fill"]] * math.prod(each["shape"])} for each in example["inputs"]
    ]
    assert example["tried"]
    assert server.infer(model, framed({"inputs": inputs})).json()["outputs"]


def test_an_example_that_the_model_refused_says_so(serve: Serve, tmp_path: Path) -> None:
    graph = "(float[n] x) => (float[7,11] y) <int64[2] to = {7, 11}> { y = Reshape(x, to) }"
    server = serve(write_folder(tmp_path / "picky", graph))
    assert server.get(model_path("picky", "example")).json()["tried"] is False


def without_memory(report: Json) -> Json:
    return report | {"findings": [f for f in report["findings"] if f.get("topic") != "memory"]}


def test_the_report_is_that_of_the_doctor_command(server: Server) -> None:
    printed = strict_json(run("doctor", "--json").stdout.encode())
    calls = [server.send(method, "/v2/doctor") for method in ("GET", "GET", "POST")]
    for call in calls:
        assert without_memory(call.finish().json()) == without_memory(printed)


def test_the_report_is_kept_until_a_new_one_is_asked_for(serve: Serve, tmp_path: Path) -> None:
    server = serve(IDENTITY, env={"LD_LIBRARY_PATH": str(tmp_path)})
    first = server.get("/v2/doctor").json()
    (tmp_path / "libcuda.so.1").write_text("not a library")
    assert server.get("/v2/doctor").json() == first
    second = server.post("/v2/doctor").json()
    assert without_memory(second) != without_memory(first)
    assert server.get("/v2/doctor").json() == second


def test_a_probe_that_hangs_holds_up_neither_serving_nor_shutdown(
    serve: Serve, tmp_path: Path
) -> None:
    os.mkfifo(tmp_path / "libcuda.so.1")  # Opening it never ends.
    env = {"LD_LIBRARY_PATH": str(tmp_path)}
    server = serve(IDENTITY, "--drain-timeout", "0.1", env=env)
    call = server.send("GET", "/v2/doctor")
    server.catch_up()
    wait_for(lambda: len(server.runners()) == 2, "the other probes to end")
    children = server.runners()
    assert server.infer("identity_fp32", VECTOR).status == 200
    assert server.restarts() == 0
    assert server.stop() == 0
    call.finish().error(503)
    assert all(map(has_exited, children))


def test_resident_memory_is_what_the_kernel_counts(serve: Serve) -> None:
    server = serve(IDENTITY)
    metrics = server.metrics()
    for name, processes in {
        "front": [psutil.Process(server.pid)],
        "runners": server.runners(),
    }.items():
        counted = sum(process.memory_info().rss for process in processes)
        shown = metrics.total("inferd_resident_memory_bytes", process=name)
        assert shown == pytest.approx(counted, rel=0.2)
