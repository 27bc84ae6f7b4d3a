"""Any ordinary file is read. The luma models' mask is the mean of a photo's three channels."""

import io
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from PIL import Image, ImageOps

from harness.image_models import answering, install
from harness.pictures import BILINEAR, differences, distance, encoded, luma_mask, png_of, send_photo
from harness.places import DATA, IMAGES, MODELS, is_sanitized, outside
from harness.process import Serve, Server
from harness.protocol import Json, Request
from harness.waiting import wait_for

CASES = json.loads((DATA / "images.json").read_text())
SCENE = IMAGES / "reference.png"
FORMATS = ["JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF"]
MIB = 1 << 20


def cases(refused: bool) -> list[Any]:
    return [pytest.param(c, id=c["file"]) for c in CASES if ("refusal" in c) == refused]


@pytest.mark.parametrize("case", cases(refused=False))
def test_cutout_is_upright_and_full_size_in_the_original_colours(
    server: Server, case: Json
) -> None:
    cutout = png_of(send_photo(server, "luma_nchw", "cutout", IMAGES / case["file"]), "RGBA")

    assert cutout.size == (case["width"], case["height"])
    assert "icc_profile" not in cutout.info
    alpha = np.asarray(cutout.getchannel("A"))
    side = int(case["transparent_pixels"] ** 0.5)
    assert not alpha[:side, :side].any()
    if case["matches_reference"]:
        mode = {"rgb": "RGB", "luma": "L"}[case["compare"]]
        got, wanted = (np.asarray(p.convert(mode)) for p in (cutout, Image.open(SCENE)))
        assert distance(got[alpha > 0], wanted[alpha > 0]) < 4


@pytest.mark.parametrize("case", cases(refused=True))
def test_a_refusal_names_its_cause(server: Server, case: Json) -> None:
    status, mention = (413, "pixels") if "pixels" in case["refusal"] else (400, case["refusal"])
    send_photo(server, "luma_nchw", "cutout", IMAGES / case["file"]).error(status, mention)


@pytest.mark.parametrize(
    "file", ["reference.png", "lossy.webp", *(path.name for path in sorted(IMAGES.glob("scene.*")))]
)
def test_half_a_file_is_called_truncated(server: Server, file: str) -> None:
    whole = (IMAGES / file).read_bytes()
    reply = send_photo(server, "luma_nchw", "cutout", Request(whole[: len(whole) // 2]))
    reply.error(400, "truncated")


def eight_bit_rgba(file: Path) -> Image.Image:
    """Pillow clips 16-bit grey, and misses the transparent shade of grey that is not 8-bit."""
    picture = ImageOps.exif_transpose(Image.open(file))
    if picture.mode not in ("L", "I;16"):
        return picture.convert("RGBA")
    samples, depth = np.asarray(picture), int(file.stem[-2:])
    stored = samples >> max(8 - depth, 0)
    alpha = (stored != picture.info.get("transparency", -1)) * 255
    return Image.fromarray(np.dstack([*[samples >> max(depth - 8, 0)] * 3, alpha]).astype("u1"))


def test_all_of_pngsuite(serve: Serve, tmp_path: Path) -> None:
    files = sorted(outside("public-images/pngsuite").glob("*.png"))
    server = serve(install(tmp_path / "all", answering({"mask": np.ones((1, 1, 8, 8), "f4")})))

    assert len(files) == 161
    for file in files:
        wanted = np.array(eight_bit_rgba(file))
        wanted[wanted[..., 3] == 0] = 0
        cutout = png_of(send_photo(server, "all", "cutout", file), "RGBA")
        assert differences(cutout, wanted).max() <= 1, file.name


@pytest.mark.parametrize("model", ["luma_nchw", "luma_nhwc"])
@pytest.mark.parametrize("file", ["reference.png", *(f"exif-{n}.jpg" for n in range(1, 9))])
def test_the_model_sees_the_upright_photo(server: Server, model: str, file: str) -> None:
    mask = png_of(send_photo(server, model, "mask", IMAGES / file), "L")
    cutout = png_of(send_photo(server, model, "cutout", IMAGES / file), "RGBA")

    assert distance(mask, luma_mask(Image.open(SCENE))) < 1.5
    assert distance(cutout.getchannel("A"), mask) == 0


def large_scene(file_format: str) -> Request:
    return encoded(Image.open(SCENE).convert("RGB").resize((1201, 803), BILINEAR), file_format)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG"])
def test_a_large_photo_keeps_every_pixel(server: Server, file_format: str) -> None:
    request = large_scene(file_format)
    photo = Image.open(io.BytesIO(request.body))

    cutout = png_of(send_photo(server, "luma_nhwc", "cutout", request), "RGBA")

    assert distance(cutout.convert("RGB"), photo) < (0.5 if file_format == "JPEG" else 1e-9)
    assert distance(cutout.getchannel("A"), luma_mask(photo)) < 1.5


def test_a_jpeg_that_is_decoded_small_gives_a_mask_of_its_full_size(server: Server) -> None:
    request = large_scene("JPEG")
    mask = png_of(send_photo(server, "luma_nhwc", "mask", request), "L")
    assert distance(mask, luma_mask(Image.open(io.BytesIO(request.body)))) < 1


def test_max_pixels(serve: Serve) -> None:
    server = serve(MODELS / "luma_nchw", "--max-pixels", 600)
    for file_format in FORMATS:
        fitting, larger = (encoded(Image.new("RGB", (w, 20)), file_format) for w in (30, 31))

        assert send_photo(server, "luma_nchw", "mask", fitting).status == 200
        send_photo(server, "luma_nchw", "mask", larger).error(413, "620", "600", "--max-pixels")


def memory(server: Server, kind: str) -> int:
    [kib] = re.findall(rf"{kind}:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
    return int(kib) * 1024


def test_fifty_large_uploads_at_once_wait_for_memory(serve: Serve) -> None:
    """All of them decoded would take 500 MB. A sanitizer keeps freed memory, so gets less work."""
    size = (400, 400) if is_sanitized() else (1600, 1600)
    limit = 20 * size[0] * size[1]
    server = serve(MODELS / "luma_nchw", "--image-memory", limit)
    request = encoded(Image.new("RGB", size, (90, 120, 150)), "JPEG")
    peak, held = memory(server, "VmHWM"), memory(server, "RssAnon")

    with ThreadPoolExecutor(50) as pool:
        replies = list(pool.map(lambda _: server.post("/", request), range(50)))

    assert [png_of(reply, "RGBA").size for reply in replies] == [size] * 50
    if not is_sanitized():
        assert memory(server, "VmHWM") - peak < limit + 32 * MIB
        wait_for(lambda: memory(server, "RssAnon") - held < 10 * MIB, "the memory to come back")


def test_a_photo_larger_than_all_the_memory_goes_alone(serve: Serve) -> None:
    server = serve(MODELS / "luma_nchw", "--image-memory", 1)
    calls = [server.send("POST", "/", Request(SCENE.read_bytes())) for _ in range(4)]
    assert [call.finish().status for call in calls] == [200] * 4


def test_a_client_that_leaves_gives_its_memory_back(serve: Serve) -> None:
    server = serve(MODELS / "luma_nchw", "--image-memory", 1)
    with server.paused():
        calls = [server.send("POST", "/", Request(SCENE.read_bytes())) for _ in range(4)]
        server.catch_up()
        for call in calls:
            call.close()
        server.catch_up()

    assert send_photo(server, "luma_nchw", "cutout", SCENE).status == 200
