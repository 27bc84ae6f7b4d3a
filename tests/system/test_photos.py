"""Cut-outs and masks. The luma models' mask is the mean of a photo's three channels."""

import io
import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from PIL import Image, ImageCms

from harness.models import write_folder
from harness.pictures import distance, encoded, png_of, send_photo
from harness.places import DATA, IMAGES, MODELS, program
from harness.process import Serve, Server
from harness.protocol import Json, Request, multipart
from harness.waiting import PATIENCE

CASES = json.loads((DATA / "images.json").read_text())
SCENE = IMAGES / "reference.png"
BILINEAR = Image.Resampling.BILINEAR

FIRST_CHANNEL = """(float[1,3,8,8] image) => (float[1,1,8,8] mask) <int64[1] first = {0}> {
    mask = Gather<axis = 1>(image, first)
}"""

each_layout = pytest.mark.parametrize("model", ["luma_nchw", "luma_nhwc"])


def readable() -> list[Any]:
    return [
        pytest.param(case, id=case["file"])
        for case in CASES
        if case["file"].endswith((".jpg", ".png")) and "refusal" not in case
    ]


def luma_mask(photo: Image.Image) -> Image.Image:
    small = np.asarray(photo.convert("RGB").resize((64, 64), BILINEAR))
    return Image.fromarray(small.mean(axis=2).round().astype(np.uint8)).resize(photo.size, BILINEAR)


def colours_in_srgb(picture: Image.Image) -> Image.Image:
    colours = picture.convert("RGB")
    if profile := picture.info.get("icc_profile"):
        srgb = ImageCms.createProfile("sRGB")
        ImageCms.profileToProfile(colours, io.BytesIO(profile), srgb, inPlace=True)
    return colours


@pytest.mark.parametrize("case", readable())
def test_cutout_is_upright_and_full_size_in_the_original_colours(
    server: Server, case: Json
) -> None:
    cutout = png_of(send_photo(server, "luma_nchw", "cutout", IMAGES / case["file"]), "RGBA")

    assert cutout.size == (case["width"], case["height"])
    alpha = np.asarray(cutout.getchannel("A"))
    side = int(case["transparent_pixels"] ** 0.5)
    assert not alpha[:side, :side].any()
    if case["matches_reference"]:
        mode = {"rgb": "RGB", "luma": "L"}[case["compare"]]
        got, wanted = (
            np.asarray(colours_in_srgb(p).convert(mode)) for p in (cutout, Image.open(SCENE))
        )
        assert distance(got[alpha > 0], wanted[alpha > 0]) < 4


@each_layout
@pytest.mark.parametrize("file", ["reference.png", *(f"exif-{n}.jpg" for n in range(1, 9))])
def test_the_model_sees_the_upright_photo(server: Server, model: str, file: str) -> None:
    mask = png_of(send_photo(server, model, "mask", IMAGES / file), "L")
    cutout = png_of(send_photo(server, model, "cutout", IMAGES / file), "RGBA")

    assert distance(mask, luma_mask(Image.open(SCENE))) < 1.5
    assert distance(cutout.getchannel("A"), mask) == 0


@pytest.mark.parametrize("file_format", ["JPEG", "PNG"])
def test_a_large_photo_keeps_every_pixel(server: Server, file_format: str) -> None:
    request = encoded(Image.open(SCENE).convert("RGB").resize((2001, 1333), BILINEAR), file_format)
    photo = Image.open(io.BytesIO(request.body))

    cutout = png_of(send_photo(server, "luma_nhwc", "cutout", request), "RGBA")

    assert distance(cutout.convert("RGB"), photo) < (0.5 if file_format == "JPEG" else 1e-9)
    assert distance(cutout.getchannel("A"), luma_mask(photo)) < 1.5


@pytest.mark.parametrize(
    "content_type",
    [
        "multipart/form-data; boundary=edge",
        'Multipart/Form-Data; boundary="edge"',
        "multipart/form-data; boundary=edge; charset=utf-8",
    ],
)
def test_a_form_gives_what_a_raw_body_gives(server: Server, content_type: str) -> None:
    reply = send_photo(server, "luma_nchw", "cutout", multipart(SCENE.read_bytes(), content_type))
    assert (reply.status, reply.body) == (
        200,
        send_photo(server, "luma_nchw", "cutout", SCENE).body,
    )


def test_a_form_from_curl(server: Server) -> None:
    url = f"{server.url}/v2/models/luma_nchw/versions/1/mask"
    command = [program("curl"), "--silent", "--fail", "--form", f"image=@{SCENE}", url]
    mask = subprocess.check_output(command, timeout=PATIENCE)
    assert mask == send_photo(server, "luma_nchw", "mask", SCENE).body


def test_a_broken_form_is_400(server: Server) -> None:
    form = multipart(SCENE.read_bytes())
    for request in (
        Request(form.body[:-200], form.headers),
        Request(b"--edge--\r\n", form.headers),
        Request(form.body, {"Content-Type": "multipart/form-data"}),
    ):
        send_photo(server, "luma_nchw", "mask", request).error(400)


@pytest.mark.parametrize(
    ("file", "status", "mention"),
    [
        ("empty.jpg", 400, "empty"),
        ("truncated.jpg", 400, "truncated"),
        ("text.jpg", 400, "not an image"),
        ("60000x60000.png", 413, "pixels"),
        ("lossy.webp", 415, "WebP"),
        ("scene.bmp", 415, "BMP"),
        ("scene.gif", 415, "GIF"),
        ("scene.tiff", 415, "TIFF"),
        ("scene.avif", 415, "AVIF"),
        ("scene.heic", 415, "HEIC"),
    ],
)
def test_a_refusal_names_its_cause(server: Server, file: str, status: int, mention: str) -> None:
    send_photo(server, "luma_nchw", "cutout", IMAGES / file).error(status, mention)


def test_a_model_that_takes_no_image_says_so(server: Server) -> None:
    send_photo(server, "identity_bytes", "cutout", SCENE).error(400, "identity_bytes")


@pytest.mark.parametrize("file_format", ["JPEG", "PNG"])
def test_max_pixels(serve: Serve, file_format: str) -> None:
    server = serve(MODELS / "luma_nchw", "--max-pixels", 600)
    fitting, larger = (encoded(Image.new("RGB", (w, 20)), file_format) for w in (30, 31))

    assert send_photo(server, "luma_nchw", "mask", fitting).status == 200
    send_photo(server, "luma_nchw", "mask", larger).error(413, "600")


def test_settings_decide_what_a_pixel_becomes(serve: Serve, tmp_path: Path) -> None:
    caffe = {"channels": "BGR", "scale": 1, "mean": [100, 0, 0], "std": [500, 1, 1]}
    write_folder(tmp_path / "default", FIRST_CHANNEL)
    write_folder(tmp_path / "caffe", FIRST_CHANNEL, {"image": caffe})
    server = serve(tmp_path)
    photo = encoded(Image.new("RGB", (20, 10), (30, 90, 200)))

    def shade(model: str) -> list[int]:
        return sorted(set(png_of(send_photo(server, model, "mask", photo), "L").tobytes()))

    assert shade("default") == [30]
    assert shade("caffe") == [round(255 * (200 - 100) / 500)]
