"""The task `detect`. Every model sees the same objects, and tells of them in its own layout."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

from harness.image_models import answering, hub_config, install
from harness.pictures import noise, send_photo
from harness.process import Server, serving
from harness.protocol import Json, Tensors, fp32, int64

NAMES = ["person", "Bob's {dog}: 7", 'a "cat", or not']
ULTRALYTICS = {
    "author": "Ultralytics",
    "task": "detect",
    "imgsz": "[64, 64]",
    "names": str(dict(enumerate(NAMES))),
}
# On a canvas of 64x64: corners, score and class. The third overlaps the first by 0.78, and the
# fourth does too, but is of another class.
CANDIDATES = fp32(
    [
        [8, 20, 24, 36, 0.9, 0],
        [40, 24, 60, 44, 0.8, 2],
        [10, 20, 26, 36, 0.7, 0],
        [8, 22, 24, 38, 0.6, 1],
        [30, 30, 34, 34, 0.1, 1],
    ]
)
THINNED, ALL = [0, 1, 3], [0, 1, 2, 3]
PHOTO = noise(256, 128)
# What becomes of a corner: times this, plus that.
STRETCHED, LETTERBOXED, CROPPED = ((4, 2), (0, 0)), ((4, 4), (0, -64)), ((2, 2), (64, 0))


def padded(rows: NDArray[Any], count: int = 1200) -> NDArray[np.float32]:
    """With many more candidates, which are nothing."""
    return fp32(np.vstack([rows, np.zeros((count - len(rows), rows.shape[1]))]))[None]


CORNERS = CANDIDATES[:, :4]
CENTRES = np.hstack([(CORNERS[:, :2] + CORNERS[:, 2:]) / 2, CORNERS[:, 2:] - CORNERS[:, :2]])
SCORE, CLASS = CANDIDATES[:, 4:5], int64(CANDIDATES[:, 5])
BY_CLASS = np.eye(3)[CLASS] * SCORE
V8 = padded(np.hstack([CENTRES, BY_CLASS])).transpose(0, 2, 1)
V5 = padded(np.hstack([CENTRES, SCORE**0.5, BY_CLASS**0.5]))
ROWS = padded(CANDIDATES, 300)
SHARES = np.clip(padded(BY_CLASS, 200), 1e-9, 1)
NOTHING = 1 - SHARES.sum(axis=2, keepdims=True)
FRACTIONS = padded(CORNERS, 200) / 64
DETR: Json = {
    "logits": np.log(np.dstack([SHARES, NOTHING])) + 9,
    "pred_boxes": padded(CENTRES, 200) / 64,
}
RT_DETR = DETR | {"logits": np.log(SHARES / (1 - SHARES))}
LISTED: Tensors = {"boxes": CORNERS, "labels": CLASS, "scores": SCORE[:, 0]}


def detector(model_type: str) -> Json:
    return {"config": hub_config("DetrForObjectDetection", NAMES, model_type=model_type)}


# The outputs, what else is in the folder, the candidates that remain, and the way back.
LAYOUTS: dict[str, tuple[Tensors, Json, list[int], Any]] = {
    "v8": ({"output0": V8}, {}, THINNED, STRETCHED),
    "v8_half": ({"output0": V8.astype(np.float16)}, {}, THINNED, STRETCHED),
    "v8_in_rows": ({"output0": V8.transpose(0, 2, 1)}, {"labels": NAMES}, THINNED, STRETCHED),
    "v8_cropped": ({"output0": V8}, {"image": {"fit": "crop"}}, THINNED, CROPPED),
    "ultralytics": ({"output0": V8}, {"metadata": ULTRALYTICS}, THINNED, LETTERBOXED),
    "v5": ({"output": V5}, {}, THINNED, STRETCHED),
    "v5_named": (
        {"output": V5},
        {"metadata": {"stride": "32", "names": str(NAMES)}},
        THINNED,
        LETTERBOXED,
    ),
    "rows": ({"output0": ROWS}, {}, ALL, STRETCHED),
    "end_to_end": (
        {"output0": ROWS},
        {"metadata": ULTRALYTICS | {"end2end": "True"}},
        ALL,
        LETTERBOXED,
    ),
    "detr": (DETR, detector("detr"), ALL, STRETCHED),
    "bare_detr": (DETR, {}, ALL, STRETCHED),
    "rt_detr": (RT_DETR, detector("rt_detr"), ALL, STRETCHED),
    "bare_rt_detr": (RT_DETR, {}, ALL, STRETCHED),
    "corners": ({"boxes": FRACTIONS, "scores": SHARES}, {}, THINNED, STRETCHED),
    "background_last": (
        {"scores": np.dstack([SHARES, NOTHING]), "boxes": FRACTIONS},
        {},
        THINNED,
        STRETCHED,
    ),
    "listed": (LISTED, {}, ALL, STRETCHED),
    "listed_in_a_batch": ({name: a[None] for name, a in LISTED.items()}, {}, ALL, STRETCHED),
}
DYNAMIC = ["ultralytics", "v5_named", "end_to_end", "detr", "listed"]


@pytest.fixture(scope="module")
def models(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("models")
    for name, (outputs, files, *_) in LAYOUTS.items():
        install(root / name, answering(outputs), **files)
        if name in DYNAMIC:
            install(root / f"{name}.dynamic", answering(outputs, dynamic=True), **files)

    one_class = answering({"output": V5[..., :6]}, dynamic=True)
    one_class.graph.output[0].type.tensor_type.shape.dim[2].dim_value = 6
    install(root / "one_class", one_class, labels=["face"])
    first = {"scores": np.dstack([NOTHING, SHARES]), "boxes": FRACTIONS}
    install(root / "background_first", answering(first))
    install(root / "any_size", answering({"output0": ROWS}, "float[1,3,h,w] image"))
    install(root / "sees_nothing", answering({k: a[:0] for k, a in LISTED.items()}, dynamic=True))
    install(root / "strict", answering({"output0": V8}), {"threshold": 0.65, "iou": 0.9})
    with serving(root) as server:
        yield server


def detect(server: Server, model: str, **options: object) -> list[Json]:
    objects: list[Json] = send_photo(server, model, "detect", PHOTO, **options).json()["objects"]
    return objects


def scores(server: Server, model: str, **options: object) -> list[float]:
    return [round(found["score"], 3) for found in detect(server, model, **options)]


@pytest.mark.parametrize("model", [*LAYOUTS, *(f"{name}.dynamic" for name in DYNAMIC)])
def test_objects_lie_where_they_are_in_the_photo(models: Server, model: str) -> None:
    _, files, kept, (scale, shift) = LAYOUTS[model.removesuffix(".dynamic")]
    names = NAMES if files.keys() - {"image"} else ["0", "1", "2"]

    assert detect(models, model) == [
        {
            "index": CLASS[row],
            "label": names[CLASS[row]],
            "score": pytest.approx(SCORE[row, 0], abs=1e-3),
            "box": pytest.approx(CORNERS[row] * np.tile(scale, 2) + np.tile(shift, 2), abs=0.01),
        }
        for row in kept
    ]


def test_a_letterbox_is_undone_on_a_tall_photo_and_boxes_end_at_its_edge(models: Server) -> None:
    objects = send_photo(models, "ultralytics", "detect", noise(64, 128)).json()["objects"]
    assert [found["box"] for found in objects[:2]] == [[0, 40, 16, 72], [48, 48, 64, 88]]


def test_six_columns_are_yolov5s_where_the_rows_are_many(models: Server) -> None:
    [face] = detect(models, "one_class")
    assert (face["label"], face["box"]) == ("face", [32, 40, 96, 72])


def test_a_first_column_for_the_background_counts_among_the_classes(models: Server) -> None:
    assert [found["index"] for found in detect(models, "background_first")] == [1, 3, 2]


def test_a_table_of_boxes_is_no_mask_where_the_input_has_any_size(models: Server) -> None:
    assert detect(models, "any_size")[0]["box"] == [8, 20, 24, 36]


def test_no_objects(models: Server) -> None:
    assert detect(models, "sees_nothing") == detect(models, "v8", threshold=0.95) == []


def test_a_requests_options_beat_the_models(models: Server) -> None:
    assert scores(models, "strict") == [0.9, 0.8, 0.7]
    assert scores(models, "strict", threshold=0.05) == [0.9, 0.8, 0.7, 0.6, 0.1]
    assert scores(models, "strict", iou=0.7) == [0.9, 0.8]
    assert scores(models, "strict", top=1) == [0.9]


@pytest.mark.parametrize("model", ["rows", "detr", "listed"])
def test_final_boxes_are_thinned_out_on_request(models: Server, model: str) -> None:
    assert scores(models, model, iou=0.5) == [0.9, 0.8, 0.6]


@pytest.mark.parametrize("option", ["threshold", "iou"])
def test_a_percentage_is_refused(models: Server, option: str) -> None:
    send_photo(models, "v8", "detect", PHOTO, **{option: 50}).error(400, option, "from 0 to 1")
