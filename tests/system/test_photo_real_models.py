"""Real image models give what Pillow and ONNX Runtime give."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pytest
from PIL import Image, ImageDraw, ImageFont

from harness.pictures import BILINEAR, as_files, differences, planes, png_of, send_photo
from harness.places import DEPS, outside
from harness.process import Serve, Server, serving

PHOTOS = ["astronaut.png", "camera.png", "chelsea.png", "coffee.png"]
each_photo = pytest.mark.parametrize("name", PHOTOS)


@pytest.fixture(scope="module")
def real(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """Only UltraFace needs settings that its folder lacks."""
    ultraface = tmp_path_factory.mktemp("models") / "ultraface"
    ultraface.mkdir()
    (ultraface / "model.onnx").symlink_to(outside("models/ultraface/1/model.onnx"))
    image = {"scale": 1, "mean": 127, "std": 128, "threshold": 0.7}
    (ultraface / "inferd.json").write_text(json.dumps({"image": image}))
    others = (outside(f"models/{name}") for name in ["selfie", "squeezenet", "mnist", "yunet"])
    with serving(ultraface, *others, "--batching", "off") as server:
        yield server


def expected(model: str, name: str) -> Any:
    return json.loads(outside("models/expected.json").read_text())[model][name]


@each_photo
def test_selfie(real: Server, name: str) -> None:
    file = outside(f"photos/{name}")
    photo = Image.open(file).convert("RGB")
    direct = onnxruntime.InferenceSession(outside("models/selfie/1/model.onnx"))
    pixels = planes(photo.resize((256, 256), BILINEAR)).transpose(0, 2, 3, 1)
    shades = (direct.run(None, {"input_1:0": pixels})[0][0, ..., 0] * 255).round().astype("u1")

    mask = png_of(send_photo(real, "selfie", "mask", photo_without_profile(file)), "L")
    segments = send_photo(real, "selfie", "segment", file, format="json").json()["classes"]

    assert differences(mask, Image.fromarray(shades).resize(photo.size, BILINEAR)).max() <= 1
    share = segments[1]["area"] / (photo.width * photo.height)
    assert share == pytest.approx(expected("selfie", name)["foreground_fraction"], abs=0.002)


def photo_without_profile(file: Path) -> Image.Image:
    """The reference ignores colour profiles."""
    return Image.fromarray(np.asarray(Image.open(file)))


@each_photo
def test_squeezenet(real: Server, name: str) -> None:
    reply = send_photo(real, "squeezenet", "classify", outside(f"photos/{name}"), top=3)

    # The lowest are tied in half precision, and expected.json has only a label's first name.
    for got, wanted in zip(reply.json()["classes"], expected("squeezenet", name), strict=False):
        assert got["score"] == pytest.approx(wanted[2], abs=0.005)
        assert [got["index"], got["label"].split(",")[0]] == wanted[:2] or wanted[2] < 0.001


@each_photo
def test_ultraface(real: Server, name: str) -> None:
    faces = send_photo(real, "ultraface", "detect", outside(f"photos/{name}")).json()["objects"]

    assert [(face["score"], face["box"]) for face in faces] == [
        (pytest.approx(face["score"], abs=0.001), pytest.approx(face["box"], abs=0.2))
        for face in expected("ultraface", name)
    ]


def test_mnist(real: Server) -> None:
    eight = outside("models/mnist/eight.png")

    best = send_photo(real, "mnist", "classify", eight).json()["classes"][0]
    logits = real.infer("mnist", {"Input3": as_files(Image.open(eight))}, binary=True).output()

    assert (best["index"], best["score"]) == (8, pytest.approx(1))
    np.testing.assert_allclose(logits[0], expected("mnist", "eight.png"), atol=0.001)


@each_photo
def test_yunet(real: Server, name: str) -> None:
    photo = photo_without_profile(outside(f"photos/{name}"))
    faces = send_photo(real, "yunet", "detect", photo).json()["objects"]

    assert [(face["score"], face["box"]) for face in faces] == [
        (pytest.approx(face["score"], abs=0.001), pytest.approx(face["box"], abs=0.2))
        for face in expected("yunet", name)
    ]
    if name == "astronaut.png":
        assert len(faces[0]["keypoints"]) == 5
        assert faces[0]["keypoints"][0] == pytest.approx([203.4, 103.6, 0.875], abs=0.06)


def writing(width: int, height: int) -> Image.Image:
    page = Image.new("RGB", (width, height), "white")
    ImageDraw.Draw(page).text((4, 4), "Hello 2468", "black", ImageFont.load_default(32))
    return page


@pytest.mark.parametrize(
    ("stage", "sizes"),
    [
        ("det", [(192, 64), (96, 160), (192, 64)]),
        ("cls", [(192, 48), (96, 48)]),
        ("rec", [(192, 48), (77, 48), (320, 48)]),
    ],
)
def test_rapidocr_with_changing_shapes(
    serve: Serve, stage: str, sizes: list[tuple[int, int]]
) -> None:
    file = next(DEPS.glob(f"rapidocr/*/models/*_{stage}_infer.onnx"), None)
    if not file:
        pytest.skip("RapidOCR's models are not in .deps/rapidocr; ./dev test puts them there")
    direct = onnxruntime.InferenceSession(file)
    server = serve(file)

    for rows, size in enumerate(sizes, 1):
        inputs = {"x": planes(writing(*size), 0.5, 0.5).repeat(rows, axis=0)}
        [wanted] = direct.run(None, inputs)

        got = server.infer(file.stem, inputs, binary=True).output()

        np.testing.assert_allclose(got, wanted, atol=1e-4, strict=True)
        assert wanted.max() > 0.5
