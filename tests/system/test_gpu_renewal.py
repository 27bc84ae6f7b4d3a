"""On CUDA a failed run can spoil the next, so its session is made anew, but not without limit."""

from pathlib import Path

import numpy as np
import pytest

from harness.models import VECTOR, adder, weights, write_folder
from harness.paths import runs
from harness.process import Serve, Server
from harness.protocol import Tensors
from harness.providers import Provider
from harness.stand_in import REJECTED, StandInGpus
from harness.waiting import wait_for

ANY_CHANNELS = f"""(float[n,c,h,w] x) => (float[n,1,h,w] y) <{weights("w", 1, 3, 1, 1)}> {{
    y = Conv(x, w)
}}"""
IN_A_BRANCH = f"""(float[n,c,h,w] x) => (float[n,1,h,w] y)
    <{weights("w", 1, 3, 1, 1)}, float big = {{1000}}> {{
    most = ReduceMax<keepdims = 0>(x)
    bright = Greater(most, big)
    y = If(bright) <then_branch = a() => (float[n,1,h,w] c) {{ c = Conv(x, w) }},
                    else_branch = b() => (float[n,1,h,w] m) {{ m = ReduceMax<axes = [1]>(x) }}>
}}"""
ALONE = {"instances": 1, "batching": "off"}


def picture(channels: int, side: int = 8, value: float = 1) -> Tensors:
    return {"x": np.full((1, channels, side, side), value, np.float32)}


# The large one has its output placed for it, which a failure has the runner try again without.
@pytest.mark.parametrize("side", [8, 128])
def test_a_wrong_shape_is_refused_every_time(cuda: Provider, tmp_path: Path, side: int) -> None:
    with cuda.serving(write_folder(tmp_path / "m", ANY_CHANNELS, ALONE)) as server:
        expected = server.infer("m", picture(3, side)).output()

        for _ in range(8):
            server.infer("m", picture(1, side)).error(400, "channels")

        np.testing.assert_allclose(server.infer("m", picture(3, side)).output(), expected, 1e-3)
        assert server.restarts() == 0


def test_a_session_is_made_anew_on_its_own_thread_and_tuned_again(
    serve: Serve, gpus: StandInGpus, tmp_path: Path
) -> None:
    model = write_folder(tmp_path / "add", adder(), {"instances": 1, "capture": "on"})
    server = serve(model, *gpus.args, env=gpus.env)

    server.infer("add", REJECTED).error(400)

    old, new = gpus.sessions()
    assert (old[-1].name, old[0].thread) == ("ReleaseSession", new[0].thread)

    def is_captured() -> bool:
        assert server.infer("add", VECTOR).output().tolist() == [1.5, -2]
        return runs(server, "add")["captured"] > 0

    wait_for(is_captured, "a captured run")


def flood(server: Server, count: int, value: float = 1) -> None:
    for side in range(2, 2 + count):
        server.infer("m", picture(1, side, value)).error(400, "channels")
        server.infer("m", picture(1, side, value)).error(400, "channels")
        assert server.infer("m", picture(3, side, value)).output().shape == (1, 1, side, side)


def test_a_stream_of_bad_requests_does_not_cost_a_load_each(
    serve: Serve, gpus: StandInGpus, tmp_path: Path
) -> None:
    gpus.turn_on("loading-is-slow")
    model = write_folder(tmp_path / "m", ANY_CHANNELS, ALONE | {"capture": "off"})
    server = serve(model, *gpus.args, env=gpus.env)

    flood(server, 40)

    assert 4 <= gpus.count("CreateSession") < 10
    assert gpus.count("StalePlan") == 0


def test_a_convolution_in_a_branch_always_costs_one(
    serve: Serve, gpus: StandInGpus, tmp_path: Path
) -> None:
    model = write_folder(tmp_path / "m", IN_A_BRANCH, ALONE | {"capture": "off"})
    server = serve(model, *gpus.args, env=gpus.env)

    flood(server, 5, value=2000)

    assert gpus.count("CreateSession") == 1 + 10


def test_a_client_that_leaves_during_a_renewal_costs_no_runner(
    serve: Serve, gpus: StandInGpus, tmp_path: Path
) -> None:
    server = serve(write_folder(tmp_path / "m", ANY_CHANNELS, ALONE), *gpus.args, env=gpus.env)
    gpus.turn_on("loading-is-slow")
    releases = gpus.count("ReleaseSession")

    call = server.begin_infer("m", picture(1))
    wait_for(lambda: gpus.count("ReleaseSession") > releases, "the renewal")
    call.close()

    assert server.infer("m", picture(3)).status == 200
    assert server.restarts() == 0


def test_a_session_that_cannot_be_made_anew_costs_a_runner(
    serve: Serve, gpus: StandInGpus, tmp_path: Path
) -> None:
    server = serve(write_folder(tmp_path / "m", ANY_CHANNELS, ALONE), *gpus.args, env=gpus.env)
    gpus.turn_on("gpu-load-fails")

    server.infer("m", picture(1)).error(400, "channels")

    assert "a session could not be made anew" in server.log
    assert (server.infer("m", picture(3)).status, list(server.devices("m"))) == (200, ["cpu"])
