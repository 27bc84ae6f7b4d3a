"""What must hold on every provider that the machine has. See also test_request_cases.py."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from numpy.typing import NDArray

from harness.models import CONVOLUTIONS, VECTOR, weights, write_folder
from harness.places import MODELS
from harness.process import Server, has_exited
from harness.protocol import Tensors, fp32
from harness.providers import Provider

# GPUs convolve with fewer bits by default.
TOLERANCE = 1e-2

# No provider but the CPU's has a kernel for Det.
PARTLY_SUPPORTED = f"""(float[1,1,2,2] input0) => (float[1,1] output0)
    <{weights("scale", 1, 1, 1, 1)}> {{
    scaled = Conv(input0, scale)
    output0 = Det(scaled)
}}"""
# A detector's last step: the rows that were found, which may be none, are worked on inside If.
DETECTOR = """(float[n,4] input0, bool[1] wanted) => (float[m,4] boxes) {
    boxes = If(wanted) <
        then_branch = some() => (float[m,4] doubled) { doubled = Add(input0, input0) },
        else_branch = none() => (float[m,4] nothing) <int64[2] dims = {0, 4}> {
            empty = ConstantOfShape(dims)
            nothing = Neg(empty)
        }>
}"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("models")
    settings = {"batching": "on", "max_batch": 8, "instances": 1}
    write_folder(folder / "convolutions", CONVOLUTIONS, settings)
    write_folder(folder / "partly_supported", PARTLY_SUPPORTED)
    write_folder(folder / "detector", DETECTOR)
    write_folder(folder / "kept_on_cpu", PARTLY_SUPPORTED, {"device": "cpu"})
    return folder


@pytest.fixture(scope="module")
def served(provider: Provider, repository: Path) -> Iterator[Server]:
    with provider.serving(repository) as server:
        yield server


def pictures(rows: int, seed: int = 0) -> Tensors:
    return {"input0": fp32(np.random.default_rng(seed).normal(seed % 5, 1, (rows, 3, 16, 16)))}


def check_answer(answer: NDArray[np.float32], folder: Path, inputs: Tensors) -> None:
    """Against Python's ONNX Runtime, on the CPU."""
    [expected] = onnxruntime.InferenceSession(folder / "model.onnx").run(None, inputs)
    np.testing.assert_allclose(answer, expected, rtol=TOLERANCE, atol=TOLERANCE, strict=True)


def test_each_request_gets_its_own_answer(served: Server, repository: Path) -> None:
    for seed, rows in enumerate([1, 1, 3, 1]):
        inputs = pictures(rows, seed)
        answer = served.infer("convolutions", inputs, binary=True).output()
        check_answer(answer, repository / "convolutions", inputs)


def test_merged_requests_get_their_own_answers(served: Server, repository: Path) -> None:
    requests = [pictures(1, seed) for seed in range(7)]
    before = served.stats("convolutions")["execution_count"]

    replies = served.infer_together("convolutions", requests)

    assert served.stats("convolutions")["execution_count"] - before < len(requests)
    for inputs, reply in zip(requests, replies, strict=True):
        check_answer(reply.output(), repository / "convolutions", inputs)


def test_zero_sized_tensors_inside_if(served: Server, provider: Provider) -> None:
    if "empty_if" in provider.limits:
        assert "fully converted" in served.index()["detector"]["reason"]
        pytest.xfail(provider.limits["empty_if"])

    for rows, wanted, found in [(2, False, 0), (2, True, 2), (0, True, 0), (0, False, 0)]:
        inputs = {"input0": np.ones((rows, 4), np.float32), "wanted": np.array([wanted])}
        boxes = served.infer("detector", inputs).output()
        np.testing.assert_array_equal(boxes, np.full((found, 4), 2, np.float32), strict=True)
    assert served.restarts() == 0


def test_the_real_device_is_reported(served: Server, provider: Provider) -> None:
    [(name, entry)] = served.devices("convolutions").items()
    metrics, labels = served.metrics(), {"model": "convolutions", "device": provider.device}

    assert (name, entry["instances"]) == (provider.device, 1)
    assert entry["nodes"] > 0
    assert entry["cpu_nodes"] == 0
    assert metrics.values("inferd_model_instances", **labels) == [1]
    assert metrics.values("inferd_model_cpu_nodes", **labels) == [entry["cpu_nodes"]]
    assert metrics.values("inferd_device_up", device=name) == [1]
    assert metrics.values("inferd_device_info", device=name) == [1]
    assert any("convolutions" in line and name in line for line in served.log.splitlines())


def test_nodes_that_fall_back_are_counted(
    served: Server, provider: Provider, repository: Path
) -> None:
    inputs = {"input0": fp32([[[[10, 20], [30, 40]]]])}
    entry = served.devices("partly_supported")[provider.device]

    assert entry["nodes"] >= 2
    assert entry["cpu_nodes"] == (0 if provider.name == "cpu" else 1)
    answer = served.infer("partly_supported", inputs).output()
    check_answer(answer, repository / "partly_supported", inputs)


def test_a_model_can_stay_on_the_cpu(served: Server) -> None:
    before = served.metrics().total("inferd_device_runs_total", device="cpu")

    assert served.infer("kept_on_cpu", {"input0": fp32([[[[1, 2], [3, 4]]]])}).status == 200

    assert list(served.devices("kept_on_cpu")) == ["cpu"]
    assert served.metrics().total("inferd_device_runs_total", device="cpu") == before + 1


def test_the_doctor_finds_it_usable(provider: Provider) -> None:
    report = provider.doctor()

    assert report.usable
    assert report.devices[provider.device]["usable"]
    assert report.findings(provider.name, "problem") == []


def test_a_kill_is_survived_and_the_exit_is_clean(provider: Provider) -> None:
    with provider.serving(MODELS / "identity_fp32", "--instances", 1) as server:
        with server.paused():
            calls = server.fill_queue("identity_fp32", [VECTOR] * 3)
            for runner in server.runners():
                runner.kill()

        assert [call.finish().output().tolist() for call in calls] == [[1.5, -2]] * 3
        assert server.restarts(device=provider.device, cause="killed") == server.restarts() == 1
        runners, logged = server.runners(), len(server.log)

        assert server.stop() == 0

        assert all(map(has_exited, runners))
        assert " error " not in server.log[logged:]
        assert " warning " not in server.log[logged:]
