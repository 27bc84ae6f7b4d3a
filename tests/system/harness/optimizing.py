"""Small models for `inferd optimize`, samples for them, and a way to run it."""

import hashlib
import json
import random
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper
from PIL import Image

from harness.image_models import graph_of
from harness.process import Environment, run
from harness.protocol import Json
from harness.text_models import VOCABULARY, WORDS, tokenizer

SIDE = 32
WIDTH = 64
# Timings decide nothing in a test.
WHATEVER_THE_SPEED = ("--min-speedup", 0)


def with_weights(text: str, **weights: NDArray[Any]) -> onnx.ModelProto:
    model = graph_of(text)
    for name, values in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))
    for node in model.graph.node:
        node.name = node.output[0]
    return model


def normal(*shape: int, inputs: int) -> NDArray[np.float64]:
    return np.random.default_rng(shape).normal(0, inputs**-0.5, shape)


def convolutional(output: str, ending: str, planes: int, **more: NDArray[Any]) -> onnx.ModelProto:
    """`ending` makes the output from `maps`, which has so many planes."""
    return with_weights(
        f"""(float[n,3,{SIDE},{SIDE}] image) => ({output}) {{
            edges = Conv<pads = [1, 1, 1, 1]>(image, first)
            active = Relu(edges)
            maps = Conv<pads = [1, 1, 1, 1]>(active, second)
            {ending}
        }}""",
        first=normal(16, 3, 3, 3, inputs=27),
        second=normal(planes, 16, 3, 3, inputs=72),
        **more,
    )


def classifier(classes: int) -> onnx.ModelProto:
    ending = "means = GlobalAveragePool(maps)\nlogits = Flatten(means)"
    return convolutional(f"float[n,{classes}] logits", ending, classes)


def perceptron(*, fragile: bool = False) -> onnx.ModelProto:
    """Three products. If `fragile`, the second is given one huge value, which it ignores."""
    bias, second = np.zeros(WIDTH), normal(WIDTH, WIDTH, 2, inputs=WIDTH)[..., 0]
    if fragile:
        bias[0], second[0] = 1000, 0
    return with_weights(
        f"""(float[n,{WIDTH}] x) => (float[n,{WIDTH}] y) {{
            first = MatMul(x, a)
            smooth = Tanh(first)
            shifted = Add(smooth, bias)
            second = MatMul(shifted, b)
            active = Tanh(second)
            y = MatMul(active, c)
        }}""",
        a=normal(WIDTH, WIDTH, inputs=WIDTH),
        bias=bias,
        b=second,
        c=normal(WIDTH, WIDTH, 3, inputs=WIDTH)[..., 0],
    )


def write_text_folder(folder: Path, output: str, ending: str, classes: int = 1) -> Path:
    """`ending` makes the output from `hidden`, or from its `best` values, and perhaps `head`."""
    model = with_weights(
        f"""(int64[b,s] input_ids) => ({output}) {{
            tokens = Gather(words, input_ids)
            mixed = MatMul(tokens, square)
            hidden = Tanh(mixed)
            best = ReduceMax<axes = [1], keepdims = 0>(hidden)
            {output.split()[-1]} = {ending}
        }}""",
        words=normal(len(VOCABULARY), WIDTH, inputs=1),
        square=normal(WIDTH, WIDTH, inputs=WIDTH),
        head=normal(WIDTH, classes, inputs=4),
    )
    save(folder / "model.onnx", model)
    (folder / "tokenizer.json").write_text(tokenizer().to_str())
    return folder


def save(file: Path, model: onnx.ModelProto, **options: Any) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, file, **options)
    return file


def blotches(seed: int, size: tuple[int, int] = (48, 40)) -> Image.Image:
    colours = np.random.default_rng(seed).integers(0, 256, (3, 3, 3), np.uint8)
    return Image.fromarray(colours).resize(size, Image.Resampling.BICUBIC)


def write_photos(folder: Path, count: int, size: tuple[int, int] = (48, 40)) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(count):
        blotches(seed, size).save(folder / f"{seed}.png")
    return folder


def sentences(count: int) -> list[str]:
    chance = random.Random(0)
    return [" ".join(chance.choices(WORDS[:11], k=chance.randint(4, 9))) for _ in range(count)]


def request_for(name: str, values: NDArray[Any]) -> str:
    form = {"name": name, "datatype": "FP32", "shape": values.shape}
    return json.dumps({"inputs": [form | {"data": values.ravel().tolist()}]})


def write_requests(folder: Path, count: int) -> Path:
    """For perceptron()."""
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(count):
        row = np.random.default_rng(seed).normal(size=(1, WIDTH))
        (folder / f"{seed}.json").write_text(request_for("x", row))
    return folder


def optimize(
    model: Path,
    samples: Path | None,
    output: Path,
    *flags: object,
    status: int = 0,
    env: Environment | None = None,
) -> Json:
    """To INT8, unless the flags say otherwise."""
    usual = ["--precision", "int8", *WHATEVER_THE_SPEED, *(["--samples", samples] * bool(samples))]
    result = run("optimize", model, "-o", output, "--json", *usual, *flags, env=env)
    assert result.returncode == status, result.stderr
    report: Json = json.loads(result.stdout)
    assert report["written"] == (status == 0)
    assert report.get("error", "") in result.stderr
    return report


def contents(folder: Path) -> dict[str, str]:
    """Everything in it, hidden or not, with each file's sum."""
    return {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()
        if path.is_file()
        else ""
        for path in folder.rglob("*")
    }


def described(model: Path) -> Json:
    """What inferd concludes of a model, less its name and whatever a timing decides."""
    result = run("inspect", "--json", model)
    assert result.returncode == 0, result.stderr
    found: Json = json.loads(result.stdout)
    keys = ["inputs", "outputs", "version", "tasks", "family", "image", "text"]
    return {key: found.get(key) for key in keys}
