"""Label files as people find them, and labels that do not fit their model."""

import json
from collections.abc import Iterator

import numpy as np
import pytest

from harness.image_models import answering, install
from harness.pictures import noise, send_photo
from harness.process import Server, serving
from harness.protocol import fp32

NAMES = ["cat", "Bob's dog", "caf\u00e9 owl"]
THREE = {"y": fp32([[0.5, 0.3, 0.2]])}
FILES = {
    "json_list": json.dumps(NAMES, indent=1),
    "json_line": "\ufeff " + json.dumps(NAMES, ensure_ascii=False) + "\r\n",
    "json_by_index": json.dumps(dict(reversed(list(enumerate(NAMES))))),
    "json_by_name": json.dumps({name: NAMES.index(name) for name in sorted(NAMES)}),
    "json_wordnet": json.dumps({i: [f"n0{i}", name] for i, name in enumerate(NAMES)}),
    "json_fenced": f"```json\n{json.dumps(NAMES)}\n```\n",
    "python_by_name": "# class_indices\n"
    + str({name: NAMES.index(name) for name in sorted(NAMES)}),
    "python_list": str(NAMES),
    "python_dict": str(dict(enumerate(NAMES))).replace(", ", ",\n "),
} | {
    f"numbered_{n}": "".join(f"{i}{gap}{name}\n" for i, name in enumerate(NAMES))
    for n, gap in enumerate([" ", ": ", "\t", ","])
}
# These only look like the forms above.
PLAIN = {
    "stars": ["0 stars", "1 star", "2 stars"],
    "coins": ["1 cent", "2 cent", "5 euro"],
    "ages": ["0-9", "10-19", "20-29"],
    "decimals": ["0.5", "1.5", "2.25"],
    "digits": ["0", "1", "2"],
    "brackets": ["[PAD]", "{x}", "[UNK]"],
}


def peak(count, at):
    return {"y": fp32([np.arange(count) == at])}


def things(count):
    return [f"thing{i}" for i in range(count)]


def zeros(**outputs):
    return {name: np.zeros(shape, np.float32) for name, shape in outputs.items()}


DETR = zeros(logits=(1, 100, 92), pred_boxes=(1, 100, 4))
# The outputs, the labels, and the numbers in the warning.
COUNTS = {
    "tensorflow": (peak(1001, 282), things(1000), "1000 labels for 1001"),
    "spare_background": (peak(1000, 281), ["background", *things(1000)], "1001 labels for 1000"),
    "header_row": (THREE, ["name", *NAMES], "4 labels for 3"),
    "too_few": (peak(5, 1), things(4), "4 labels for 5"),
    "segments": (zeros(y=(1, 5, 16, 16)), things(4), "4 labels for 5"),
    "coco": (DETR, things(80), "80 labels for 91"),
    "queries": (zeros(logits=(1, 100, 9), pred_boxes=(1, 100, 4)), things(3), "3 labels for 9"),
    "yolo": (zeros(y=(1, 14, 84)), things(3), "3 labels for 10"),
    "fits": (THREE, NAMES, None),
    "fits_coco": (DETR, things(91), None),
    "fits_yolo": (zeros(y=(1, 14, 84)), things(10), None),
    "fits_pair": ({"y": fp32([[0.9]])}, things(2), None),
    "gaps": (peak(10, 9), [f"{i}  thing{i}" for i in range(10) if i != 4], None),
}


@pytest.fixture(scope="module")
def models(tmp_path_factory) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("models")
    for name, text in (FILES | {"objects": json.dumps([{"id": 1, "name": "cat"}])}).items():
        (install(root / name, answering(THREE)) / "labels.txt").write_text(text)
    for name, labels in PLAIN.items():
        install(root / name, answering(THREE), labels=labels)
    for name, (outputs, labels, _) in COUNTS.items():
        install(root / name, answering(outputs), labels=labels)
    with serving(root) as server:
        yield server


def labels_of(server, model):
    classes = send_photo(server, model, "classify", noise(8, 8)).json()["classes"]
    return [each["label"] for each in classes]


@pytest.mark.parametrize("model", FILES | PLAIN)
def test_the_names(models, model):
    assert labels_of(models, model) == PLAIN.get(model, NAMES)


def test_other_json_gives_no_names_and_a_warning(models):
    assert labels_of(models, "objects") == ["0", "1", "2"]
    assert "objects/labels.txt is not read" in models.log


@pytest.mark.parametrize(
    ("model", "best"),
    [("tensorflow", "thing281"), ("spare_background", "thing281"), ("gaps", "thing9")],
)
def test_labels_are_lined_up_with_the_classes(models, model, best):
    assert labels_of(models, model)[0] == best


@pytest.mark.parametrize("model", COUNTS)
def test_a_count_that_differs_gets_a_warning(models, model):
    lines = [line for line in models.log.splitlines() if "labels for" in line]
    own = [line for line in lines if model in line.replace("'", " ").replace(":", " ").split()]
    words = COUNTS[model][2]
    assert [words in line for line in own] == [True] * bool(words)
