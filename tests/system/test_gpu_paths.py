"""Each way in which the stand-in's buffers and graphs can fail leaves the model served, rightly."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from harness.load import under_load
from harness.models import CONVOLUTIONS, adder, write_folder
from harness.paths import path_of, runs
from harness.places import MODELS
from harness.process import Serve, Server
from harness.protocol import fp32
from harness.stand_in import StandInGpus
from harness.waiting import wait_for

ON = ("--graph-capture", "on")


@pytest.fixture
def add(tmp_path: Path) -> Path:
    return write_folder(tmp_path / "add", adder(1), {"batching": "on", "max_batch": 4})


def check_answers(server: Server, count: int = 4) -> None:
    for n in range(count):
        assert server.infer("add", {"input0": fp32([n])}).output().tolist() == [n + 1]


@pytest.mark.parametrize(
    ("switch", "path", "why", "deaths"),
    [
        ("capture-is-refused", "bound", "will not capture it", 0),
        ("capture-fails", "bound", "CUDA failure 900", 0),
        ("graph-is-stale", "bound", "stale", 0),
        ("graph-is-slightly-off", "bound", "stale", 0),
        ("capture-crashes", "bound", "ended its runner with SIGABRT", 1),
        ("replay-crashes", "bound", "ended its runner with SIGABRT", 1),
        ("capturing-load-crashes", "bound", "ended its runner with SIGABRT", 1),
        ("capture-hangs", "bound", "hung its runner", 1),
        ("outputs-are-unwritten", "plain", "not what a plain run gives", 0),
        ("buffers-do-not-fit", "plain", "Failed to allocate", 0),
        ("copier-fails", "plain", "Failed to load library", 0),
        ("copier-crashes", "plain", "ended its runner with SIGABRT", 1),
        ("gpu-is-unlisted", "captured", "replays give", 0),
    ],
)
def test_a_path_that_fails_its_proof_is_dropped(
    serve: Serve, gpus: StandInGpus, add: Path, switch: str, path: str, why: str, deaths: int
) -> None:
    gpus.turn_on(switch)
    server = serve(add, *ON, "--timeout", 8, *gpus.args, env=gpus.env)

    def takes_it() -> bool:
        check_answers(server)
        return runs(server, "add")[path] > 0

    wait_for(takes_it, f"a {path} run")
    taken, reason = path_of(server, "add")
    assert (taken, why in reason, server.restarts()) == (path, True, deaths)
    assert path == "captured" or runs(server, "add")["captured"] == 0
    assert f"runs {path} on cuda:0" in server.log
    assert list(server.devices("add")) == ["cuda:0"]
    assert "runner of its own" not in server.log


def test_a_session_that_has_lost_its_graphs_no_longer_captures(
    serve: Serve, gpus: StandInGpus, add: Path
) -> None:
    gpus.turn_on("capture-fails")
    serve(add, *ON, *gpus.args, env=gpus.env)

    assert (gpus.count("Capture"), gpus.count("CreateSession")) == (1, 4)


@pytest.mark.parametrize("switch", ["graph-is-stale", "replay-crashes"])
def test_the_first_real_requests_are_checked_too(
    serve: Serve, gpus: StandInGpus, add: Path, switch: str
) -> None:
    server = serve(add, *ON, *gpus.args, env=gpus.env)
    assert path_of(server, "add")[0] == "captured"
    gpus.turn_on(switch)

    check_answers(server)

    assert (path_of(server, "add")[0], runs(server, "add")["captured"]) == ("bound", 0)
    [line] = [line for line in server.log.splitlines() if "runs bound" in line]
    assert " warning " in line


def test_a_graph_is_checked_again_after_a_run_of_another_shape(
    serve: Serve, gpus: StandInGpus, tmp_path: Path
) -> None:
    add = write_folder(tmp_path / "add", adder(1), {"batching": "off"})
    server = serve(add, *ON, "--instances", 1, *gpus.args, env=gpus.env)
    check_answers(server)
    assert server.infer("add", {"input0": fp32(range(9))}).status == 200
    gpus.turn_on("graph-is-stale")

    check_answers(server)

    assert runs(server, "add")["captured"] == 4


def test_a_graph_that_crashes_later_costs_no_request(
    serve: Serve, gpus: StandInGpus, add: Path
) -> None:
    server = serve(add, *ON, "--instances", 1, *gpus.args, env=gpus.env)
    check_answers(server)
    gpus.turn_on("replay-crashes")

    check_answers(server, 20)

    assert (path_of(server, "add")[0], server.restarts()) == ("bound", 1)


@pytest.mark.parametrize(
    ("switch", "path", "why"),
    [("launching-is-slow", "captured", ", faster"), ("replaying-is-slow", "bound", "no faster")],
)
def test_auto_keeps_only_a_graph_that_is_faster(
    serve: Serve, gpus: StandInGpus, add: Path, switch: str, path: str, why: str
) -> None:
    gpus.turn_on(switch)
    server = serve(add, *gpus.args, env=gpus.env)

    check_answers(server)

    assert runs(server, "add")[path] == 4
    assert why in path_of(server, "add")[1]


def test_tritons_config_can_ask_for_graphs(serve: Serve, gpus: StandInGpus, add: Path) -> None:
    (add / "config.pbtxt").write_text("optimization { cuda { graphs: true } }")
    gpus.turn_on("replaying-is-slow")
    server = serve(add, *gpus.args, env=gpus.env)

    assert path_of(server, "add")[0] == "captured"
    assert "ignores" not in server.log


def test_buffers_are_made_once_and_batches_are_staged(
    serve: Serve, gpus: StandInGpus, add: Path
) -> None:
    server = serve(add, *ON, *gpus.args, env=gpus.env)
    made = gpus.calls("PinnedTensor", "DeviceTensor", "Capture")

    check_answers(server, 20)

    assert sorted(int(c.subject) for c in gpus.calls("PinnedTensor")) == [1, 1, 2, 2, 4, 4]
    assert gpus.calls("PinnedTensor", "DeviceTensor", "Capture") == made
    assert gpus.count("RegisterExecutionProviderLibrary") == 1


def test_the_memory_limit_bounds_the_buffers(
    serve: Serve, gpus: StandInGpus, tmp_path: Path
) -> None:
    model = write_folder(tmp_path / "add", adder(1), {"batching": "off", "instances": 1})
    server = serve(model, *ON, "--memory-limit", "4MiB", *gpus.args, env=gpus.env)

    for length in range(50_000, 50_008):
        for _ in range(4):
            assert server.infer("add", {"input0": fp32(np.ones(length))}, binary=True).status == 200

    held = 4 * sum(int(call.subject) for call in gpus.calls("DeviceTensor"))
    assert 500_000 < held <= 1 << 20


def test_a_shape_long_unused_gives_up_its_buffers(
    serve: Serve, gpus: StandInGpus, tmp_path: Path
) -> None:
    model = write_folder(tmp_path / "add", adder(1), {"batching": "off", "instances": 1})
    server = serve(model, "--graph-capture", "off", *gpus.args, env=gpus.env)
    for length in [n for n in range(2, 17) for _ in range(3)]:
        assert server.infer("add", {"input0": fp32(range(length))}).status == 200

    for _ in range(1010):
        assert server.infer("add", {"input0": fp32(range(99))}).output()[-1] == 99

    assert 5 < runs(server, "add")["bound"] < 100


def test_captures_disturb_nobody(serve: Serve, gpus: StandInGpus, add: Path) -> None:
    """The stand-in records any call that comes during one, and the fixture fails on that."""
    (add / "inferd.json").write_text('{"batching": "off"}')
    server = serve(add, MODELS / "identity_matrix", *ON, *gpus.args, env=gpus.env)
    before = gpus.count("Capture")

    with under_load(server) as load:
        for length in [n for n in range(2, 10) for _ in range(8)]:
            assert server.infer("add", {"input0": fp32(range(length))}).output()[-1] == length

    assert gpus.count("Capture") >= before + 8
    assert (load.refused, load.dropped, server.restarts()) == ([], [], 0)


def test_convolutions_without_graphs_keep_their_plan(
    serve: Serve, gpus: StandInGpus, tmp_path: Path
) -> None:
    settings = {"batching": "on", "max_batch": 8, "instances": 1}
    model = write_folder(tmp_path / "conv", CONVOLUTIONS, settings)
    server = serve(model, "--graph-capture", "off", *gpus.args, env=gpus.env)
    before = gpus.count("Plan")

    for rows in [4, 1, 3, 2, 4, 1, 2, 3] + [1] * 12:
        picture = {"input0": np.ones((rows, 3, 16, 16), np.float32)}
        assert server.infer("conv", picture).output().shape == (rows, 5)

    assert [int(call.subject) for call in gpus.calls("Plan")][before:] == [4, 1]


def test_merged_batches_are_page_locked_when_that_is_asked(
    serve: Serve, gpus: StandInGpus, add: Path
) -> None:
    flags = "--device-buffers=false", "--pinned-memory", "4MiB", "--instances", 1
    server = serve(add, *flags, *gpus.args, env=gpus.env)
    before = gpus.count("PinnedTensor")

    replies = server.infer_together("add", [{"input0": fp32([n])} for n in range(4)])

    assert [reply.output().tolist() for reply in replies] == [[1], [2], [3], [4]]
    assert [call.subject for call in gpus.calls("PinnedTensor")][before:] == ["4"]


def test_the_batching_proof_does_not_time_planning(
    serve: Serve, gpus: StandInGpus, tmp_path: Path
) -> None:
    gpus.turn_on("planning-is-slow")
    gpus.turn_on("launching-is-slow")
    model = write_folder(tmp_path / "add", adder(1))

    server = serve(model, "--device-buffers=false", "--max-batch", 2, *gpus.args, env=gpus.env)

    assert "batching on" in server.log


# The last adds far less than the rounding, but of each row to the others.
@pytest.mark.parametrize(("leak", "batching"), [(0, "on"), (0.001, "off")])
def test_the_batching_proof_tells_rounding_from_coupling(
    serve: Serve, gpus: StandInGpus, tmp_path: Path, leak: float, batching: str
) -> None:
    gpus.turn_on("rounding-is-coarse")
    gpus.turn_on("launching-is-slow")
    coupled = f"""(float[n,4] x) => (float[n,4] y) <float leak = {{{leak}}}> {{
        rounded = Sin(x)
        mean = ReduceMean<axes = [0]>(rounded)
        little = Mul(mean, leak)
        y = Add(rounded, little)
    }}"""
    graph = coupled if leak else "(float[n,4] x) => (float[n,4] y) { y = Sin(x) }"

    server = serve(
        write_folder(tmp_path / "m", graph), "--device-buffers=false", *gpus.args, env=gpus.env
    )

    assert f"batching {batching}" in server.log


def test_teardown_is_buffers_then_sessions_then_the_environment(
    serve: Serve, gpus: StandInGpus, add: Path
) -> None:
    """The stand-in records a buffer that outlives its session, and the fixture fails on that."""
    server = serve(add, *ON, *gpus.args, env=gpus.env)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check_answers, [server] * 4))

    assert server.stop() == 0

    last = ["ReleaseSession", "ReleaseSession", "UnregisterExecutionProviderLibrary", "ReleaseEnv"]
    assert [call.name for call in gpus.calls(*last)][-4:] == last
    owners = {call.subject: call.thread for call in gpus.calls("CreateSession")}
    assert all(call.thread == owners[call.subject] for call in gpus.calls("BoundRun", "Replay"))
