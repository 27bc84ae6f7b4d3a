"""Models that torch exports need no settings to answer as they do in torch, or to be batched."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harness.coupling import blamed_operators, write_optimized
from harness.pictures import send_photo
from harness.places import DEPS, photographs
from harness.process import Server, serving
from harness.protocol import Json

pytestmark = pytest.mark.exports

EXPORTS = DEPS / "exports"
PHOTOS = photographs()
each_photo = pytest.mark.parametrize("photo", PHOTOS, ids=lambda photo: photo.name)


@pytest.fixture(scope="module")
def answers() -> Json:
    """Those of transformers and timm, by model and photo."""
    script = Path(__file__).parent / "exports/export.py"
    printed = subprocess.check_output([DEPS / "torch/bin/python", script, EXPORTS, *PHOTOS])
    return dict(json.loads(printed))


@pytest.fixture(scope="module")
def exported(answers: Json) -> Iterator[Server]:
    with serving(*(EXPORTS / name for name in answers), "--batching", "off") as server:
        yield server


def ask(server: Server, model: str, task: str, photo: Path) -> Json:
    """Without its colour profile, which transformers ignores."""
    pixels = Image.fromarray(np.asarray(Image.open(photo)))
    return dict(send_photo(server, model, task, pixels).json())


@each_photo
def test_resnet(exported: Server, answers: Json, photo: Path) -> None:
    assert ask(exported, "resnet-50", "classify", photo)["classes"] == [
        entry | {"score": pytest.approx(entry["score"], abs=1e-4)}
        for entry in answers["resnet-50"][photo.name]
    ]


@each_photo
def test_timms_resnet(exported: Server, answers: Json, photo: Path) -> None:
    scores = np.array(answers["resnet18.a1_in1k"][photo.name])
    classes = ask(exported, "resnet18.a1_in1k", "classify", photo)["classes"]
    assert [(entry["index"], entry["score"]) for entry in classes] == [
        (index, pytest.approx(scores[index], abs=1e-4)) for index in np.argsort(-scores)[:5]
    ]


@each_photo
def test_detr(exported: Server, answers: Json, photo: Path) -> None:
    limits = np.tile(Image.open(photo).size, 2)
    assert ask(exported, "detr-resnet-50", "detect", photo)["objects"] == [
        found
        | {
            "score": pytest.approx(found["score"], abs=1e-3),
            "box": pytest.approx(np.clip(found["box"], 0, limits), abs=0.1),
        }
        for found in answers["detr-resnet-50"][photo.name]
    ]


@each_photo
def test_dinov2(exported: Server, answers: Json, photo: Path) -> None:
    embedding = ask(exported, "dinov2-small", "embed", photo)["embedding"]
    np.testing.assert_allclose(embedding, answers["dinov2-small"][photo.name], atol=1e-3)


def test_no_usual_architecture_is_taken_to_mix_its_rows(tmp_path: Path) -> None:
    folder = EXPORTS / "architectures"
    script = Path(__file__).parent / "exports/architectures.py"
    subprocess.run([DEPS / "torch/bin/python", script, folder], check=True)
    files = sorted(folder.glob("*.onnx"))
    assert files

    for file in files:
        fused = write_optimized(file, tmp_path / "fused.ort")
        assert blamed_operators(file, fused) == {file.stem: None, "fused": None}
