"""Models that are added, replaced and removed while the server runs."""

import os
import shutil
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import onnx
import psutil
import pytest
from onnx import numpy_helper

from harness.client import model_path
from harness.models import adder, write_folder, write_model
from harness.places import is_sanitized
from harness.process import Serve, Server
from harness.protocol import Json, fp32, inference
from harness.recorder import Recorder
from harness.waiting import wait_for

ZERO = {"input0": fp32([0])}
# So that only the file system's events can be what is noticed.
NO_POLLING = ("--poll-interval", "1h")


def answer_of(server: Server, model: str = "m") -> float | None:
    reply = server.infer(model, ZERO)
    return float(reply.output()[0]) if reply.status == 200 else None


def await_answer(server: Server, addend: float | None, model: str = "m") -> None:
    wait_for(lambda: answer_of(server, model) == addend, f"{model} to answer {addend}")


def versions_of(server: Server) -> dict[str, Json]:
    return {entry.get("version"): entry for entry in server.post("/v2/repository/index").json()}


def await_reason(server: Server, version: str, words: str) -> Json:
    wait_for(lambda: words in versions_of(server).get(version, {}).get("reason", ""), words)
    return versions_of(server)[version]


def write_weighted(file: Path, addend: float, size: int = 4096) -> None:
    """Like adder(), with its addend in the external file weights.bin."""
    model = onnx.load(
        write_model(
            file,
            "(float[n] input0) => (float[n] output0) {"
            "at = Cast<to=7>(input0) output0 = Gather(table, at) }",
        )
    )
    model.graph.initializer.append(numpy_helper.from_array(np.full(size, addend, "f4"), "table"))
    (file.parent / "weights.bin").unlink(missing_ok=True)
    onnx.save(model, file, save_as_external_data=True, location="weights.bin")


@contextmanager
def steady_load(server: Server) -> Iterator[list[float]]:
    """Four clients, none of which may be failed or see an older version after a newer one."""
    over, answers = threading.Event(), []

    def be_a_client() -> None:
        last = 0.0
        with closing(server.connect()) as connection:
            while not over.wait(0.001):
                connection.begin("POST", model_path("m", "infer"), inference(ZERO))
                answer = float(connection.reply().output()[0])
                assert answer >= last
                answers.append(last := answer)

    with ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(be_a_client) for _ in range(4)]
        try:
            yield answers
        finally:
            over.set()
            for client in clients:
                client.result()


def test_fifty_swaps_fail_no_request(serve: Serve, tmp_path: Path) -> None:
    folder = tmp_path / "models/m"
    write_model(folder / "1/model.onnx", adder(1))
    server = serve(folder.parent, *NO_POLLING)

    with steady_load(server) as answers:
        for number in range(2, 52):
            whole = write_model(tmp_path / "staged.onnx", adder(number)).read_bytes()
            # Every third replaces the served file in place; the others are new versions.
            version = str(number - (number % 3 == 0))
            file = folder / version / "model.onnx"
            file.parent.mkdir(exist_ok=True)
            if number % 5 == 0:
                file.write_bytes(whole[: len(whole) // 2])
                await_reason(server, version, "ends early")
                assert server.get("/v2/health/ready").status == 200
            file.write_bytes(whole)
            wait_for(lambda: number in answers[-8:], f"version {number}")  # noqa: B023

    assert set(answers) >= set(range(2, 52))
    assert list(versions_of(server)) == ["50"]


def test_a_model_comes_and_goes(serve: Serve, tmp_path: Path, recorder: Recorder) -> None:
    (models := tmp_path / "models").mkdir()
    server = serve(models, "--model-control-mode=poll", *recorder.args, env=recorder.env)
    assert server.get("/v2/health/ready").status == 200

    write_folder(models / "m", adder(3))
    await_answer(server, 3)
    shutil.rmtree(models / "m")
    await_answer(server, None)

    server.infer("m", ZERO).error(404, "m")
    wait_for(lambda: recorder.count("ReleaseSession") == 1, "the release")
    [life] = recorder.sessions()
    assert len({call.thread for call in life}) == 1
    assert server.get("/v2/health/ready").status == 200


def test_replacing_a_whole_folder_drops_nothing(serve: Serve, tmp_path: Path) -> None:
    server = serve(write_folder(tmp_path / "m", adder(1)).parent)
    with steady_load(server):
        shutil.rmtree(tmp_path / "m")
        server.catch_up()
        write_folder(tmp_path / "m", adder(2))
        await_answer(server, 2)


def test_bad_updates_show_their_cause_and_are_retried(serve: Serve, tmp_path: Path) -> None:
    write_model(tmp_path / "m/1/model.onnx", adder(1))
    server = serve(tmp_path, *NO_POLLING)

    (tmp_path / "m/2").mkdir()
    assert await_reason(server, "2", "holds no model")["state"] == "UNAVAILABLE"
    write_weighted(tmp_path / "staged.d/.new/model.onnx", 2)
    shutil.copy(tmp_path / "staged.d/.new/model.onnx", tmp_path / "m/2")
    await_reason(server, "2", "weights.bin is missing")
    assert answer_of(server) == 1
    shutil.copy(tmp_path / "staged.d/.new/weights.bin", tmp_path / "m/2")
    await_answer(server, 2)

    (tmp_path / "m/inferd.json").write_text("{")
    assert await_reason(server, "2", "inferd.json")["state"] == "READY"
    assert answer_of(server) == 2
    assert server.get("/v2/health/ready").status == 200


def test_removing_a_version_rolls_back(serve: Serve, tmp_path: Path) -> None:
    for version in (1, 2):
        write_model(tmp_path / f"m/{version}/model.onnx", adder(version))
    server = serve(tmp_path)
    shutil.rmtree(tmp_path / "m/2")
    wait_for(lambda: server.infer("m", ZERO).output()[0] == 1, "version 1")


def test_mending_a_model_that_failed_at_the_start(serve: Serve, tmp_path: Path) -> None:
    write_folder(tmp_path / "good", adder())
    (tmp_path / "m.onnx").touch()
    server = serve(tmp_path)
    server.get("/v2/health/ready").error(503, "empty")
    write_model(tmp_path / "m.onnx", adder(4))
    wait_for(lambda: server.get("/v2/health/ready").status == 200, "readiness")
    assert answer_of(server) == 4


def test_a_request_finishes_on_the_version_that_took_it(serve: Serve, tmp_path: Path) -> None:
    write_model(tmp_path / "m/1/model.onnx", adder(1))
    server = serve(tmp_path)
    body = inference(ZERO).body
    slow = server.connect()
    slow.putrequest("POST", model_path("m", "infer"))
    slow.putheader("Content-Length", str(len(body)))
    slow.endheaders(body[:10])
    server.catch_up()

    write_model(tmp_path / "m/2/model.onnx", adder(2))
    await_answer(server, 2)
    slow.send(body[10:])

    assert slow.finish().json()["model_version"] == "1"


def test_overwritten_weights_change_no_answer(serve: Serve, tmp_path: Path) -> None:
    write_weighted(tmp_path / "m/1/model.onnx", 7)
    server = serve(tmp_path, "--model-control-mode", "none")

    os.truncate(tmp_path / "m/1/weights.bin", 0)
    (tmp_path / "m/1/model.onnx").write_text("half")
    assert answer_of(server) == 7
    for runner in server.runners():
        runner.kill()
    assert answer_of(server) == 7


def test_a_volume_that_kubernetes_swaps(serve: Serve, tmp_path: Path) -> None:
    def publish(stamp: str, addend: int) -> None:
        write_weighted(tmp_path / f"..{stamp}/m/1/model.onnx", addend)
        (tmp_path / "..data_tmp").symlink_to(f"..{stamp}")
        (tmp_path / "..data_tmp").rename(tmp_path / "..data")

    publish("first", 1)
    (tmp_path / "m").symlink_to("..data/m")
    server = serve(tmp_path, *NO_POLLING)
    with steady_load(server):
        publish("second", 2)
        shutil.rmtree(tmp_path / "..first")
        await_answer(server, 2)


def test_hugging_faces_cache(serve: Serve, tmp_path: Path) -> None:
    repo = tmp_path / "hub/models--owner--m"

    def publish(commit: str, addend: int) -> None:
        write_weighted(repo / f"blobs/{commit}/model.onnx", addend)
        (snapshot := repo / f"snapshots/{commit}/onnx").mkdir(parents=True)
        for name in ("model.onnx", "weights.bin"):
            (snapshot / name).symlink_to(f"../../../blobs/{commit}/{name}")
        (repo / "refs").mkdir(exist_ok=True)
        (repo / "refs/main").write_text(commit)

    publish("aaa", 1)
    server = serve(repo.parent, *NO_POLLING)
    assert answer_of(server) == 1
    publish("bbb", 2)
    await_answer(server, 2)


def test_polling_finds_what_gives_no_event(serve: Serve, tmp_path: Path) -> None:
    outside = write_model(tmp_path / "elsewhere/file", adder(1))
    (tmp_path / "m").mkdir()
    (tmp_path / "m/model.onnx").symlink_to(outside)
    server = serve(tmp_path / "m", "--poll-interval", "50ms")
    write_model(outside, adder(2))
    await_answer(server, 2)


@pytest.mark.parametrize(
    ("policy", "served"),
    [('"all"', "123"), ('{"latest": 2}', "23"), ("[1, 3]", "13"), ('"latest"', "3")],
)
def test_version_policies(serve: Serve, tmp_path: Path, policy: str, served: str) -> None:
    for version in (1, 2, 3):
        write_model(tmp_path / f"m/{version}/model.onnx", adder(version))
    (tmp_path / "m/inferd.json").write_text(f'{{"versions": {policy}}}')
    server = serve(tmp_path)

    assert server.get(model_path("m")).json()["versions"] == list(served)
    assert answer_of(server) == 3
    for name in "123":
        reply = server.post(f"/v2/models/m/versions/{name}/infer", inference(ZERO))
        assert reply.output()[0] == int(name) if name in served else reply.status == 404
    assert len(server.get("/v2/models/m/stats").json()["model_stats"]) == len(served)


def test_load_and_unload_are_off_by_default(server: Server) -> None:
    for action in ("load", "unload"):
        server.post(f"/v2/repository/models/scalar/{action}").error(503, "--model-control-mode")


def test_explicit_control(serve: Serve, tmp_path: Path) -> None:
    def control(action: str, name: str = "m") -> int:
        return server.post(f"/v2/repository/models/{name}/{action}").status

    write_folder(tmp_path / "kept", adder(9))
    server = serve(tmp_path, "--model-control-mode", "explicit", "--load-model", "kept")
    write_folder(tmp_path / "m", adder(1))
    write_folder(tmp_path / "kept", adder(8))

    assert server.index()["m"]["state"] == "UNAVAILABLE"
    assert (control("load"), answer_of(server)) == (200, 1)
    write_folder(tmp_path / "m", adder(2))
    assert (control("load"), answer_of(server)) == (200, 2)
    (tmp_path / "m/model.onnx").write_text("")
    server.post("/v2/repository/models/m/load").error(400, "empty")
    assert answer_of(server) == 2
    assert (control("unload"), answer_of(server)) == (200, None)
    assert answer_of(server, "kept") == 9
    assert [control("load", name) for name in ("absent", "..", "%2e%2e%2fkept")] == [404] * 3
    assert server.get("/v2/health/ready").status == 200


def test_loading_on_demand(serve: Serve, tmp_path: Path) -> None:
    write_folder(tmp_path / "m", adder(5))
    (tmp_path / "broken.onnx").touch()
    server = serve(tmp_path, "--model-control-mode", "on-demand", "--idle-unload", "200ms")
    assert server.get("/v2/health/ready").status == server.get("/v2/models/m/ready").status == 200
    assert server.index()["m"]["reason"] == "unloaded"

    calls = [server.begin_infer("m", ZERO) for _ in range(8)]
    assert [call.finish().output()[0] for call in calls] == [5] * 8
    server.infer("broken", ZERO).error(503, "empty")

    wait_for(lambda: server.index()["m"]["state"] == "UNAVAILABLE", "eviction")
    assert answer_of(server) == 5


def test_snapshots_are_removed(serve: Serve, tmp_path: Path) -> None:
    write_model(tmp_path / "m/1/model.onnx", adder(1))
    (store := tmp_path / "store").mkdir()
    (stale := store / "inferd-snapshots-stale").mkdir()
    os.utime(stale, (0, 0))
    server = serve(tmp_path / "m", "--snapshot-dir", store)
    assert not stale.exists()

    write_model(tmp_path / "m/2/model.onnx", adder(2))
    await_answer(server, 2)
    wait_for(lambda: len(list(store.rglob("*.onnx"))) == 1, "the old snapshot to go")
    assert server.stop() == 0
    assert list(store.iterdir()) == []


@pytest.mark.skipif(is_sanitized(), reason="sanitizers hold on to freed memory")
def test_memory_is_flat_over_500_reloads(serve: Serve, tmp_path: Path) -> None:
    file = tmp_path / "m/model.onnx"
    write_weighted(file, 1, size=250_000)
    onnx.save(onnx.load(file), file)  # with its megabyte inside
    server = serve(tmp_path, "--model-control-mode", "explicit")

    def reload(times: int) -> tuple[int, int]:
        for _ in range(times):
            file.touch()
            assert server.post("/v2/repository/models/m/load").status == 200
            assert answer_of(server) == 1
        [runner] = server.runners()
        wait_for(lambda: runner.num_threads() <= threads, "the old workers to end")
        server.catch_up()
        both = [psutil.Process(server.pid), runner]
        return sum(p.memory_info().rss for p in both), sum(p.num_fds() for p in both)

    assert server.post("/v2/repository/models/m/load").status == 200
    threads = server.runners()[0].num_threads()
    memory, descriptors = reload(100)
    reload(500)

    def is_flat() -> bool:
        now = reload(0)
        return now[0] < memory + 8_000_000 and now[1] <= descriptors

    wait_for(is_flat, "memory to come back")
    assert server.log.count("is ready after") > 550
