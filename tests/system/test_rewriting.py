"""graph/rewrite/, judged by onnx's checker and by plain ONNX Runtime."""

from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from harness.places import DEPS
from harness.rewriting import RefusedError, Rewriter, session

PICTURES = "float[n,4,8,8] x"
TOKENS = "float[n,5,64] x"
FILTER = (4, 4, 3, 3)
CONV = "Conv<pads=[1,1,1,1]>"


def model_of(signature, body, opset=17, ir=8, **weights):
    """Each of the weights is an array, or the shape of a random one."""
    model = onnx.parser.parse_model(
        f'<ir_version: {ir}, opset_import: ["": {opset}]> g {signature} {{ {body} }}'
    )
    random = np.random.default_rng(1)
    for name, given in weights.items():
        values = random.normal(0, 0.2, given).astype("f4") if isinstance(given, tuple) else given
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
    for node in model.graph.node:
        node.name = node.output[0]
    return model


def feeds_for(model, count=4):
    random = np.random.default_rng(2)
    defaults = {t.name for t in model.graph.initializer}

    def values(kind):
        shape = [d.dim_value or 3 for d in kind.shape.dim]
        if kind.elem_type == TensorProto.INT64:
            return random.integers(0, 1024, shape)
        return random.normal(size=shape).astype("f4")

    inputs = [i for i in model.graph.input if i.name not in defaults]
    return [{i.name: values(i.type.tensor_type) for i in inputs} for _ in range(count)]


class Trial:
    """A model, rewritten after calibration on `feeds`."""

    def __init__(self, folder, model, precision, choices=None, feeds=None):
        self.feeds = feeds or feeds_for(model)
        self.original = folder / "model.onnx"
        onnx.save(model, self.original)
        with Rewriter(self.original, precision, folder) as rewriter:
            rewriter.calibrate(self.feeds)
            self.path = rewriter.write(choices)
            self.layers, self.notes = rewriter.ask().values()
        self.coupling, self.ending = rewriter.coupling, rewriter.ending
        onnx.checker.check_model(self.path, full_check=True)
        self.model = onnx.load(self.path)
        self.session = session(self.path, folder / "fused.onnx")
        self.fused = Counter(n.op_type for n in onnx.load(folder / "fused.onnx").graph.node)

    def error(self):
        """The worst of any output, as a share of its magnitude."""
        original = session(self.original)
        errors = []
        for feed in self.feeds:
            for old, new in zip(
                original.run(None, feed), self.session.run(None, feed), strict=True
            ):
                assert (old.shape, old.dtype) == (new.shape, new.dtype)
                errors.append(
                    np.linalg.norm(new.astype("f8") - old) / np.linalg.norm(old.astype("f8"))
                )
        return np.max(errors)

    def in_halves(self):
        """The names of the nodes whose first input is FP16."""
        graph = onnx.shape_inference.infer_shapes(self.model).graph
        types = {v.name: v.type.tensor_type.elem_type for v in graph.value_info}
        types |= {t.name: t.data_type for t in graph.initializer}
        nodes = (n for n in graph.node if n.input and not n.name.startswith("inferd."))
        return {n.name for n in nodes if types.get(n.input[0]) == TensorProto.FLOAT16}


@pytest.fixture
def trial(tmp_path):
    return lambda *args, **options: Trial(tmp_path, *args, **options)


def residual_network(opset=17):
    return model_of(
        f"({PICTURES}) => (float[n,6,8,8] y)",
        f"""a = {CONV}(x, wa)
            normal = BatchNormalization(a, scale, bias, mean, variance)
            active = Relu(normal)
            b = Conv<pads=[1,1,1,1], group=4>(active, wb, bias)
            most = Constant<value=float {{2.0}}>()
            six = Clip(b, zero, most)
            c = {CONV}(six, wc)
            sum = Add(c, active)
            merged = Relu(sum)
            small = MaxPool<kernel_shape=[2,2], strides=[2,2]>(merged)
            large = Resize(small, , twice)
            both = Concat<axis=1>(large, six)
            y = Conv(both, wy)""",
        opset,
        **{"wa": FILTER, "wb": (4, 1, 3, 3), "wc": FILTER, "wy": (6, 8, 1, 1)},
        **{"scale": np.float32([1, 2, 3, 1]), "bias": (4,), "mean": (4,)},
        variance=np.float32([1, 2, 0.5, 1]),
        zero=np.float32(0),
        twice=np.float32([1, 1, 2, 2]),
    )


@pytest.mark.parametrize("opset", [13, 21])
def test_a_convolutional_network_runs_in_integers_from_end_to_end(trial, opset):
    result = trial(residual_network(opset), "int8")
    assert result.error() < 0.04
    assert result.coupling is None
    assert (result.fused["QLinearConv"], result.fused["QLinearAdd"]) == (4, 1)
    assert (result.fused["QuantizeLinear"], result.fused["DequantizeLinear"]) == (1, 1)


def test_a_layer_left_in_float_is_not_quantised_by_the_runtime(trial):
    result = trial(residual_network(), "int8", {"b": "float"})
    assert result.fused["QLinearConv"] == 3
    assert result.error() < 0.04


def test_folding_changes_nothing(trial):
    model = model_of(
        "(float[n,4,4,4] x) => (float[n,4,4,4] y, float[n,4,4,4] z)",
        f"""a = {CONV}(x, w, bias)
            b = BatchNormalization<epsilon=0.5>(a, factor, bias, factor, variance)
            shaped = Reshape(factor, shape)
            c = Mul(shaped, b)
            d = Add(c, offset)
            y = Add(d, by_column)
            z = Mul(d, offset)""",
        **{"w": FILTER, "bias": (4,), "factor": (4,), "offset": (1, 4, 1, 1), "by_column": (4,)},
        variance=np.float32([1, 2, 3, 4]),
        shape=np.int64([-1, 1, 1]),
    )
    result = trial(model, "int8", {"a": "float"})
    assert [n.op_type for n in result.model.graph.node] == ["Conv", "Add", "Mul"]
    assert result.error() < 1e-6


@pytest.mark.parametrize(
    "between",
    [
        "s = Sigmoid(a) b = Mul(a, s)",
        "b = HardSwish(a)",
        "b = LeakyRelu(a)",
        "b = Dropout(a)",
        "g = GlobalAveragePool(a) b = Mul(a, g)",
        "b = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(a)",
        "b = AveragePool<kernel_shape=[2,2], dilations=[2,2]>(a)",
        "b = AveragePool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1, count_include_pad=1>(a)",
        'b = Resize<mode="linear">(a, , twice)',
        'b = Resize<mode="cubic">(a, , twice)',
        "b = ConvTranspose(a, w)",
        "l, r = Split<axis=1, num_outputs=2>(a) b = Concat<axis=1>(r, l)",
        "b = Transpose<perm=[0,1,3,2]>(a)",
        "b = Softmax<axis=1>(a)",
    ],
)
def test_what_lies_between_convolutions_keeps_its_meaning(trial, between):
    model = model_of(
        f"({PICTURES}) => (float[n,4,h,w] y)",
        f"a = {CONV}(x, w) {between} y = {CONV}(b, w)",
        19,
        w=FILTER,
        twice=np.float32([1, 1, 2, 2]),
    )
    result = trial(model, "int8")
    assert result.error() < 0.06
    assert (result.fused["QLinearConv"], result.coupling) == (2, None)


@pytest.mark.parametrize(
    "gated",
    [
        "y = HardSwish(a)",
        "g = Sigmoid(a) y = Mul(a, g)",
        "g = HardSigmoid<alpha=0.1666667>(a) y = Mul(g, a)",
        "s = Add(a, three) g = Clip(s, zero, six) p = Mul(a, g) y = Div(p, six)",
        "s = Add(a, three) c = Clip(s, zero, six) g = Div(c, six) y = Mul(a, g)",
    ],
)
def test_no_levels_are_spent_where_a_gate_is_shut(trial, gated):
    model = model_of(
        f"({PICTURES}) => (float[n,3,8,8] y)",
        f"a = Conv(x, w, bias) {gated}",
        w=np.zeros((3, 4, 1, 1), "f4"),
        bias=np.float32([-2000, 2, 116.5]),
        **{"zero": np.float32(0), "three": np.float32(3), "six": np.float32(6)},
    )
    result = trial(model, "int8")
    [old], [new] = (
        s.run(None, result.feeds[0]) for s in (session(result.original), result.session)
    )
    assert np.abs(new[:, 0]).max() < 0.005
    assert np.abs(old - new).max() < 0.5


@pytest.mark.parametrize(
    ("signature", "body", "shape"),
    [
        ("(float[n,16,4,4] x) => (float[n,16,2,2] y)", "y = Conv(x, w)", (16, 16, 3, 3)),
        ("(float[n,3,4,4] x) => (float[n,16,2,2] y)", "y = Conv(x, w)", (16, 3, 3, 3)),
        ("(float[n,4,4] x) => (float[n,8,2] y)", "y = Conv<group=4>(x, w)", (8, 1, 3)),
        ("(float[n,16,4,4] x) => (float[n,16,2,2] y)", "y = Conv<group=16>(x, w)", (16, 1, 3, 3)),
        ("(float[n,33] x) => (float[n,16] y)", "y = MatMul(x, w)", (33, 16)),
    ],
)
def test_the_largest_weights_and_inputs_do_not_saturate(trial, signature, body, shape):
    """Only a processor without VNNI can fail this."""
    model = model_of(signature, body, w=np.ones(shape, "f4"))
    feeds = [{"x": np.ones_like(feeds_for(model)[0]["x"])}]
    assert trial(model, "int8", feeds=feeds).error() < 0.01


@pytest.mark.parametrize(("axes", "pools"), [([-1, -2], 1), ([3], 0), ([1, 2, 3], 0)])
def test_a_mean_over_a_feature_map_is_pooled_in_integers(trial, axes, pools):
    model = model_of(
        f"({PICTURES}) => (float[n,4,8,8] y)",
        f"a = {CONV}(x, w) r = Relu(a) m = ReduceMean(r, axes) b = Mul(r, m) y = {CONV}(b, w)",
        18,
        w=FILTER,
        axes=np.int64(axes),
    )
    result = trial(model, "int8")
    assert result.fused["QLinearGlobalAveragePool"] == pools
    assert result.error() < 0.04


def test_a_channel_of_nothing_but_bias_keeps_it(trial):
    model = model_of(
        f"({PICTURES}) => (float[n,2,8,8] y)",
        "y = Conv(x, w, b)",
        w=np.float32([0, 1e-9]).repeat(4).reshape(2, 4, 1, 1),
        b=np.float32([5, -3]),
    )
    assert trial(model, "int8").error() < 0.01


def test_what_follows_the_last_convolution_stays_in_float(trial):
    model = model_of(
        f"({PICTURES}) => (float[n,8,8,8] y)",
        f"a = {CONV}(x, w) s = Sigmoid(a) b = {CONV}(x, large) y = Concat<axis=1>(s, b)",
        w=FILTER,
        large=np.full(FILTER, 100, "f4"),
    )
    result = trial(model, "int8")
    [old], [new] = (
        s.run(None, result.feeds[0]) for s in (session(result.original), result.session)
    )
    assert np.abs(old - new)[:, :4].max() < 0.03


def text_network(opset=17):
    return model_of(
        "(int64[n,5] ids) => (float[n,24] y)",
        """tokens = Gather(table, ids)
           up = MatMul(tokens, wu)
           active = Relu(up)
           down = MatMul(active, wd)
           first = Gather<axis=1>(down, zero)
           y = Gemm<transB=1, alpha=0.5, beta=2.0>(first, wy, bias)""",
        opset,
        **{"table": (1024, 64), "wu": (64, 200), "wd": (200, 48), "wy": (24, 48), "bias": (24,)},
        zero=np.int64(0),
    )


@pytest.mark.parametrize("opset", [11, 18])
@pytest.mark.parametrize("method", ["per-token", "blocks"])
def test_no_row_of_a_product_affects_another(trial, method, opset):
    result = trial(text_network(opset), "int8", dict.fromkeys(["up", "down", "y"], method))
    assert result.error() < 0.03
    assert result.coupling is None
    assert result.path.stat().st_size < result.original.stat().st_size / 3
    ids = result.feeds[0]["ids"]
    [together], [alone] = (result.session.run(None, {"ids": rows}) for rows in (ids, ids[:1]))
    np.testing.assert_allclose(together[:1], alone, atol=1e-5)


def test_the_oldest_runtime_serves_every_method(tmp_path, serve):
    library = DEPS / "oldest-onnxruntime/lib/libonnxruntime.so"
    if not library.exists():
        pytest.skip("ONNX Runtime 1.24 is not installed")
    results = {}
    for name, model, precision in [
        ("pictures", residual_network(), "int8"),
        ("texts", text_network(), "int8"),
        ("halves", residual_network(), "fp16"),
    ]:
        (tmp_path / name).mkdir()
        results[name] = Trial(tmp_path / name, model, precision, {"down": "blocks"})
        results[name].path.rename(tmp_path / name / f"{name}.onnx")
    server = serve(*(tmp_path / name / f"{name}.onnx" for name in results), "--runtime", library)
    for name, result in results.items():
        [expected] = session(result.original).run(None, result.feeds[0])
        given = server.infer(name, result.feeds[0]).output()
        assert np.linalg.norm(given - expected) < 0.04 * np.linalg.norm(expected)


@pytest.mark.parametrize("method", ["per-token", "blocks"])
def test_the_ending_still_tells_what_the_model_is(trial, method):
    weights = {"w": FILTER, "wide": (256, 32), "head": (32, 32), "bias": (32,)}
    for start, ending in [("Conv<pads=[1,1,1,1]>(x, w)", "Gemm "), ("Relu(x)", "Add MatMul ")]:
        model = model_of(
            f"({PICTURES}) => (float[n,32] y)",
            f"a = {start} f = Flatten(a) b = Gemm(f, wide) y = Gemm(b, head, bias)",
            **weights,
        )
        assert trial(model, "int8", {"b": method, "y": method}).ending.startswith(ending)


def test_tokens_unlike_the_samples_are_not_clipped(trial):
    model = model_of(f"({TOKENS}) => (float[n,5,32] y)", "y = MatMul(x, w)", w=(64, 32))
    x = np.abs(feeds_for(model)[0]["x"])
    result = trial(model, "int8", feeds=[{"x": x}])
    result.feeds = [{"x": x * 1e6}, {"x": x * 1e-6}, {"x": -x}]
    assert result.error() < 0.08
    assert not result.session.run(None, {"x": x * 0})[0].any()


def test_a_column_of_outliers_does_not_drown_the_others(trial):
    sizes = np.float32([300] + [1] * 63)
    weights = np.random.default_rng(0).normal(size=(64, 32)).astype("f4") / sizes[:, None]
    model = model_of(f"({TOKENS}) => (float[n,5,32] y)", "y = MatMul(x, w)", w=weights)
    feeds = [{"x": feed["x"] * sizes} for feed in feeds_for(model)]
    assert trial(model, "int8", feeds=feeds).error() < 0.05


def as_constant_node(model):
    node = onnx.helper.make_node("Constant", [], ["w"], value=model.graph.initializer.pop())
    model.graph.node.insert(0, node)


def in_a_typed_field(model):
    [w] = model.graph.initializer
    w.float_data.extend(numpy_helper.to_array(w).ravel())
    w.ClearField("raw_data")


def as_halves(model):
    halves = numpy_helper.to_array(model.graph.initializer.pop()).astype("f2")
    model.graph.initializer.append(numpy_helper.from_array(halves, "halves"))
    model.graph.node.insert(
        0, onnx.helper.make_node("Cast", ["halves"], ["w"], to=TensorProto.FLOAT)
    )


def as_an_input_too(model):
    model.graph.input.append(onnx.helper.make_tensor_value_info("w", TensorProto.FLOAT, (64, 64)))


@pytest.mark.parametrize("precision", ["int8", "fp16"])
@pytest.mark.parametrize("store", [as_constant_node, in_a_typed_field, as_halves, as_an_input_too])
def test_weights_are_found_and_stay_shared(trial, store, precision):
    model = model_of(
        f"({TOKENS}) => (float[n,5,64] y)",
        """same = Identity(w) turned = Transpose(same)
           a = MatMul(x, w) b = MatMul(a, same) y = MatMul(b, turned)""",
        w=(64, 64),
    )
    store(model)
    result = trial(model, precision)
    assert [layer["name"] for layer in result.layers] == ["a", "b", "y"]
    assert result.error() < 0.03
    assert sum(t.dims == [64, 64] for t in result.model.graph.initializer) == 2
    assert [i.name for i in result.model.graph.input] == ["x"]
    assert ("override" in result.notes) == (store is as_an_input_too)


def test_an_input_with_a_default_can_still_be_given(trial):
    model = model_of(
        f"({PICTURES}, float gain) => (float[n,4,8,8] y)",
        f"a = {CONV}(x, w) y = Mul(a, gain)",
        w=FILTER,
        gain=np.float32(1),
    )
    result = trial(model, "int8")
    result.feeds[0]["gain"] = np.array(7, "f4")
    assert result.error() < 0.03


@pytest.mark.parametrize("precision", ["int8", "fp16"])
def test_everything_else_is_kept(trial, precision):
    unknown = b"\xc2\x3e\x05later"
    model = model_of(
        f"({PICTURES}) => (float[n,4,8,8] y, float[n,4,8,8] a)",
        f"""a = {CONV}(x, w)
            b = own.Twice(a)
            y = If(yes) <then_branch = t () => (float[n,4,8,8] p) {{ p = Add(a, b) }},
                         else_branch = e () => (float[n,4,8,8] q) {{ q = {CONV}(b, w) }}>""",
        w=FILTER,
        yes=np.array(True),
    )
    twice = '<domain: "own", opset_import: ["": 17]> Twice (v) => (r) { r = Add(v, v) }'
    model.functions.append(onnx.parser.parse_function(twice))
    model.opset_import.add(domain="own", version=1)
    onnx.helper.set_model_props(model, {"names": "{0: 'café'}"})
    model.doc_string = model.graph.doc_string = model.graph.node[1].doc_string = "words"
    for part in (model, model.graph, model.graph.node[2], model.graph.input[0]):
        part.MergeFromString(unknown)

    result = trial(model, precision)
    assert result.error() < 0.03
    assert result.model.graph.node[-2:] == model.graph.node[-2:]
    for each in (model, result.model):
        each.graph.ClearField("node")
        each.graph.ClearField("initializer")
    assert result.model.SerializeToString() == model.SerializeToString()


@pytest.mark.parametrize(
    ("opset", "rest"),
    [
        (7, 'y = Upsample<mode="linear", scales=[1.0,1.0,2.0,1.5]>(a)'),
        (8, "y = BatchNormalization<spatial=1>(a, scales, scales, scales, scales)"),
        (9, "y = Upsample(a, scales)"),
        (9, "y = Slice<starts=[1], ends=[-1], axes=[3]>(a)"),
        (9, "y, places = TopK<k=2>(a)"),
        (9, "y, mask = Dropout<ratio=0.3>(a)"),
        (10, "y = Resize(a, scales)"),
        (10, "y = Resize(a, smaller)"),
        (10, 'y = Resize<mode="linear">(a, smaller)'),
        (10, "y = Clip<max=0.5>(a)"),
        (10, "y = Pad<pads=[0,0,1,2,0,0,3,0], value=1.5>(a)"),
        (10, "i = ArgMax<axis=3>(a) top = ReduceMin<axes=[3]>(a) y = Scatter<axis=3>(a, i, top)"),
        (11, "y = Softmax(a)"),
        (11, "y = LogSoftmax<axis=2>(a)"),
        (11, "s = Shape(a) y = Resize(x, none, none, s)"),
        (12, "y, rest = Split<axis=1, split=[1,3]>(a)"),
        (12, "s = ReduceSum<axes=[1]>(a) t = Squeeze<axes=[1]>(s) y = Unsqueeze<axes=[3]>(t)"),
        (
            12,
            """y = If(yes) <then_branch = t () => (float[n,c,h,w] p) { p = ReduceSum<axes=[1]>(a) },
                            else_branch = e () => (float[n,c,h,w] q) { q = Softmax(a) }>""",
        ),
    ],
)
def test_an_old_opset_is_raised_with_its_meaning(trial, opset, rest):
    model = model_of(
        f"({PICTURES}) => (float[n,c,h,w] y)",
        f"first = {CONV}(x, w) a = Neg(first) {rest}",
        opset,
        w=FILTER,
        scales=np.float32([1, 1, 2, 1.7]),
        smaller=np.float32([1, 1, 0.6, 0.4]),
        none=np.float32([]),
        yes=np.array(True),
    )
    result = trial(model, "int8", {"first": "float"})
    assert f"raised from {opset} to 13" in result.notes
    assert result.error() < 1e-6


def test_fp16_leaves_the_fragile_in_fp32(trial):
    model = model_of(
        f"({TOKENS}, float[n,5,5] mask) => (float[n,5,64] y, int64[3] shape)",
        """q = MatMul(x, w)
           shape = Shape(q)
           k = Transpose<perm=[0,2,1]>(q)
           scores = MatMul(q, k)
           scaled = Div(scores, eight)
           hidden = Mul(mask, lowest)
           masked = Add(scaled, hidden)
           floored = Max(scaled, lowest)
           both = Min(masked, floored)
           shares = Softmax(both)
           mixed = MatMul(shares, q)
           cast = Cast<to=1>(mixed)
           square = Mul(mixed, mixed)
           padded = Add(mixed, epsilon)
           all = Sum(cast, square, padded)
           y = LayerNormalization(all, gain)""",
        **{"w": (64, 64), "gain": (64,), "eight": np.float32(8)},
        **{"lowest": np.float32(-3e38), "epsilon": np.float32(1e-12)},
    )
    feeds = [feed | {"mask": (feed["mask"] > -1).astype("f4")} for feed in feeds_for(model)]
    result = trial(model, "fp16", feeds=feeds)
    assert result.in_halves() == {"q", "shape", "k", "scores", "scaled", "mixed"}
    assert result.error() < 0.005


def test_fp16_leaves_a_gelu_that_the_runtime_can_fuse(trial):
    model = model_of(
        f"({TOKENS}) => (float[n,5,64] y)",
        """a = MatMul(x, w) halved = Mul(a, half) cube = Pow(a, three) part = Mul(cube, small)
           sum = Add(a, part) scaled = Mul(sum, root) t = Tanh(scaled) gate = Add(t, one)
           gelu = Mul(halved, gate) y = MatMul(gelu, w)""",
        w=(64, 64),
        **{"half": np.float32(0.5), "three": np.float32(3), "one": np.float32(1)},
        **{"small": np.float32(0.044715), "root": np.float32(np.sqrt(2 / np.pi))},
    )
    result = trial(model, "fp16")
    assert result.in_halves() == {"a", "y"}
    assert result.error() < 0.005


def test_fp16_converts_a_convolutional_network_once_each_way(trial):
    result = trial(residual_network(), "fp16")
    assert sum(n.op_type == "Cast" for n in result.model.graph.node) == 2
    assert result.error() < 0.003
    assert result.coupling is None


def test_fp16_keeps_clear_of_what_would_overflow(trial):
    model = model_of(
        f"({TOKENS}) => (float[n,5,64] y)",
        "a = MatMul(x, w) b = MatMul(a, large) c = MatMul(b, tiny) y = MatMul(c, w)",
        w=(64, 64),
        large=np.full((64, 64), 3e4, "f4"),
        tiny=np.full((64, 64), 1e-8, "f4"),
    )
    result = trial(model, "fp16")
    assert result.in_halves() == {"a", "y"}
    assert "stay in FP32" in result.notes
    assert result.error() < 0.005


def refusal(folder: Path, model, precision="int8"):
    if model:
        onnx.save(model, folder / "model.onnx")
    with (
        Rewriter(folder / "model.onnx", precision, folder) as rewriter,
        pytest.raises(RefusedError) as raised,
    ):
        rewriter.write()
    assert not (folder / "copy.onnx").exists()
    return str(raised.value)


@pytest.mark.parametrize(
    ("opset", "body", "reason"),
    [
        (17, "y = Relu(x)", "nothing to rewrite"),
        (17, "y = Conv(x, w)", "need samples"),
        (17, "y = Conv(x, broken)", "nothing to rewrite"),
        (17, "y = Conv(x, missing)", "reads 'missing'"),
        (17, "a = Conv(y, w) y = Relu(a)", "nothing before it makes"),
        (17, "y = Conv(x, w) y = Relu(x)", "makes 'y' twice"),
        (17, "q, s, z = DynamicQuantizeLinear(x) y = Conv(x, w)", "quantised already"),
        (6, "y = Conv(x, w)", "opset 6 is too old"),
        (10, "a = Conv(x, w) y = Resize(a, x)", "Resize node 'y' cannot be raised"),
    ],
)
def test_refusals(tmp_path, opset, body, reason):
    broken = np.full(FILTER, np.nan, "f4")
    model = model_of(f"({PICTURES}) => (float[n,c,h,w] y)", body, opset, w=FILTER, broken=broken)
    assert reason in refusal(tmp_path, model)


@pytest.mark.parametrize("precision", ["int8", "fp16"])
def test_a_model_in_lower_precision_is_refused(tmp_path, trial, precision):
    own = trial(residual_network(), "fp16")
    own.path.unlink()
    assert "optimised it already" in refusal(tmp_path, own.model, precision)
    signature = "(float16[n,4,8,8] x) => (float16[n,4,6,6] y)"
    foreign = model_of(signature, "y = Conv(x, w)", w=np.ones(FILTER, "f2"))
    assert "16-bit already" in refusal(tmp_path, foreign, precision)


def test_a_sample_that_gives_nan_is_refused(trial):
    x = np.ones((1, 4, 8, 8), "f4")
    x[0, 1, 2, 3] = np.nan
    with pytest.raises(RefusedError, match="NaN"):
        trial(residual_network(), "int8", feeds=[{"x": x}])


def test_external_data_is_read_only_from_whole_files_in_the_folder(tmp_path):
    inline = tmp_path / "inline.onnx"
    onnx.save(text_network(), inline)
    path = tmp_path / "model.onnx"
    onnx.save(text_network(), path, save_as_external_data=True, location="weights")
    copies = []
    for model in (inline, path):
        with Rewriter(model, "fp16", tmp_path) as rewriter:
            copies.append(rewriter.write().read_bytes())
    assert copies[0] == copies[1]

    (tmp_path / "copy.onnx").unlink()
    (tmp_path / "weights").write_bytes(bytes(100))
    assert "ends before" in refusal(tmp_path, None)
    (tmp_path / "weights").unlink()
    assert "No such file" in refusal(tmp_path, None)
    path.write_bytes(path.read_bytes().replace(b"weights", b"../away"))
    assert "not in its folder" in refusal(tmp_path, None)
