"""Detectors that their makers' libraries export find what those libraries find."""

import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from PIL import Image

from harness.detectors import mask_of
from harness.pictures import send_photo
from harness.places import DEPS, photographs
from harness.process import Serve
from harness.protocol import Json

pytestmark = pytest.mark.exports

EXPORTS = DEPS / "exports/detectors"
PHOTOS = photographs()
THRESHOLD, TOP = 0.05, 20
FAMILIES = {
    "Ultralytics detect": ["yolo11", "yolo11-dynamic", "yolo11-nms", "yolo26"],
    "Ultralytics segment": ["yolo11-seg", "yolo26-seg"],
    "Ultralytics pose": ["yolo11-pose", "yolo26-pose"],
    "Ultralytics OBB": ["yolo11-obb", "yolo26-obb"],
    "Ultralytics RT-DETR": ["rtdetr"],
    "torchvision detection": ["faster-rcnn", "mask-rcnn", "keypoint-rcnn"],
    "DETR": ["yolos"],
    "Deformable DETR": ["conditional-detr"],
    "RT-DETR": ["rt-detr", "d-fine"],
    "RF-DETR": ["rf-detr", "rf-detr-seg"],
}


def is_same(found: Json, wanted: dict[str, Any], size: tuple[int, int]) -> bool:
    # A turned box is scaled as a whole by Ultralytics, and corner by corner by inferd.
    turned = "polygon" in wanted
    box = wanted["box"] if turned else np.clip(wanted["box"], 0, np.tile(size, 2))
    return bool(
        found["index"] == wanted["index"]
        and abs(found["score"] - wanted["score"]) < 1e-3
        and np.allclose(found["box"], box, atol=1 if turned else 0.1, rtol=0)
    )


def near_edge(mask: np.ndarray) -> np.ndarray:
    around = np.lib.stride_tricks.sliding_window_view(np.pad(mask, 1), (3, 3))
    return np.asarray(around.any(axis=(2, 3)) & ~around.all(axis=(2, 3)))


def check_details(found: Json, wanted: dict[str, Any]) -> None:
    assert found.keys() - {"label"} == wanted.keys()
    if "polygon" in wanted:
        apart = np.linalg.norm(np.array(found["polygon"])[:, None] - wanted["polygon"], axis=2)
        assert apart.min(axis=0).max() < 1
    if "keypoints" in wanted:
        assert np.all(abs(found["keypoints"] - wanted["keypoints"]) < [0.1, 0.1, 1e-3])
    if "mask" in wanted:
        # Where the padding is odd, Ultralytics resizes twice, which moves an edge a little.
        ours, theirs = mask_of(found), wanted["mask"] > 0
        assert ((ours != theirs) & ~near_edge(ours) & ~near_edge(theirs)).sum() <= 2
        assert (ours != theirs).sum() <= 0.5 * near_edge(ours).sum() + 2


@pytest.mark.parametrize(
    ("family", "name"), [(family, name) for family, names in FAMILIES.items() for name in names]
)
def test_objects_are_the_makers(serve: Serve, family: str, name: str) -> None:
    script = Path(__file__).parent / "exports/detectors.py"
    if not all((EXPORTS / name / f"{file.name}.npz").exists() for file in PHOTOS):
        subprocess.run([DEPS / "torch/bin/python", script, EXPORTS, name, *PHOTOS], check=True)
    server = serve(EXPORTS / name, "--batching", "off")
    assert server.get(f"/v2/models/{name}").json()["family"] == family

    compared = 0
    for file in PHOTOS:
        # Without its colour profile, which the makers ignore.
        photo = Image.fromarray(np.asarray(Image.open(file)))
        reply = send_photo(server, name, "detect", photo, threshold=THRESHOLD, top=TOP)
        objects = reply.json()["objects"]
        theirs = dict(np.load(EXPORTS / name / f"{file.name}.npz"))
        best = np.argsort(-theirs["score"])[:TOP]

        # Ultralytics drops an object whose mask is empty.
        if family != "Ultralytics segment":
            assert [o["score"] for o in objects] == pytest.approx(theirs["score"][best], abs=1e-3)
        # The last few may be tied with some that did not make the list.
        for place in best[: TOP - 5]:
            wanted = {key: values[place] for key, values in theirs.items()}
            same = [found for found in objects if is_same(found, wanted, photo.size)]
            assert same, f"{file.name}: nothing like {wanted['box']}"
            check_details(same[0], wanted)
            compared += 1
    assert compared >= 10
