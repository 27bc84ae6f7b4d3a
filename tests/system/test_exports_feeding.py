"""A model is given the very tensor that its maker's own code would give it."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

from harness.image_models import echo
from harness.pictures import noise, seen_by
from harness.places import DEPS
from harness.process import Serve

pytestmark = pytest.mark.exports

SIZES = [(640, 427), (333, 501), (256, 101), (97, 97), (53, 211), (1280, 720)]
PHOTOS = {f"{width}x{height}": noise(width, height) for width, height in SIZES}
# These have only torchvision's backend, which rounds at other steps than Pillow and OpenCV do.
WITHIN_A_LEVEL = ("DepthPro", "DINOv3ViT", "RfDetr", "Sam2")


@pytest.fixture
def ways(tmp_path: Path) -> Iterator[Path]:
    for name, photo in PHOTOS.items():
        photo.save(tmp_path / f"{name}.png")
    script = Path(__file__).parent / "exports/feeding.py"
    offline = os.environ | {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}
    subprocess.run([DEPS / "torch/bin/python", script, tmp_path], check=True, env=offline)
    yield tmp_path
    shutil.rmtree(tmp_path)  # it holds most of a gigabyte


def test_every_way_of_feeding(serve: Serve, ways: Path) -> None:
    folders = sorted(file.parent for file in ways.glob("*/fed.npz"))
    for folder in folders:
        model, metadata = echo("float[n,3,h,w]"), folder / "metadata.json"
        helper.set_model_props(model, json.loads(metadata.read_text()) if metadata.exists() else {})
        (folder / "model.onnx").write_bytes(model.SerializeToString())
    server = serve(ways, "--batching", "off")

    wrong = {}
    for folder in folders:
        within = 1.6 / 255 / 0.224 if folder.name.startswith(WITHIN_A_LEVEL) else 1e-5
        for name, wanted in np.load(folder / "fed.npz").items():
            [seen] = seen_by(server, folder.name, PHOTOS[name])
            if seen.shape != wanted.shape:
                wrong[folder.name, name] = f"{seen.shape}, not {wanted.shape}"
            elif (error := abs(seen - wanted).max()) > within:
                wrong[folder.name, name] = f"off by {error}"

    assert len(folders) > 150
    assert not wrong, "\n".join(f"{case}: {how}" for case, how in wrong.items())
