"""A CTC recogniser by itself, and its dictionary."""

import json
from collections.abc import Iterator

import numpy as np
import pytest
from PIL import Image

from harness import bar_text
from harness.client import model_path
from harness.image_models import answering, graph_of, install
from harness.pictures import send_photo
from harness.process import Server, serving

LINE = "float[1,1,32,w] image"
# With the blank first and the space last, these are nine classes.
AWKWARD = ["[", '"', "#", "0 x", "\u3000", "\t", "\U00020b9f"]
STEPS = [1, 1, 0, 1, 2, 3, 4, 0, 0, 5, 6, 8, 8, 7]
READ = '[["#0 x\u3000\t \U00020b9f'

DICTIONARIES = {
    "bare": "\n".join(AWKWARD).encode(),
    "with_space": "\n".join([*AWKWARD, " ", ""]).encode(),
    "with_blank": "\n".join(["", *AWKWARD, ""]).encode(),
    "with_both": "\n".join(["", *AWKWARD, " "]).encode(),
    "named_blank": "\n".join(["<blank>", *AWKWARD, " ", "", ""]).encode(),
    "windows": "\r\n".join([*AWKWARD, " ", ""]).encode("utf-8-sig"),
    "utf16": "\r\n".join(AWKWARD).encode("utf-16"),
    "json": json.dumps(["", *AWKWARD, " "], indent=1).encode(),
}
LAYOUTS = {
    f"{order}_{ending}": bar_text.recognizer(order == "time", ending)
    for order in ("batch", "time")
    for ending in ("Softmax", "LogSoftmax", "Identity")
}
BLANK = Image.new("L", (100, 20), 255)


def spelling(steps: list[int], classes: int = 9, dynamic: bool = False):
    """Each step is surer than the one before, from 0.6 in hundredths."""
    sure = 0.6 + np.arange(len(steps))[:, None] / 100
    scores = np.where(np.eye(classes)[steps], sure, (1 - sure) / (classes - 1))
    return answering({"y": scores[None].astype(np.float32)}, LINE, dynamic)


@pytest.fixture(scope="module")
def models(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    folder = tmp_path_factory.mktemp("recognizers")
    for name, text in DICTIONARIES.items():
        (install(folder / name, spelling(STEPS)) / "labels.txt").write_bytes(text)
    for name, graph in LAYOUTS.items():
        install(folder / name, graph_of(graph), labels=list("abc"))
    metadata = {"character": "\n".join(AWKWARD)}
    install(folder / "metadata", spelling(STEPS), metadata=metadata)
    install(folder / "relabelled", spelling(STEPS), metadata=metadata, labels=list("abcdefg"))
    install(
        folder / "blank_last", spelling([0, 3, 0, 2], 4), {"background": "last"}, labels=[*"xyz"]
    )
    install(folder / "short", spelling(STEPS), labels=AWKWARD[1:])
    install(folder / "long", spelling(STEPS), labels=[*"0123456789"])
    undeclared = graph_of(bar_text.recognizer(classes="c"))
    install(folder / "undeclared", undeclared, labels=list("ab"))
    install(folder / "padded", spelling(STEPS), labels=[f"{c} " for c in "abcdefg"])
    install(folder / "numbered", spelling(STEPS), labels=[f"{n}\t{n}" for n in range(9)])
    install(folder / "none", spelling(STEPS))
    with serving(folder) as server:
        yield server


@pytest.mark.parametrize("model", [*DICTIONARIES, "metadata"])
def test_a_dictionary_is_taken_as_it_stands(models, model):
    kept = [0, 3, 4, 5, 6, 9, 10, 11, 13]
    line = {
        "text": READ,
        "score": pytest.approx(0.6 + np.mean(kept) / 100),
        "polygon": [[0, 0], [100, 0], [100, 20], [0, 20]],
    }

    assert send_photo(models, model, "ocr", BLANK).json() == {"text": READ, "lines": [line]}
    assert "is blank" not in models.log


def test_labels_beat_the_metadata_and_the_blank_may_be_last(models):
    assert send_photo(models, "relabelled", "ocr", BLANK).json()["text"] == "aabcdef g"
    assert send_photo(models, "blank_last", "ocr", BLANK).json()["text"] == "xxz"


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("short", "from labels.txt, has 6 entries, but it has 9 classes"),
        ("long", "has 10 entries, but it has 9 classes"),
        ("undeclared", "has 2 entries, but it has 5 classes"),
        ("padded", "have a space or a tab"),
        ("numbered", "have a space or a tab"),
        ("none", "it has no dictionary"),
    ],
)
def test_a_dictionary_that_does_not_fit_is_refused(models, model, cause):
    send_photo(models, model, "ocr", BLANK).error(400, cause)

    assert models.get(model_path(model, "ready")).status == 200


@pytest.mark.parametrize("model", LAYOUTS)
def test_any_layout_and_any_kind_of_score(models, model):
    [line] = send_photo(models, model, "ocr", bar_text.bar("aab cca")).json()["lines"]

    assert (line["text"], line["score"]) == ("aab cca", pytest.approx(1))
    assert models.get(model_path(model)).json()["tasks"] == ["ocr"]


@pytest.mark.parametrize("size", [(100, 20), (1, 1), (1, 500), (50000, 2)])
def test_an_empty_picture_has_no_line(models, size):
    reply = send_photo(models, "batch_Softmax", "ocr", BLANK.resize(size))

    assert reply.json() == {"text": "", "lines": []}


def test_its_options(models):
    reply = send_photo(models, "bare", "ocr", BLANK, threshold=0.9, columns="false", top=1)

    assert reply.json() == {"text": "", "lines": []}
    assert reply.headers["X-Ignored"] == "columns, top"
    send_photo(models, "bare", "classify", BLANK).error(400, "its task is 'ocr'")
