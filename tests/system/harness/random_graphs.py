"""Seeded small graphs that do anything to any axis, and what ONNX Runtime shows of their rows."""

import math
import random
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from numpy.typing import NDArray

# No other length is a multiple of it, so a shape shows where the rows have gone.
ROWS = 7
END = 2**62

Item = TypeVar("Item")


def session_of(model: onnx.ModelProto) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, items))


@dataclass
class Tensor:
    name: str
    shape: list[int]


class Graph(random.Random):
    """Grows by moves, each of which makes a float tensor out of an earlier one."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        shape = [ROWS, *self.choices([1, 2, 3, 4, 6], k=self.randint(0, 3))]
        axes = [f"d{i}" if self.random() < 0.3 else str(n) for i, n in enumerate(shape[1:])]
        self.input = f"float[{listed(['n', *axes])}] x"
        self.example = np.random.default_rng(seed).normal(size=shape).astype(np.float32)
        self.tensors = [Tensor("x", shape)]
        self.lines = ["rows = Shape<end = 1>(x)"]
        self.functions: list[str] = []
        self.names = 0

    def shuffled(self, items: Sequence[Item]) -> list[Item]:
        return self.sample(items, len(items))

    def name(self) -> str:
        self.names += 1
        return f"v{self.names}"

    def op(self, operator: str, *inputs: str, outputs: int = 1, pick: int = 0) -> str:
        names = [self.name() for _ in range(outputs)]
        self.lines.append(f"{listed(names)} = {operator}({listed(inputs)})")
        return names[pick]

    def ints(self, *values: int) -> str:
        return self.op(f"Constant<value = int64[{len(values)}] {{{listed(values)}}}>")

    def number(self, value: int) -> str:
        return self.op(f"Constant<value_int = {value}>")

    def weights(self, *shape: int) -> str:
        values = [f"{self.gauss(0, 1):.2f}" for _ in range(math.prod(shape))]
        dims = f"[{listed(shape)}]" if shape else ""
        return self.op(f"Constant<value = float{dims} {{{listed(values)}}}>")

    def floats(self, name: str) -> str:
        return self.op("Cast<to = 1>", name)

    def axis(self, t: Tensor) -> int:
        return self.randrange(-len(t.shape), len(t.shape))

    def length(self, t: Tensor, axis: int) -> str:
        return self.op("Gather", self.op("Shape", t.name), self.number(axis))

    def positions(self, t: Tensor, axis: int) -> str:
        return self.op("Range", self.number(0), self.length(t, axis), self.number(1))

    def sizes(self, shape: Sequence[int]) -> str:
        """Computed from the number of rows, as exporters do."""
        parts = [
            self.ints(n) if n % ROWS else self.op("Mul", "rows", self.ints(n // ROWS))
            for n in shape
        ]
        return self.op("Concat<axis = 0>", *parts)

    def model(self, output: str, shape: str = "") -> onnx.ModelProto:
        body = "\n".join([*self.lines, f"y = Identity({output})"])
        return onnx.parser.parse_model(
            '<ir_version: 8, opset_import: ["": 18, "local": 1, "ai.onnx.ml": 3]>'
            f"g ({self.input}) => (float[{shape}] y) {{ {body} }} {' '.join(self.functions)}"
        )

    def grow(self) -> None:
        """Tries a move, and takes it back if ONNX Runtime will not run it."""
        kept = len(self.lines), len(self.functions)
        with suppress(Exception):
            name = self.choice(MOVES)(self, self.tensors[-1])
            [result] = session_of(self.model(name)).run(None, {"x": self.example})
            if 0 < result.size < 3000 and result.ndim <= 5:
                self.tensors.append(Tensor(name, list(result.shape)))
                return
        del self.lines[kept[0] :], self.functions[kept[1] :]

    def finish(self) -> onnx.ModelProto:
        """Gives the output a row for each of the input's."""
        t = self.tensors[-1]
        if t.shape and math.prod(t.shape) % ROWS == 0:
            order = sorted(range(len(t.shape)), key=lambda axis: t.shape[axis] % ROWS != 0)
            name = self.op(f"Transpose<perm = {order}>", t.name)
        else:
            name = self.op("Add", "x", self.op("ReduceSum<keepdims = 0>", self.op("Sin", t.name)))
        return self.model(self.op("Reshape", name, self.sizes([ROWS, -1])), shape="n, m")


Move = Callable[[Graph, Tensor], str]
MOVES: list[Move] = []


def move(weight: int = 1) -> Callable[[Move], Move]:
    def register(function: Move) -> Move:
        MOVES.extend([function] * weight)
        return function

    return register


@move(5)
def combine(g: Graph, t: Tensor) -> str:
    other = g.choice(g.tensors).name
    if g.random() < 0.2:
        return g.op("Where", g.op("Greater", t.name, other), g.op("Sin", t.name), other)
    return g.op(g.choice(["Add", "Sub", "Mul", "Max"]), t.name, other)


@move(5)
def transpose(g: Graph, t: Tensor) -> str:
    return g.op(f"Transpose<perm = {g.shuffled(range(len(t.shape)))}>", t.name)


@move(6)
def reshape(g: Graph, t: Tensor) -> str:
    shape, at = list(t.shape), g.randrange(len(t.shape))
    how = g.random()
    if how < 0.4:
        shape[at : at + 2] = [math.prod(shape[at : at + 2])]
    elif how < 0.8:
        part = g.choice([n for n in range(1, shape[at] + 1) if shape[at] % n == 0])
        shape[at : at + 1] = [part, shape[at] // part]
    else:
        shape = g.choice([g.shuffled(shape), list(g.choice(g.tensors).shape)])
    if g.random() < 0.5:
        shape[g.randrange(len(shape))] = -1
    return g.op("Reshape", t.name, g.sizes(shape))


@move(2)
def change_rank(g: Graph, t: Tensor) -> str:
    if g.random() < 0.3:
        return g.op(f"Flatten<axis = {g.axis(t)}>", t.name)
    return g.op(g.choice(["Squeeze", "Unsqueeze"]), t.name, g.ints(g.axis(t)))


@move(2)
def reduce(g: Graph, t: Tensor) -> str:
    kind = g.choice(["Sum", "Mean", "Max", "Min", "L2", "LogSumExp"])
    axes = [g.ints(g.axis(t))] if g.random() < 0.85 else []
    return g.op(f"Reduce{kind}<keepdims = {g.randrange(2)}>", t.name, *axes)


@move(3)
def along_an_axis(g: Graph, t: Tensor) -> str:
    axis = g.axis(t)
    kind = g.choice(["Softmax", "Hardmax", "LpNormalization", "ArgMax", "TopK", "CumSum", "Layer"])
    if kind == "CumSum":
        return g.op(kind, t.name, g.number(axis))
    if kind == "TopK":
        return g.op(f"TopK<axis = {axis}>", t.name, g.ints(1), outputs=2)
    if kind == "Layer":
        return g.op(f"LayerNormalization<axis = {axis}>", t.name, g.weights(1))
    return g.floats(g.op(f"{kind}<axis = {axis}>", t.name))


@move(3)
def cut(g: Graph, t: Tensor) -> str:
    axis = g.axis(t)

    def part(name: str, start: int, end: int, step: int = 1) -> str:
        return g.op("Slice", name, g.ints(start), g.ints(end), g.ints(axis), g.ints(step))

    def shifted() -> str:
        mode = g.choice(["constant", "edge"])
        return part(g.op(f'Pad<mode = "{mode}">', t.name, g.ints(1, 0), "", g.ints(axis)), 0, -1)

    choices: list[Callable[[], str]] = [
        lambda: part(t.name, 0, g.choice([1, END])),
        lambda: part(t.name, -1, -END, -1),
        lambda: g.op(f"Concat<axis = {axis}>", part(t.name, 1, END), part(t.name, 0, 1)),
        lambda: g.op(f"Concat<axis = {axis}>", t.name, g.choice(g.tensors).name),
        lambda: g.op(f"Split<axis = {axis}, num_outputs = 2>", t.name, outputs=2),
        lambda: g.op(f"Gather<axis = {axis}>", t.name, g.number(g.choice([0, -1]))),
        lambda: g.op("Slice", t.name, g.ints(0), "rows", g.ints(axis)),
        shifted,
    ]
    return g.choice(choices)()


@move(3)
def index(g: Graph, t: Tensor) -> str:
    axis = g.axis(t)
    shifted = g.op("Add", g.positions(t, axis), g.number(g.choice([0, 0, -1])))
    best = g.op(f"ArgMax<axis = {g.choice([axis, g.axis(t)])}>", g.choice([t, *g.tensors]).name)

    def by_column(operator: str, *more: str) -> str:
        return g.op(operator, t.name, g.op("Unsqueeze", shifted, g.ints(1)), *more)

    def best_of_each() -> str:
        return g.op("ArgMax<axis = -1>", g.op("ReduceSum", t.name, g.ints(1)))

    def from_each_row() -> str:
        starts = g.op("Mul", g.positions(t, 0), g.choice([g.length(t, 1), g.number(2)]))
        own = g.op("ArgMax<axis = 1, keepdims = 0>", g.op("Flatten", t.name))
        own = g.op("Mod", own, g.length(t, 1))
        return g.op("Gather", g.op("Flatten<axis = 2>", t.name), g.op("Add", starts, own))

    choices: list[Callable[[], str]] = [
        lambda: g.op(f"Gather<axis = {axis}>", t.name, g.choice([shifted, best])),
        lambda: g.op("Gather", g.weights(12), g.choice([shifted, best])),
        lambda: g.op(f"GatherElements<axis = {axis}>", t.name, best),
        lambda: g.op(f"ScatterElements<axis = {axis}>", t.name, best, g.floats(best)),
        lambda: g.op("GatherND", t.name, best),
        lambda: g.op("GatherND<batch_dims = 1>", t.name, best_of_each()),
        lambda: g.op("ai.onnx.ml.ArrayFeatureExtractor", t.name, g.ints(0)),
        lambda: g.op(f"OneHot<axis = {axis}>", best, g.number(3), g.weights(2)),
        lambda: by_column("GatherND"),
        lambda: by_column("ScatterND", g.op("Sin", g.choice([t, *g.tensors]).name)),
        from_each_row,
    ]
    return g.choice(choices)()


@move(3)
def multiply(g: Graph, t: Tensor) -> str:
    other = g.choice(g.tensors)
    how = g.randrange(4)
    if how == 0:
        return g.op("MatMul", t.name, g.weights(t.shape[-1], 2))
    if how == 1:
        return g.op("MatMul", *g.shuffled([t.name, other.name]))
    if how == 2:
        return g.op(f"Gemm<transA = {g.randrange(2)}, transB = 1>", t.name, other.name)
    left, right = ("".join(g.shuffled("abcde"[: len(each.shape)])) for each in (t, other))
    kept = "".join(label for label in g.shuffled(sorted({*left, *right})) if g.random() < 0.8)
    equation = g.choice(
        [f"{left},{right}->{kept}", "...a,...a->...", "...a,...b", "a...,a...->..."]
    )
    # ONNX Runtime crashes on an Einsum whose operands' ranks it cannot infer.
    operands = [g.op("Reshape", each.name, g.sizes(each.shape)) for each in (t, other)]
    return g.op(f'Einsum<equation = "{equation}">', *operands)


@move(3)
def layer(g: Graph, t: Tensor) -> str:
    channels, ones = t.shape[1], [1] * (len(t.shape) - 2)
    window = f"kernel_shape = {[3] * len(ones)}, pads = {ones * 2}"
    scale = g.weights(channels)

    def normalised() -> str:
        training = g.randrange(2)
        inputs = t.name, scale, scale, scale, g.op("Exp", scale)
        operator = f"BatchNormalization<training_mode = {training}>"
        return g.op(operator, *inputs, outputs=1 + 2 * training)

    def recurrent() -> str:
        weights = g.weights(1, 6, t.shape[2]), g.weights(1, 6, 2)
        return g.op("GRU<hidden_size = 2>", t.name, *weights, outputs=2, pick=g.randrange(2))

    choices: list[Callable[[], str]] = [
        lambda: g.op(f"Conv<{window}>", t.name, g.weights(2, channels, *[3] * len(ones))),
        lambda: g.floats(g.op(f"MaxPool<{window}>", t.name, outputs=2, pick=g.randrange(2))),
        lambda: g.op("GlobalAveragePool", t.name),
        lambda: g.op("InstanceNormalization", t.name, scale, scale),
        lambda: g.op(f"MeanVarianceNormalization<axes = [{g.randrange(len(t.shape))}]>", t.name),
        lambda: g.op("Trilu", t.name),
        normalised,
        recurrent,
    ]
    return g.choice(choices)()


@move(2)
def enlarge(g: Graph, t: Tensor) -> str:
    factors = [1] * len(t.shape)
    factors[g.axis(t)] = g.choice([2, ROWS])
    how = g.randrange(4)
    if how == 0:
        return g.op("Tile", t.name, g.sizes(factors))
    if how == 1:
        return g.op("Expand", g.choice([t.name, g.weights(1)]), g.sizes(g.choice(g.tensors).shape))
    if how == 2:
        return g.op("Expand", t.name, g.sizes([g.choice([2, ROWS]), *t.shape]))
    return g.op('Resize<mode = "linear">', t.name, "", g.floats(g.sizes(factors)))


@move()
def quantize(g: Graph, t: Tensor) -> str:
    source = g.choice([t.name, g.weights(*t.shape[-1:])])
    parts = [g.name() for _ in range(3)]
    g.lines.append(f"{listed(parts)} = DynamicQuantizeLinear({source})")
    return g.op("Add", t.name, g.op("DequantizeLinear", *parts))


@move()
def use_sizes(g: Graph, t: Tensor) -> str:
    axis = g.axis(t)
    size = g.choice([g.op("Size", t.name), g.length(t, axis), g.positions(t, axis)])
    return g.op("Add", t.name, g.floats(size))


@move()
def select(g: Graph, t: Tensor) -> str:
    positive = g.op("Greater", t.name, g.weights())
    chosen = g.choice([g.op("NonZero", positive), g.op("Unique", g.op("Round", t.name))])
    return g.op("Add", t.name, g.floats(g.op("Size", chosen)))


@move()
def through_a_sequence(g: Graph, t: Tensor) -> str:
    parts = g.op(f"SplitToSequence<axis = {g.axis(t)}, keepdims = {g.randrange(2)}>", t.name)
    if g.random() < 0.5:
        return g.op("SequenceAt", parts, g.number(0))
    return g.op(f"ConcatFromSequence<axis = {g.axis(t)}, new_axis = {g.randrange(2)}>", parts)


def body(g: Graph, t: Tensor) -> tuple[str, str]:
    """The lines of a move, taken out of the graph, and its result."""
    start = len(g.lines)
    result = g.op("Identity", g.choice(MOVES)(g, t))
    lines = "\n".join(g.lines[start:])
    del g.lines[start:]
    return lines, result


@move(2)
def branch(g: Graph, t: Tensor) -> str:
    total = g.op("ReduceSum<keepdims = 0>", g.choice([t.name, g.weights(2), g.weights(2)]))
    measure = g.choice([total, g.floats(g.length(t, g.axis(t)))])
    condition = g.op("Greater", measure, g.op("Constant<value_float = 1.5>"))
    lines, result = body(g, t)
    other = g.name()
    branches = g.shuffled(
        [
            f"a () => (float[] {result}) {{ {lines} }}",
            f"b () => (float[] {other}) {{ {other} = Neg({t.name}) }}",
        ]
    )
    return g.op(f"If<then_branch = {branches[0]}, else_branch = {branches[1]}>", condition)


@move(2)
def loop(g: Graph, t: Tensor) -> str:
    count, go, state, again = (g.name() for _ in range(4))
    lines, result = body(g, Tensor(state, t.shape))
    trips = g.choice([g.number(2), g.number(3), g.length(t, g.axis(t))])
    inner = f"""l (int64 {count}, bool {go}, float[] {state}) => (bool {again}, float[] {result}) {{
        {again} = Identity({go}) {lines} }}"""
    if re.search("Tile|Concat|Resize|Expand|Einsum|Gather|MatMul|Gemm|OneHot", lines):
        trips = g.number(2)  # or it could grow without bound
    return g.op(f"Loop<body = {inner}>", trips, "", t.name)


@move()
def scan(g: Graph, t: Tensor) -> str:
    axis, part = g.randrange(len(t.shape)), g.name()
    lines, result = body(g, Tensor(part, t.shape[:axis] + t.shape[axis + 1 :]))
    inner = f"s (float[] {part}) => (float[] {result}) {{ {lines} }}"
    axes = f"scan_input_axes = [{axis}], scan_input_directions = [{g.randrange(2)}]"
    return g.op(f"Scan<num_scan_inputs = 1, {axes}, body = {inner}>", t.name)


@move(2)
def call(g: Graph, t: Tensor) -> str:
    name, inputs = g.name(), ["rows", *(each.name for each in g.tensors)]
    lines, result = body(g, t)
    g.functions.append(
        f"""<domain: "local", opset_import: ["": 18, "local": 1, "ai.onnx.ml": 3]>
        {name} <along> ({listed(inputs)}) => (out) {{
            {lines} out = LogSoftmax<axis: int = @along>({result}) }}"""
    )
    return g.op(f"local.{name}<along = {g.choice([-1, -1, 0])}>", *inputs)


def random_model(seed: int) -> tuple[onnx.ModelProto, NDArray[np.float32]]:
    """A model, and an input that it runs on."""
    g = Graph(seed)
    moves = g.randint(1, 6)
    for _ in range(10 * moves):
        if len(g.tensors) <= moves:
            g.grow()
    return g.finish(), g.example


def rows_affect_each_other(model: onnx.ModelProto, sample: NDArray[np.float32]) -> bool:
    """Whether a row's answer changes with its neighbours, or with their number."""
    session = session_of(model)
    [merged] = session.run(None, {"x": sample})

    def changes(rows: NDArray[np.float32], part: slice, expected: NDArray[Any]) -> bool:
        try:
            got = session.run(None, {"x": rows})[0][part]
        except Exception:  # ONNX Runtime's errors have no base of their own
            return False
        if got.shape != expected.shape:
            return True
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
        return not np.allclose(got, expected, rtol=1e-3, atol=1e-3 * scale, equal_nan=True)

    for row in (0, 3, ROWS - 1):
        own = slice(row, row + 1)
        others = sample * np.float32(-5)
        others[own] = sample[own]
        if changes(sample[own], slice(None), merged[own]) or changes(others, own, merged[own]):
            return True
    return False
