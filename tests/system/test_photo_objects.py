"""What `detect` gives beside boxes: masks, keypoints and turned boxes; and the option `classes`."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harness.detectors import CELLS, columns, detector, mask_of, rows, sampled, ultralytics
from harness.image_models import install
from harness.ledger import charged, wait_until_nothing_is_charged
from harness.pictures import encoded, noise, send_photo
from harness.process import Serve, Server, serving
from harness.protocol import Json, Request, fp32, int64
from harness.waiting import wait_for
from harness.wire import dial, head

MIB = 1 << 20
# Letterboxed, a pixel of the canvas is four of the photo, whose top is at 16.
PHOTO = noise(256, 128)
CORNERS, CENTRE = [8.1, 20.3, 40.6, 36.2], [24.35, 28.25, 32.5, 15.9]
RANDOM = np.random.default_rng(0)
PROTOTYPES, WEIGHTS = fp32(RANDOM.normal(size=(1, 32, 16, 16))), fp32(RANDOM.normal(size=32))
SMALL, WHOLE = fp32(RANDOM.random((7, 7))), fp32(RANDOM.random((64, 64)))
END_TO_END = {"end2end": "True"}
POINTS = [10, 20, 0.8, 30, 40, 0.1]
EIGHTH = np.pi / 4
# Two ships side by side on a diagonal, and a duplicate of the first.
SHIPS = [[30, 30, 40, 4, 0.9, EIGHTH], [33, 27, 40, 4, 0.8, EIGHTH], [31, 31, 40, 4, 0.7, EIGHTH]]
NAMES = ["cat", "tench, Tinca", "7", "cat", "dog"]


def mmdeploy(mask: np.ndarray) -> Json:
    masks = np.stack([mask * 0, mask])[None]
    outputs = {"dets": rows(2, [*CORNERS, 0.9], at=1), "labels": int64([[0, 0]]), "masks": masks}
    return {"model": detector(outputs)}


def torchvision(*more: np.ndarray) -> Json:
    outputs = [fp32([CORNERS]), int64([1]), fp32([0.9]), *more]
    return {"model": detector({f"out{place}": array for place, array in enumerate(outputs)})}


def yolo(output: np.ndarray, task: str, **metadata: str) -> Json:
    outputs = {"output0": output} | ({"output1": PROTOTYPES} if task == "segment" else {})
    return {"model": detector(outputs), "metadata": ultralytics(task, 1, **metadata)}


MODELS: dict[str, Json] = {
    "segment": yolo(columns(CELLS, [*CENTRE, 0.9, *WEIGHTS]), "segment"),
    "segment_end_to_end": yolo(rows(300, [*CORNERS, 0.9, 0, *WEIGHTS]), "segment", **END_TO_END),
    "segment_v5": {
        "model": detector(
            {"output0": rows(3 * CELLS, [*CENTRE, 0.9, 1, *WEIGHTS]), "output1": PROTOTYPES}
        )
    },
    "rf_detr": {
        "model": detector(
            {
                "dets": rows(2, [0.5] * 4, at=1),
                "labels": rows(2, [3, -9], at=1, fill=-9),
                "masks": PROTOTYPES[:, :2],
            }
        )
    },
    "mask_rcnn": torchvision(WHOLE[None, None]),
    "mmdeploy_whole": mmdeploy(WHOLE),
    "mmdeploy_small": mmdeploy(SMALL),
    "empty_mask": mmdeploy(WHOLE * 0),
    "full_mask": mmdeploy(WHOLE * 0 + 1),
    "pose": yolo(columns(CELLS, [*CENTRE, 0.9, *POINTS]), "pose", kpt_shape="[2, 3]"),
    "pose_end_to_end": yolo(
        rows(300, [*CORNERS, 0.9, 0, *POINTS]), "pose", kpt_shape="[2, 3]", **END_TO_END
    ),
    "named_pose": {
        "model": detector({"y": columns(CELLS, [*CENTRE, 0.9, *POINTS])}),
        "image": {"family": "Ultralytics pose"},
    },
    "pose_unscored": yolo(
        columns(CELLS, [*CENTRE, 0.9, 10, 20, 30, 40, 50, 0]), "pose", kpt_shape="[3, 2]"
    ),
    "keypoint_rcnn": torchvision(fp32(POINTS).reshape(1, 2, 3), fp32([[12, -3]])),
    "obb": yolo(columns(CELLS, [32, 32, 20, 4, 0.9, np.pi / 2]), "obb"),
    "obb_end_to_end": yolo(rows(300, [32, 32, 20, 4, 0.9, 0, np.pi / 2]), "obb", **END_TO_END),
    "bare_obb": {"model": detector({"output0": rows(300, [32, 32, 20, 4, 0.9, 0, np.pi / 2])})},
    "harbour": yolo(columns(CELLS, *SHIPS), "obb"),
    "zoo": {
        "model": detector({"y": rows(9, *([*CORNERS, 0.9 - i / 10, i] for i in range(6)))}),
        "labels": NAMES,
    },
}


@pytest.fixture(scope="module")
def models(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("models")
    for name, files in MODELS.items():
        install(root / name, **files)
    with serving(root, "--batching", "off") as server:
        yield server


def detect(server: Server, model: str, photo: Image.Image = PHOTO, **options: object) -> list[Json]:
    return list(send_photo(server, model, "detect", photo, **options).json()["objects"])


def centres(count: int) -> np.ndarray:
    return np.arange(count) + 0.5


def check_mask(found: Json, levels: np.ndarray) -> None:
    """Rounding may decide a pixel whose level is all but 0."""
    assert 0 < (levels > 0).mean() < 1
    assert np.all((mask_of(found) == (levels > 0)) | (abs(levels) < 1e-4))


@pytest.mark.parametrize("model", ["segment", "segment_end_to_end", "segment_v5"])
@pytest.mark.parametrize("scale", [4, 0.25])
def test_prototypes_give_a_mask_inside_the_box(models: Server, model: str, scale: float) -> None:
    width, height = int(64 * scale), int(32 * scale)
    [found] = detect(models, model, noise(width, height))

    logits = np.tensordot(WEIGHTS, PROTOTYPES[0], 1)
    levels = sampled(logits, (centres(height) / scale + 16) / 4, centres(width) / scale / 4)
    (left, top, right, bottom), (y, x) = found["box"], np.indices(levels.shape)
    check_mask(found, np.where((x >= left) & (x < right) & (y >= top) & (y < bottom), levels, -1))


@pytest.mark.parametrize(
    ("model", "plane"),
    [("rf_detr", PROTOTYPES[0, 1]), ("mask_rcnn", WHOLE - 0.5), ("mmdeploy_whole", WHOLE - 0.5)],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("size", [(301, 97), (23, 40), (64, 64)], ids=str)
def test_a_mask_of_the_canvas(models: Server, model: str, plane: np.ndarray, size: Json) -> None:
    [found] = detect(models, model, noise(*size))
    xs, ys = (centres(side) * len(plane) / side for side in size)
    check_mask(found, sampled(plane, ys, xs))


def test_a_small_mask_covers_its_own_box(models: Server) -> None:
    [found] = detect(models, "mmdeploy_small")
    left, top, right, bottom = found["box"]
    xs, ys = (centres(256) - left) / (right - left), (centres(128) - top) / (bottom - top)
    check_mask(found, sampled(np.pad(SMALL, 1), 7 * ys + 1, 7 * xs + 1) - 0.5)


def test_the_first_run_is_outside_the_mask(models: Server) -> None:
    assert detect(models, "empty_mask")[0]["mask"] == {"size": [128, 256], "counts": [32768]}
    assert detect(models, "full_mask")[0]["mask"]["counts"] == [0, 32768]


@pytest.mark.parametrize("model", ["segment", "rf_detr", "mask_rcnn", "mmdeploy_small"])
def test_masks_can_be_left_out(models: Server, model: str) -> None:
    [found] = detect(models, model)
    del found["mask"]
    assert detect(models, model, masks="false") == [found]


def test_masks_cannot_fill_the_memory(serve: Serve, tmp_path: Path) -> None:
    stripes = np.zeros((1, 32, 512, 2), "f4")
    stripes[0, 0] = np.resize([1, 1, -1, -1], (512, 2))
    many = rows(300, *[[0, 0, 64, 64, 0.9, 0, *[1] * 32]] * 300)
    model = detector({"output0": many, "output1": stripes})
    folder = install(tmp_path / "m", model, metadata=ultralytics("segment", 1, **END_TO_END))
    server = serve(folder, "--queue-bytes", "4MiB")
    photo = Image.new("RGB", (512, 512))

    send_photo(server, "m", "detect", photo).error(413, "64 MiB", "masks=false")
    with dial(server) as other:
        start = head("POST", "/v2/models/m/detect", f"Content-Length: {2 * MIB}")
        other.sendall(start + b" " * MIB)
        wait_for(lambda: charged(server, "queue-bytes") >= MIB, "another request's charge")
        send_photo(server, "m", "detect", photo, top=50).error(503, "--queue-bytes")

    assert mask_of(detect(server, "m", photo, top=1)[0]).mean() == 0.5
    wait_until_nothing_is_charged(server)


@pytest.mark.parametrize("model", ["pose", "pose_end_to_end", "named_pose"])
def test_keypoints_lie_where_they_are_in_the_photo(models: Server, model: str) -> None:
    assert detect(models, model)[0]["keypoints"] == [[40, 16, 0.8], [120, 96, 0.1]]


def test_a_point_with_no_score_has_its_objects_and_stays_in_the_photo(models: Server) -> None:
    points = detect(models, "pose_unscored")[0]["keypoints"]
    assert points == [[40, 16, 0.9], [120, 96, 0.9], [200, 0, 0.9]]


def test_keypoints_in_an_output_of_their_own(models: Server) -> None:
    assert detect(models, "keypoint_rcnn")[0]["keypoints"] == [[40, 40, 0.8], [120, 80, 0.1]]


@pytest.mark.parametrize("model", ["obb", "obb_end_to_end", "bare_obb"])
def test_a_turned_box_has_corners_that_its_box_encloses(models: Server, model: str) -> None:
    [found] = detect(models, model)
    assert found["polygon"] == [[136, 24], [136, 104], [120, 104], [120, 24]]
    assert found["box"] == [120, 24, 136, 104]


def test_neighbours_on_a_diagonal_stay_and_a_duplicate_goes(models: Server) -> None:
    assert [found["score"] for found in detect(models, "harbour")] == [0.9, 0.8]
    assert len(detect(models, "harbour", iou=1)) == 3


@pytest.mark.parametrize(
    ("classes", "indices"),
    [
        ("dog", [4]),
        ("cat", [0, 3]),
        ("5, dog ,1", [1, 4, 5]),
        ("tench, Tinca,dog", [1, 4]),
        ("7", [2]),
        ("99", []),
    ],
)
def test_classes_are_labels_or_indices(models: Server, classes: str, indices: list[int]) -> None:
    assert [found["index"] for found in detect(models, "zoo", classes=classes)] == indices


def test_top_counts_after_classes(models: Server) -> None:
    assert [found["label"] for found in detect(models, "zoo", classes="dog,5", top=1)] == ["dog"]


def test_json_may_give_classes_as_an_array(models: Server) -> None:
    body = {"image": base64.b64encode(encoded(PHOTO).body).decode(), "classes": ["dog", 1]}
    reply = models.post("/v2/models/zoo/detect", Request(json.dumps(body).encode()))
    assert [found["index"] for found in reply.json()["objects"]] == [1, 4]


@pytest.mark.parametrize(
    ("classes", "mention"),
    [("dogs", "did you mean 'dog'"), ("-1", "'-1'"), ("[1.5]", "label"), ("1" * 2001, "2000")],
    ids=lambda value: value[:8],
)
def test_a_wrong_class_is_refused(models: Server, classes: str, mention: str) -> None:
    send_photo(models, "zoo", "detect", PHOTO, classes=classes).error(400, "classes", mention)
