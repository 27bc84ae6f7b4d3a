"""Device buffers and captured graphs, on each provider that has them: never a stale answer."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from harness.models import CONVOLUTIONS, write_folder
from harness.paths import path_of, runs
from harness.pictures import differences, png_of, send_photo
from harness.places import EXAMPLES, outside
from harness.process import Server, serving
from harness.protocol import Tensors, fp32, int64
from harness.providers import Provider
from harness.waiting import wait_for

ON = ("--graph-capture", "on")
SQUARES = "(float[1,6] x) => (float[1,6] y) { y = Mul(x, x) }"
GRAPHS = {
    "squares": SQUARES,
    "rows": "(float[n,6] x) => (float[n,6] y) { y = Mul(x, x) }",
    "centred": "(float[n,6] x) => (float[n,6] y) { m = ReduceMean<axes = [0]>(x) y = Sub(x, m) }",
    # Only inputs larger than any that is made up show that its rows are coupled.
    "rarely_centred": """(float[n,6] x) => (float[n,6] y) <float big = {1000}> {
        above = Sub(x, big)
        excess = Relu(above)
        m = ReduceMean<axes = [0]>(excess)
        y = Sub(x, m)
    }""",
    "lengths": "(float[1,n] x) => (float[1,n] y) { y = Mul(x, x) }",
    # WebGPU leaves the copy that ends these out of its graph, and replays the first answer.
    "flattened": CONVOLUTIONS,
    "half_stale": """(float[1,6] x) => (float[1,6] y, float[2,3] z) <int64[2] to = {2, 3}> {
        y = Mul(x, x)
        negated = Neg(x)
        z = Reshape(negated, to)
    }""",
    "masked": """(float[1,6] x, int32[1,6] mask) => (float[1,6] y) {
        kept = Cast<to = 1>(mask)
        y = Mul(x, kept)
    }""",
    # Only an input larger than any that is made up shows whether its answer is stale.
    "saturated": """(float[1,6] x) => (float[1,6] y) <float big = {1000}> {
        above = Sub(x, big)
        y = Relu(above)
    }""",
    # A stale one-hot, which is within rounding of the values beside it.
    "dwarfed": """(float[1,6] x) => (float[1,12] y)
        <float big = {100000}, float[1,6] zeros = {0, 0, 0, 0, 0, 0}, float[1,1] one = {1}> {
        best = ArgMax<axis = 1>(x)
        hot = ScatterElements<axis = 1>(zeros, best, one)
        large = Mul(x, big)
        y = Concat<axis = 1>(large, hot)
    }""",
    # Made-up inputs all write to the first place.
    "scattered": """(float[1,1] x) => (float[1,7] y)
        <float big = {1000}, float[1,6] zeros = {0, 0, 0, 0, 0, 0}, float[1,1] one = {1}> {
        thousands = Div(x, big)
        place = Cast<to = 7>(thousands)
        hot = ScatterElements<axis = 1>(zeros, place, one)
        y = Concat<axis = 1>(x, hot)
    }""",
    "branching": """(float[1,6] x, bool[1] negate) => (float[1,6] y) {
        y = If(negate) <then_branch = a() => (float[1,6] n) { n = Neg(x) },
                        else_branch = b() => (float[1,6] s) { s = Mul(x, x) }>
    }""",
    "found": "(float[6] x) => (int64[1,k] y) { r = Relu(x) y = NonZero(r) }",
    # Made-up inputs give it one shape, and real ones another of the same size.
    "reshaped": """(float[6] x, float[1] turn) => (float[a,b] y)
        <float big = {1000}, int64[2] wide = {2, 3}, int64[2] tall = {3, 2}> {
        turned = Greater(turn, big)
        to = Where(turned, tall, wide)
        shaped = Reshape(x, to)
        y = Neg(shaped)
    }""",
    "echoing": "(float[1,6] x) => (float[1,6] x, float[1,6] y) { y = Neg(x) }",
    "odd_sized": """(float[1,7] x) => (bool[1,7] y, float16[1,7] z) <float zero = {0}> {
        y = Greater(x, zero)
        z = Cast<to = 10>(x)
    }""",
    "biased": "(float[1,6] x, float[1] b) => (float[1,6] y) <float[1] b = {5}> { y = Add(x, b) }",
}
BATCHED = ("rows", "centred", "rarely_centred", "flattened")
SETTINGS = {name: {"batching": "on", "max_batch": 8} for name in BATCHED}


@pytest.fixture(scope="module")
def repository(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("models")
    for name, graph in GRAPHS.items():
        write_folder(folder / name, graph, {"instances": 1} | SETTINGS.get(name, {}))
    return folder


@pytest.fixture(scope="module")
def served(gpu: Provider, repository: Path) -> Iterator[Server]:
    with gpu.serving(repository, *ON) as server:
        yield server
        assert server.restarts() == 0


def noise(seed: int, *shape: int, spread: float = 1) -> dict[str, np.ndarray]:
    return {"x": fp32(np.random.default_rng(seed).normal(0, spread, shape))}


def check(server: Server, repository: Path, model: str, requests: Sequence[Tensors]) -> None:
    """Against Python's ONNX Runtime, on the CPU."""
    direct = onnxruntime.InferenceSession(repository / model / "model.onnx")
    for inputs in requests:
        outputs = server.infer(model, inputs, binary=True).outputs()
        for got, expected in zip(outputs.values(), direct.run(None, inputs), strict=True):
            np.testing.assert_allclose(got, expected, rtol=1e-2, atol=1e-2, strict=True)


def test_a_graph_answers_each_request_with_its_own_answer(served: Server, repository: Path) -> None:
    check(served, repository, "squares", [noise(seed, 1, 6) for seed in range(10)])

    assert runs(served, "squares") == {"captured": 10, "bound": 0, "plain": 0}
    assert path_of(served, "squares") == ("captured", "replays give the answers of plain runs")
    assert "'squares' runs captured on" in served.log


def test_a_stale_graph_is_never_served(served: Server, repository: Path, gpu: Provider) -> None:
    pictures: list[Tensors] = [{"input0": noise(n, 1, 3, 16, 16)["x"] + n} for n in range(6)]
    check(served, repository, "flattened", pictures)
    check(served, repository, "half_stale", [noise(seed, 1, 6) for seed in range(6)])

    for model, output in [("flattened", "output0"), ("half_stale", "z")]:
        path, reason = path_of(served, model)
        if gpu.name == "webgpu":
            assert (path, "stale" in reason, f"'{output}'" in reason) == ("bound", True, True)
            assert f"'{model}' runs bound on webgpu:0: {reason}" in served.log
        assert runs(served, model)[path] == 6


def test_a_replay_never_keeps_what_another_request_wrote(served, repository):
    check(served, repository, "dwarfed", [noise(seed, 1, 6) for seed in range(10)])
    values = (10, 20, 30, 40, 50, 2500, 4100, 10)
    check(served, repository, "scattered", [{"x": fp32([[value]])} for value in values])


def test_a_graph_that_made_up_inputs_cannot_prove_is_not_used(
    served: Server, repository: Path
) -> None:
    check(served, repository, "saturated", [noise(seed, 1, 6, spread=1e4) for seed in range(4)])

    assert path_of(served, "saturated") == (
        "bound",
        "made-up inputs all give one 'y', which proves nothing",
    )


def test_every_input_reaches_a_graph(served: Server, repository: Path) -> None:
    masks = [np.array([[1] * kept + [0] * (6 - kept)], np.int32) for kept in (6, 1, 4, 2, 5)]
    check(served, repository, "masked", [noise(0, 1, 6) | {"mask": mask} for mask in masks])
    assert runs(served, "masked")["captured"] == len(masks)


def test_a_model_that_branches_is_served(served: Server, repository: Path) -> None:
    requests = [noise(n, 1, 6) | {"negate": np.array([n % 2 == 0])} for n in range(6)]
    check(served, repository, "branching", requests)


def test_shapes_that_values_decide_are_right(served: Server, repository: Path) -> None:
    check(served, repository, "found", [{"x": fp32(np.arange(6) - n)} for n in range(7)])
    turns = [0, 2000, 0, 2000]
    check(served, repository, "reshaped", [noise(0, 6) | {"turn": fp32([n])} for n in turns])

    assert path_of(served, "found")[0] == path_of(served, "reshaped")[0] == "plain"


@pytest.mark.parametrize(("model", "width"), [("echoing", 6), ("odd_sized", 7)])
def test_unusual_outputs_are_right(
    served: Server, repository: Path, model: str, width: int
) -> None:
    check(served, repository, model, [noise(seed, 1, width) for seed in range(6)])


def test_an_overridden_weight_is_not_left_out(served: Server, repository: Path) -> None:
    requests = [noise(n, 1, 6) | ({"b": fp32([n])} if n % 2 else {}) for n in range(10)]
    check(served, repository, "biased", requests)


def test_only_the_wanted_outputs_come(served: Server) -> None:
    x = fp32([[1, 2, 3, 4, 5, 6]])
    outputs = served.infer("half_stale", {"x": x}, outputs=[{"name": "z"}]).outputs()
    assert {name: z.tolist() for name, z in outputs.items()} == {"z": (-x).reshape(2, 3).tolist()}


def test_independent_rows_are_filled_up_to_a_captured_size(
    served: Server, repository: Path
) -> None:
    sizes = [3, 1, 7, 2, 5, 8, 6, 4]
    check(served, repository, "rows", [noise(rows, rows, 6) for rows in sizes])
    requests = [noise(seed, 1, 6) for seed in range(5)]
    replies = served.infer_together("rows", requests)

    for inputs, reply in zip(requests, replies, strict=True):
        np.testing.assert_allclose(reply.output(), inputs["x"] ** 2, rtol=1e-5, strict=True)
    assert runs(served, "rows") == {"captured": len(sizes) + 2, "bound": 0, "plain": 0}
    assert served.stats("rows")["inference_count"] == sum(sizes) + 6


def test_coupled_rows_are_never_filled_up(served: Server, repository: Path) -> None:
    check(served, repository, "centred", [noise(rows, rows, 6) for rows in (3, 5, 3, 7, 3, 3, 3)])


def test_nor_are_rows_that_only_their_operators_show_to_be_coupled(
    served: Server, repository: Path
) -> None:
    requests = [noise(rows, rows, 6, spread=5000) for rows in (3, 5, 3, 7, 3, 3, 3)]
    check(served, repository, "rarely_centred", requests)


def test_a_shape_that_keeps_coming_is_captured_and_the_rest_are_bounded(
    served: Server, repository: Path
) -> None:
    lengths = [length for length in range(20, 60) for _ in range(5)]
    check(served, repository, "lengths", [noise(n, 1, length) for n, length in enumerate(lengths)])

    # Three runs earn a shape its buffers. Twelve have graphs, the one of the load among them.
    assert runs(served, "lengths") == {"captured": 11 * 2, "bound": 4 * 2, "plain": 200 - 30}


def test_graphs_return_after_a_kill(gpu: Provider, repository: Path) -> None:
    with gpu.serving(repository / "squares", *ON) as server:
        for runner in server.runners():
            runner.kill()
        wait_for(server.restarts, "the restart")

        def is_captured() -> bool:
            check(server, repository, "squares", [noise(seed, 1, 6) for seed in range(2)])
            return runs(server, "squares")["captured"] > 1

        wait_for(is_captured, "a captured run")


@pytest.mark.parametrize(
    ("flags", "settings", "path", "why"),
    [
        (["--graph-capture", "off"], {}, "bound", "capture is off"),
        (ON, {"capture": "off"}, "bound", "capture is off"),
        (["--graph-capture", "off"], {"capture": "on"}, "captured", "replays give"),
        ([*ON, "--device-buffers=false"], {}, "plain", "--device-buffers"),
    ],
)
def test_settings_choose_the_path_and_inspect_says_which(
    gpu: Provider, tmp_path: Path, flags: list[str], settings: dict[str, str], path: str, why: str
) -> None:
    model = write_folder(tmp_path / "squares", SQUARES, settings)

    [device] = json.loads(gpu.run("inspect", model, "--json", *flags).stdout)["devices"]
    with gpu.serving(model, *flags) as server:
        check(server, tmp_path, "squares", [noise(seed, 1, 6) for seed in range(3)])
        assert runs(server, "squares")[path] == 3

    assert (device["path"], why in device["path_reason"]) == (path, True)
    assert f"It runs {path} on {gpu.device}: " in gpu.run("inspect", model, *flags).stdout


def test_the_cpu_runs_plain(server: Server) -> None:
    assert server.infer("slow_loop", {"trips": int64([3])}).status == 200
    counts = runs(server, "slow_loop")
    assert (counts["plain"] > 0, counts["bound"], counts["captured"]) == (True, 0, 0)


@pytest.mark.parametrize("model", ["backdrop", "selfie"])
def test_real_photos_come_back_right_through_a_graph(gpu: Provider, model: str) -> None:
    if model == "backdrop":
        folder, photos = EXAMPLES / "models/backdrop", [EXAMPLES / "product.jpg"] * 2
    else:
        folder = outside("models/selfie")
        photos = [outside(f"photos/{name}.png") for name in ("astronaut", "camera", "chelsea")] * 2

    with gpu.serving(folder, *ON) as tuned, serving(folder) as on_cpu:
        for photo in photos:
            masks = (png_of(send_photo(s, model, "mask", photo), "L") for s in (tuned, on_cpu))
            assert differences(*masks).mean() < 0.5
        assert runs(tuned, model) == {"captured": len(photos), "bound": 0, "plain": 0}
