"""A recogniser that reads a row of grey bars, each as the letter of its shade."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from onnx import numpy_helper
from PIL import Image

from harness.image_models import graph_of, install

STEPS, SIDE, SHADES = 12, 8, 16
LETTERS = "abcdefghijklmno"
# Of every letter: the softmax of -2 times each class's squared distance from the shade.
SCORE = 1 / sum(math.exp(-2 * distance**2) for distance in range(-4, 5))


def bars(text: str) -> Image.Image:
    """Up to six letters, from c to l, with a blank after each."""
    shades = np.zeros(STEPS, np.uint8)
    shades[: 2 * len(text) : 2] = [LETTERS.index(letter) + 1 for letter in text]
    row = np.repeat(shades * (255 // (SHADES - 1)), SIDE)
    return Image.fromarray(np.tile(row, (SIDE, 1))).convert("RGB")


def write_bar_reader(
    folder: Path,
    labels: Sequence[str] = LETTERS,
    *,
    time_major: bool = False,
    half: bool = False,
    softmax: bool = False,
) -> Path:
    """The labels are of the classes after the blank; any beyond the shades are never the best."""
    classes = len(labels) + 1
    order, axes = ("3, 0, 1, 2", f"{STEPS},n") if time_major else ("0, 3, 1, 2", f"n,{STEPS}")
    ending = ["Softmax"] * softmax + ["Cast<to = 10>"] * half
    values = [*(f"step{n}" for n in range(len(ending))), "scores"]
    model = graph_of(f"""(float[n,3,{SIDE},{STEPS * SIDE}] image)
        => ({"float16" if half else "float"}[{axes},{classes}] scores)
        <float sharpness = {{-2}}, float top = {{{SHADES - 1}}}> {{
        pooled = AveragePool<kernel_shape = [{SIDE}, {SIDE}], strides = [{SIDE}, {SIDE}]>(image)
        turned = Transpose<perm = [{order}]>(pooled)
        mean = ReduceMean<axes = [2], keepdims = 0>(turned)
        shade = Mul(mean, top)
        distance = Sub(shade, shades)
        square = Mul(distance, distance)
        {values[0]} = Mul(square, sharpness)
        {" ".join(f"{values[n + 1]} = {step}({values[n]})" for n, step in enumerate(ending))}
    }}""")
    shades = np.arange(classes, dtype=np.float32)
    model.graph.initializer.append(numpy_helper.from_array(shades, "shades"))
    return install(folder, model, {"task": "ocr", "mean": 0, "std": 1}, labels=list(labels))
