"""Exports that are no detectors need no settings to answer as their makers' own code does."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harness.pictures import depths_of, differences, png_of, send_photo
from harness.places import DEPS, EXAMPLES
from harness.process import Server, serving

pytestmark = pytest.mark.exports

SIZES = {"wide": (331, 207), "tall": (120, 200), "square": (224, 224)}
each_photo = pytest.mark.parametrize("photo", SIZES)


@pytest.fixture(scope="module")
def folder(tmp_path_factory) -> Path:
    root = tmp_path_factory.mktemp("exports")
    product = Image.fromarray(np.asarray(Image.open(EXAMPLES / "product.jpg")))
    for name, size in SIZES.items():
        product.resize(size).save(root / f"{name}.png")
    script = Path(__file__).parent / "exports/planes.py"
    command = [DEPS / "torch/bin/python", script, root / "models", *root.glob("*.png")]
    subprocess.run(command, check=True, cwd=root)
    return root


@pytest.fixture(scope="module")
def exported(folder) -> Iterator[Server]:
    with serving(folder / "models", "--batching", "off") as server:
        yield server


@pytest.fixture
def ask(exported, folder, photo):
    """Gives inferd's reply, and the maker's answer."""

    def both(model, task, **options):
        reply = send_photo(exported, model, task, folder / f"{photo}.png", **options)
        return reply, np.load(folder / "models" / model / f"{photo}.npy")

    return both


@each_photo
@pytest.mark.parametrize("model", ["depth_anything", "dpt_depth", "yolo_depth"])
def test_depth(ask, model):
    reply, wanted = ask(model, "depth")
    assert np.ptp(wanted) > 0.1
    np.testing.assert_allclose(depths_of(reply), wanted, rtol=0, atol=np.ptp(wanted) / 1000)


@each_photo
@pytest.mark.parametrize("model", ["dpt_segments", "torchvision_segmenter", "yolo_semantic"])
def test_segments(ask, model):
    reply, wanted = ask(model, "segment")
    assert np.bincount(wanted.ravel()).max() < 0.95 * wanted.size
    assert (np.asarray(png_of(reply, "P")) != wanted).mean() < 0.001


@each_photo
@pytest.mark.parametrize("model", ["torchvision_classifier", "yolo_classify"])
def test_classes(ask, model):
    reply, wanted = ask(model, "classify")
    classes = reply.json()["classes"]
    assert [each["index"] for each in classes] == list(np.argsort(-wanted)[:5])
    assert [each["score"] for each in classes] == pytest.approx(np.sort(wanted)[:-6:-1], rel=1e-3)


@each_photo
def test_swin2sr(ask):
    reply, wanted = ask("swin2sr", "transform")
    assert wanted.std() > 10
    assert differences(png_of(reply, "RGB"), wanted).max() <= 1


@pytest.mark.parametrize("task", ["segment", "embed"])
@pytest.mark.parametrize(("model", "word"), [("vitpose", "heatmaps"), ("sam_encoder", "SAM")])
def test_refusals(exported, folder, model, word, task):
    send_photo(exported, model, task, folder / "wide.png").error(400, word)
