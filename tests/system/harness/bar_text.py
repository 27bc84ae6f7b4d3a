"""A script of coloured bars, and tiny models that read it as PaddleOCR's read print.

A line is a black bar with a red, green or blue cell for each a, b or c. The cells keep clear of its
top, which shows which way up it is."""

import json
from pathlib import Path

from PIL import Image, ImageDraw

from harness.image_models import graph_of, install
from harness.models import write_folder
from harness.protocol import Json

COLOURS = {"a": "#f00", "b": "#0f0", "c": "#00f"}
PIPELINE = {"detector": "det", "direction": "cls", "recognizer": "rec"}

DETECTOR = """(float[n,3,h,w] x) => (float[n,1,h,w] map) <float steep = {-50}> {
    darkest = ReduceMin<axes = [1]>(x)
    logits = Mul(darkest, steep)
    map = Sigmoid(logits)
}"""

DIRECTION = """(float[n,3,48,192] x) => (float[n,2] scores)
    <float steep = {-500}, int64[3] halves = {0, 2, -1}> {
    brightest = ReduceMax<axes = [1]>(x)
    parts = Reshape(brightest, halves)
    means = ReduceMean<axes = [2], keepdims = 0>(parts)
    logits = Mul(means, steep)
    scores = Softmax(logits)
}"""


def recognizer(time_major: bool = False, ending: str = "Softmax", classes: str = "5") -> str:
    """Its classes are the blank, a, b, c, and a last one for yellow. It takes BGR from -1 to 1."""
    axes, order = ("t,n", "2, 0, 1") if time_major else ("n,t", "0, 2, 1")
    return f"""(float[n,3,48,w] x) => (float[{axes},{classes}] scores) <
        float[3,5] colours = {{0, -1, -1, 1, -1,  0, -1, 1, -1, 1,  0, 1, -1, -1, 1}},
        float[5] least = {{0, 2, 2, 2, 2}}, float steep = {{100000}}, int64 middle = {{24}},
        int64[1] first = {{1}}, int64[1] last = {{100000}}, int64[1] along = {{2}}> {{
        row = Gather<axis = 2>(x, middle)
        some = Slice(row, first, last, along, along)
        steps = Transpose<perm = [{order}]>(some)
        likeness = MatMul(steps, colours)
        excess = Sub(likeness, least)
        logits = Mul(excess, steep)
        scores = {ending}(logits)
    }}"""


def write_recognizer(folder: Path, settings: Json | None = None) -> Path:
    install(folder, graph_of(recognizer()), metadata={"character": "a\nb\nc"})
    (folder / "inferd.json").write_text(json.dumps(settings or {}))
    return folder


def write_ocr(folder: Path, **steps: str) -> Path:
    folder.mkdir(parents=True)
    (folder / "inferd.json").write_text(json.dumps({"ocr": steps}))
    return folder


def write_pipeline(repository: Path, recognizer_settings: Json | None = None) -> Path:
    """Served as ocr, with the steps det, cls and rec."""
    write_folder(repository / "det", DETECTOR)
    write_folder(repository / "cls", DIRECTION)
    write_recognizer(repository / "rec", recognizer_settings)
    return write_ocr(repository / "ocr", **PIPELINE)


def word(number: int, letters: int = 8) -> str:
    return "".join("abc"[number // 3**place % 3] for place in range(letters))


def bar(text: str, height: int = 16) -> Image.Image:
    """It is three quarters of its height wide for each letter. A space is yellow."""
    quarter = height // 4
    picture = Image.new("RGB", (quarter * (3 * len(text) + 1), height))
    for place, letter in enumerate(text):
        left = quarter * (3 * place + 1)
        cell = (left, quarter, left + 2 * quarter - 1, height)
        ImageDraw.Draw(picture).rectangle(cell, COLOURS.get(letter, "#ff0"))
    return picture


def page(size: tuple[int, int], bars: dict[tuple[int, int], Image.Image]) -> Image.Image:
    picture = Image.new("RGB", size, "white")
    for corner, each in bars.items():
        picture.paste(each, corner)
    return picture


def grid(columns: int, rows: int, height: int = 16) -> tuple[Image.Image, list[str]]:
    """A table, whose cells all differ."""
    words = [word(number) for number in range(columns * rows)]
    across, down = 9 * height, 3 * height
    bars = {
        (height + across * (number % columns), height + down * (number // columns)): bar(w, height)
        for number, w in enumerate(words)
    }
    return page((across * columns, down * rows), bars), words
