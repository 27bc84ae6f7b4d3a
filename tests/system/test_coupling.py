"""A model's operators show whether its rows affect each other, even where samples do not."""

import json
import re
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnxruntime import quantization
from skl2onnx import to_onnx
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from harness.coupling import blamed_operators, write_optimized
from harness.models import CONVOLUTIONS, weights, write_folder, write_model
from harness.places import DEPS
from harness.process import Serve, run
from harness.protocol import fp32
from harness.random_graphs import random_model, rows_affect_each_other

OPSETS = '"": 18, "com.microsoft": 1, "local": 1'
CONSTANTS = """int64[1] zeros = {0}, int64[1] ones = {1}, int64[1] back = {-1}, int64 two = {2},
    int64[1] start = {-9999999999}, int64[1] thousand = {1000}, float[1] scale = {1}"""


def write_mlp(file: Path, seed: int = 0) -> Path:
    random = np.random.default_rng(seed)
    write_model(
        file,
        """(float[n,16] x) => (int64[n] y) {
            hidden = MatMul(x, first)
            active = Relu(hidden)
            scores = MatMul(active, second)
            y = ArgMax<axis = 1, keepdims = 0>(scores)
        }""",
    )
    model = onnx.load(file)
    for name, shape in {"first": (16, 32), "second": (32, 10)}.items():
        values = fp32(random.normal(size=shape))
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    onnx.save(model, file)
    return file


def quantized(file: Path) -> Path:
    quantization.quantize_dynamic(file, file)
    return file


@pytest.mark.parametrize("suffix", [".onnx", ".ort"])
def test_a_quantised_mlp_gives_every_answer_as_alone(
    serve: Serve, tmp_path: Path, suffix: str
) -> None:
    files = [quantized(write_mlp(tmp_path / f"mlp{seed}.onnx", seed)) for seed in range(12)]
    if suffix == ".ort":
        files = [write_optimized(file, file.with_suffix(suffix)) for file in files]
    server = serve(*files, "--instances", 1)
    rows = fp32(np.random.default_rng(0).normal(size=(16, 1, 16)))
    rows[::8] *= 100

    for file in files:
        session = onnxruntime.InferenceSession(file)
        alone = [session.run(None, {"x": x})[0].tolist() for x in rows]
        assert session.run(None, {"x": rows[:, 0]})[0][:, None].tolist() != alone

        replies = server.infer_together(file.stem, [{"x": x} for x in rows])

        assert [reply.output().tolist() for reply in replies] == alone
        metadata = server.get(f"/v2/models/{file.stem}").json()
        assert metadata["batching"] is False
        assert re.match("its DynamicQuantize.* takes one scale", metadata["batching_reason"])
        assert f"batching off ({metadata['batching_reason']})" in server.log


def test_the_mlp_is_batched_unquantised_or_with_fixed_scales(tmp_path: Path) -> None:
    class Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
        def __init__(self) -> None:
            self.left = [{"x": fp32(np.random.default_rng(0).normal(size=(64, 16)))}]

        def get_next(self) -> object:
            return self.left.pop() if self.left else None

    plain = write_mlp(tmp_path / "plain.onnx")
    for form in quantization.QuantFormat:
        quantization.quantize_static(plain, tmp_path / f"{form}.onnx", Samples(), form)
    for file in list(tmp_path.iterdir()):
        write_optimized(file, tmp_path / f"optimized-{file.stem}.ort")

    reports = map(json.loads, run("inspect", "--json", tmp_path).stdout.splitlines())

    # Whether they are faster depends on the machine's load.
    assert [report["batching_reason"].startswith("merged runs") for report in reports] == [True] * 6


def branch(nodes: str) -> str:
    """Which no sample takes."""
    return f"""width = Shape<start = 1>(x)
        is_wide = Greater(width, thousand)
        z = If(is_wide) <then_branch = a() => (float[n,k] t) {{ {nodes} }},
                         else_branch = b() => (float[n,k] e) {{ e = Neg(x) }}>"""


def loop(nodes: str) -> str:
    return f"""z = Loop(two, "", x) <body = b(int64 i, bool c, float[] v) => (bool d, float[] t) {{
        d = Identity(c) {nodes} }}>"""


def along(axis: int) -> dict[str, tuple[str, str]]:
    """Ways to make z out of x, a float[n,k], and the operator in each that works along the axis."""
    axes = ["zeros", "ones"][axis]
    return {
        "centred": (f"m = ReduceMean(x, {axes}) z = Sub(x, m)", "ReduceMean"),
        "softmax": (f"z = Softmax<axis = {axis}>(x)", "Softmax"),
        "unit": (f"z = LpNormalization<axis = {axis}>(x)", "LpNormalization"),
        "layer": (f"z = LayerNormalization<axis = {axis}>(x, scale)", "LayerNormalization"),
        "running": (f"a = Squeeze({axes}) z = CumSum(x, a)", "CumSum"),
        "sorted": (f"k = Shape(x) c = Gather(k, {axes}) z, i = TopK<axis = {axis}>(x, c)", "TopK"),
        "reversed": (f"z = Slice(x, back, start, {axes}, back)", "Slice"),
        "transposed": (
            f"t = Transpose(x) s = Softmax<axis = {1 - axis}>(t) z = Transpose(s)",
            "Softmax",
        ),
        "flat": (
            f"""k = Shape(x) f = Reshape(x, back) s = Reshape(f, k)
                z = Hardmax<axis = {axis}>(s)""",
            "Hardmax",
        ),
        "branch": (branch(f"t = Softmax<axis = {axis}>(x)"), "Softmax"),
        "loop": (loop(f"t = LogSoftmax<axis = {axis}>(v)"), "LogSoftmax"),
        "function": (f"z = local.Normalize<along = {axis}>(x)", "Softmax"),
    }


QUANTIZE = "q, s, p = DynamicQuantizeLinear(x) t = DequantizeLinear(q, s, p)"
OTHERS = {
    "quantised_branch": (branch(QUANTIZE), "DynamicQuantizeLinear"),
    "quantised_loop": (loop(QUANTIZE), "DynamicQuantizeLinear"),
    "peak": ("m = ReduceMax(x) z = Div(x, m)", "ReduceMax"),
    "attending": ("g = Gemm<transB = 1>(x, x) z = MatMul(g, x)", "Gemm"),
    "counting": ("c = Size(x) f = Cast<to = 1>(c) z = Div(x, f)", "Div"),
    # A request could name a place in its neighbour's row.
    "reaching": (
        """r = Shape<end = 1>(x) n = Squeeze(r) k = Shape<start = 1>(x)
           a = Squeeze(zeros) b = Squeeze(ones) rows = Range(a, n, b) column = Unsqueeze(rows, ones)
           starts = Mul(column, k) asked = Cast<to = 7>(x) places = Add(starts, asked)
           flat = Reshape(x, back) z = Gather(flat, places)""",
        "Gather",
    ),
    "unknown": ("z = com.microsoft.SampleOp(x)", "SampleOp"),
}


def write_cases(folder: Path, cases: dict[str, tuple[str, str]]) -> None:
    """In both formats. The ArgMax at the end hides what it can."""
    for name, (nodes, _) in cases.items():
        text = f"""<ir_version: 8, opset_import: [{OPSETS}]> g (float[n,k] x) => (int64[n] y)
            <{CONSTANTS}> {{
                {nodes}
                y = ArgMax<axis = 1, keepdims = 0>(z)
            }}
            <domain: "local", opset_import: [{OPSETS}]>
            Normalize <along> (v) => (w) {{ w = Softmax<axis: int = @along>(v) }}"""
        onnx.save(onnx.parser.parse_model(text), folder / f"{name}.onnx")
        write_optimized(folder / f"{name}.onnx", folder / f"{name}-ort.ort")


def test_what_works_across_rows_is_named(tmp_path: Path) -> None:
    cases = along(0) | OTHERS
    write_cases(tmp_path, cases)
    assert blamed_operators(tmp_path) == {
        name + form: operator for name, (_, operator) in cases.items() for form in ("", "-ort")
    }


def test_the_same_within_each_row_is_no_hindrance(tmp_path: Path) -> None:
    write_cases(tmp_path, along(1))
    assert blamed_operators(tmp_path) == {file.stem: None for file in tmp_path.iterdir()}


def test_a_quantised_lstm_is_named(tmp_path: Path) -> None:
    graph = f"""(float[n,5,4] x) => (float[n,1,3] y)
        <{weights("w", 1, 12, 4)}, {weights("r", 1, 12, 3)}> {{
        steps = Transpose<perm = [1, 0, 2]>(x)
        all, last = LSTM<hidden_size = 3>(steps, w, r)
        y = Transpose<perm = [1, 0, 2]>(last)
    }}"""
    write_model(tmp_path / "plain.onnx", graph)
    quantized(write_model(tmp_path / "quantised.onnx", graph))
    assert blamed_operators(tmp_path) == {"plain": None, "quantised": "DynamicQuantizeLSTM"}


def test_keras_layer_normalisation_is_no_hindrance(tmp_path: Path) -> None:
    write_model(
        tmp_path / "m.onnx",
        """(float[n,4] x) => (float[n,4] y)
        <int64[4] channels = {1, -1, 4, 1}, int64[2] rows = {-1, 4}> {
        image = Reshape(x, channels)
        mean = ReduceMean<axes = [0, 2, 3], keepdims = 0>(image)
        spread = ReduceSumSquare<axes = [0, 2, 3], keepdims = 0>(image)
        normal = BatchNormalization(image, spread, mean, mean, spread)
        y = Reshape(normal, rows)
    }""",
    )
    assert blamed_operators(tmp_path) == {"m": None}


def test_an_optional_input_is_absent_from_a_batch(tmp_path: Path) -> None:
    write_model(
        tmp_path / "m.onnx",
        """(float[n,3] x, optional(float[3]) bias) => (float[n,3] y) {
        has = OptionalHasElement(bias)
        y = If(has) <then_branch = a() => (float[n,3] t) {
                         b = OptionalGetElement(bias) t = Add(x, b) },
                     else_branch = b() => (float[n,3] e) { e = Neg(x) }>
    }""",
    )
    assert blamed_operators(tmp_path) == {"m": None}


def test_scikit_learn_pipelines_are_no_hindrance(tmp_path: Path) -> None:
    x, y = fp32(np.random.default_rng(0).integers(0, 3, (30, 4))), np.arange(30) % 3
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = ColumnTransformer([("a", numbers, [0, 1]), ("b", OneHotEncoder(), [2, 3])])
    pipelines = {
        "columns": make_pipeline(columns, LogisticRegression()),
        "svm": make_pipeline(PCA(2), SVC()),
        "forest": RandomForestClassifier(3),
        "boosting": GradientBoostingRegressor(n_estimators=3),
        "neighbours": KNeighborsClassifier(),
        "mlp": MLPClassifier(4, tol=1),
    }
    for name, pipeline in pipelines.items():
        model = to_onnx(pipeline.fit(x, y), x[:1], target_opset={"": 18, "ai.onnx.ml": 3})
        onnx.save(model, tmp_path / f"{name}.onnx")
    assert blamed_operators(tmp_path) == dict.fromkeys(pipelines)


def test_convolutions_are_no_hindrance(tmp_path: Path) -> None:
    assert blamed_operators(write_folder(tmp_path / "m", CONVOLUTIONS)) == {"m": None}


def test_models_from_paddle_are_no_hindrance() -> None:
    files = sorted(DEPS.glob("rapidocr/*/models/*.onnx"))
    if not files:
        pytest.skip("RapidOCR's models are not installed")
    assert blamed_operators(*files) == {file.stem: None for file in files}


def test_no_random_graph_whose_rows_are_seen_to_mix_gets_through(tmp_path: Path) -> None:
    mixes = {}
    for seed in range(300):
        model, sample = random_model(seed)
        mixes[str(seed)] = rows_affect_each_other(model, sample)
        onnx.save(model, tmp_path / f"{seed}.onnx")

    blamed = blamed_operators(tmp_path)

    passed = [seed for seed, operator in blamed.items() if not operator]
    assert [seed for seed in passed if mixes[seed]] == []
    # Most of the others mix their rows too, in ways that one sample does not show.
    assert len(passed) > list(mixes.values()).count(False) / 2
    assert len(blamed) > 0.95 * len(mixes)


def test_a_nodes_name_is_escaped_wherever_it_is_shown(serve: Serve, tmp_path: Path) -> None:
    name = 'a"\\\n\x1b[2J%s'
    file = write_model(tmp_path / "m.onnx", "(float[n] x) => (float[n] y) { y = Softmax(x) }")
    model = onnx.load(file)
    model.graph.node[0].name = name
    onnx.save(model, file)
    server = serve(file)

    reason = f"its Softmax node '{name}' works across the rows"
    assert server.get("/v2/models/m").json()["batching_reason"] == reason
    assert json.loads(run("inspect", "--json", file).stdout)["batching_reason"] == reason
    for text in (server.log, run("inspect", file).stdout):
        assert "\x1b" not in text
        assert re.search("its Softmax node .* works across the rows", text)


def test_batching_on_is_obeyed_with_a_warning_and_splits_nothing(
    serve: Serve, tmp_path: Path
) -> None:
    graph = "(float[n,3] x) => (float[n,3] y) { m = ReduceMax(x) y = Sub(x, m) }"
    server = serve(write_folder(tmp_path / "m", graph, {"batching": "on", "max_batch": 4}))
    x = fp32(np.arange(60).reshape(20, 3))

    assert server.get("/v2/models/m").json()["batching"] is True
    assert re.search("warning .* although its ReduceMax node 'm' works across", server.log)
    assert server.infer("m", {"x": x}).output().tolist() == (x - x.max()).tolist()
