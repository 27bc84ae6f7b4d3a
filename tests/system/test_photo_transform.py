"""The task `transform`: tiles, their seams, and what they cost."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import psutil
import pytest
from onnx import numpy_helper
from PIL import Image

from harness.image_models import echo, graph_of, install
from harness.ledger import MIB, begin_photo, charged, wait_until_nothing_is_charged
from harness.pictures import (
    BICUBIC,
    BILINEAR,
    differences,
    distance,
    encoded,
    noise,
    picture_of,
    planes,
    png_of,
    send_photo,
)
from harness.places import is_sanitized
from harness.process import Server, serving
from harness.protocol import fp32
from harness.waiting import wait_for

TRANSFORM = {"task": "transform"}
IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
ANY = "float[1,3,h,w]"


def upscaler(form: str = ANY, result: str = ANY):
    """Doubles a picture. Each pixel depends on those up to 10 away, the least margin."""
    model = graph_of(f"""({form} image) => ({result} large) {{
        mixed = Conv<pads = [10, 10, 10, 10], dilations = [10, 10]>(image, weights)
        large = DepthToSpace<blocksize = 2>(mixed)
    }}""")
    weights = np.random.default_rng(0).random((12, 3, 3, 3)) ** 4
    weights /= weights.sum((1, 2, 3), keepdims=True)
    model.graph.initializer.append(numpy_helper.from_array(fp32(weights), "weights"))
    return model


def affine(gain: float, offset: float, form: str = "float[1,3,32,32]"):
    return graph_of(f"""({form} image) => ({form} y)
        <float a = {{{gain}}}, float b = {{{offset}}}> {{
        scaled = Mul(image, a)
        y = Add(scaled, b)
    }}""")


def enlarger(form: str, result: str, scale: int):
    return graph_of(f"""({form} image) => ({result} y) <float[4] by = {{1, 1, {scale}, {scale}}}> {{
        y = Resize(image, , by)
    }}""")


# Each gives the photo back.
IDENTITIES = {
    "unit": (affine(1, 0), {}),
    "signed": (affine(2, -1), {}),
    "bytes": (affine(255, 0), {}),
    "fed_signed": (affine(1, 0), {"mean": 0.5, "std": 0.5}),
    "fed_signed_gives_unit": (affine(0.5, 0.5), {"mean": 0.5, "std": 0.5}),
    "fed_bytes": (affine(1, 0), {"scale": 1}),
    "fed_imagenet": (affine(1, 0), IMAGENET),
    "bgr": (affine(1, 0), {"channels": "BGR"}),
    "nhwc_bytes": (echo("uint8[1,24,40,3]"), {}),
    "half": (echo("float16[n,3,16,16]"), {}),
    "no_batch_axis": (echo("float[3,h,w]"), {"tile": 64}),
    "one_side_fixed": (echo("float[1,3,48,w]"), {"tile": 40, "multiple": 8}),
    "told_to_crop": (echo("float[1,3,32,32]"), {"fit": "crop", "crop_fraction": 0.5}),
}
UPSCALERS = {
    "fixed": (upscaler("float[1,3,64,64]", "float[1,3,128,128]"), {}),
    "oblong": (upscaler("float[n,3,48,80]", "float[n,3,96,160]"), {}),
    "dynamic": (upscaler(), {"multiple": 1, "tile": 96}),
}
# Like style transfer, it sets each tile's brightness by the whole tile.
LEVELLER = """(float[1,3,128,128] image) => (float[1,3,128,128] y) {
    mean = GlobalAveragePool(image)
    nothing = Sub(image, image)
    y = Add(nothing, mean)
}"""
SHRINKER = """(float[1,3,h,w] image) => (float[1,3,a,b] y) {
    y = MaxPool<kernel_shape = [3, 3]>(image)
}"""
ROOT = "(float[1,3,32,32] image) => (float[1,3,32,32] y) { x = Neg(image)  y = Sqrt(x) }"
OTHERS = {
    "overshooting": (affine(2, -0.5), {}),
    "told_unit": (affine(2, -1), {"range": "0..1"}),
    "wild": (affine(10, 3), {}),
    "leveller": (graph_of(LEVELLER), {"range": "0..1"}),
    "shrinker": (graph_of(SHRINKER), {}),
    "nan": (graph_of(ROOT), {}),
    "luma": (enlarger("float[1,1,32,32]", "float[1,1,96,96]", 3), {}),
    "x4": (enlarger(ANY, ANY, 4), {}),
}


@pytest.fixture(scope="module")
def models(tmp_path_factory) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("models")
    for name, (model, image) in (IDENTITIES | UPSCALERS | OTHERS).items():
        install(root / name, model, TRANSFORM | image)
    with serving(root, "--max-pixels", "4M") as server:
        yield server


def transformed(server, model, photo, mode="RGB"):
    return png_of(send_photo(server, model, "transform", photo), mode)


def in_one_run(photo):
    session = onnxruntime.InferenceSession(upscaler().SerializeToString())
    [[large]] = session.run(None, {"image": planes(photo)})
    return (large.transpose(1, 2, 0) * 255).round()


@pytest.mark.parametrize("model", IDENTITIES)
def test_every_range_and_layout_gives_the_photo_back(models, model):
    dark = Image.fromarray(np.asarray(noise(75, 61)) // 128)
    for photo in dark, noise(75, 61), noise(1, 1), noise(3, 130):
        assert differences(transformed(models, model, photo), photo).max() == 0


@pytest.mark.parametrize("size", [(80, 64), (81, 65), (203, 149), (97, 300)])
@pytest.mark.parametrize("model", UPSCALERS)
def test_tiles_give_what_one_run_would(models, model, size):
    photo = noise(*size)
    assert differences(transformed(models, model, photo), in_one_run(photo)).max() <= 1


def test_a_small_photo_is_mirrored_and_not_stretched(models):
    photo = noise(23, 40)
    padded = Image.fromarray(np.pad(photo, [(0, 24), (0, 41), (0, 0)], "reflect"))
    wanted = in_one_run(padded)[:80, :46]
    assert differences(transformed(models, "fixed", photo), wanted).max() <= 1


def test_tiles_that_disagree_fade_into_each_other(models):
    slope = np.add.outer(np.arange(380), np.arange(380)) // 3
    result = np.asarray(transformed(models, "leveller", Image.fromarray(np.uint8(slope))), int)

    # Neighbours differ by 33 levels.
    assert np.ptp(result) > 150
    assert max(np.abs(np.diff(result, axis=axis)).max() for axis in (0, 1)) <= 5


def test_requests_that_share_batches_keep_their_own_tiles(models):
    photos = [noise(150, 110, seed) for seed in range(6)]
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda photo: transformed(models, "oblong", photo), photos))
    for photo, result in zip(photos, results, strict=True):
        assert differences(result, in_one_run(photo)).max() <= 1


@pytest.mark.parametrize(("model", "offset"), [("overshooting", 127.5), ("told_unit", 255)])
def test_what_leaves_the_range_is_clamped(models, model, offset):
    photo = noise(40, 40)
    wanted = np.clip(2.0 * np.asarray(photo) - offset, 0, 255)
    assert differences(transformed(models, model, photo), wanted).max() <= 0.5


@pytest.mark.parametrize(
    ("model", "words"), [("wild", '"range"'), ("shrinker", "[1,3,62,62]"), ("nan", "NaN")]
)
def test_what_is_no_picture_is_refused(models, model, words):
    send_photo(models, model, "transform", noise(40, 40)).error(400, model, words)


def test_alpha_is_resized_and_hidden_pixels_stay_hidden(models):
    alpha = np.zeros((30, 40), np.uint8)
    alpha[:, 10:25], alpha[:, 25:] = 128, 255
    photo = Image.fromarray(np.dstack([noise(40, 30), alpha]))
    colours = np.asarray(photo.convert("RGB").resize((160, 120), Image.Resampling.NEAREST))

    result = np.asarray(transformed(models, "x4", photo, "RGBA"))
    jpeg = picture_of(send_photo(models, "x4", "transform", photo, format="jpeg"), "JPEG", "RGB")

    assert (result[..., 3] == Image.fromarray(alpha).resize((160, 120), BILINEAR)).all()
    assert not result[:, :36].any()
    assert differences(result[:, 44:96, :3], colours[:, 44:96]).max() <= 1
    assert (result[:, 104:, :3] == colours[:, 104:]).all()
    assert np.asarray(jpeg)[:, :32].min() == 255


def test_a_model_of_one_plane_leaves_the_photo_its_colours(models):
    photo = Image.fromarray(np.asarray(noise(50, 40)) // 4 + 96)
    result = transformed(models, "luma", photo)

    luma = photo.convert("L").resize(result.size, Image.Resampling.NEAREST)
    assert differences(result.convert("L"), luma).max() <= 1
    chroma = [
        np.asarray(p.convert("YCbCr"))[..., 1:] for p in (result, photo.resize((150, 120), BICUBIC))
    ]
    assert differences(*chroma).max() <= 1


def test_formats(models):
    photo = noise(8, 6).resize((80, 60), BICUBIC)

    def ask(**options):
        return send_photo(models, "unit", "transform", photo, **options)

    assert distance(picture_of(ask(format="webp", quality=100), "WEBP", "RGB"), photo) == 0
    assert 0 < distance(picture_of(ask(format="jpeg"), "JPEG", "RGB"), photo) < 3
    assert len(ask(format="jpeg", quality=20).body) < len(ask(format="jpeg").body)
    ask(format="json").error(400, "'format'")


def test_the_result_has_its_limits(models):
    send_photo(models, "x4", "transform", Image.new("L", (600, 600))).error(413, "--max-pixels")
    wide = Image.new("L", (5000, 2))
    send_photo(models, "x4", "transform", wide, format="webp").error(413, "20000x8")
    send_photo(models, "x4", "cutout", wide).error(400, "transform")
    wait_until_nothing_is_charged(models)


@pytest.mark.skipif(is_sanitized(), reason="a sanitizer keeps what is freed")
def test_memory_is_bounded_by_the_tile_and_the_result(serve, tmp_path):
    server = serve(install(tmp_path / "m", enlarger(ANY, ANY, 2), TRANSFORM))
    front = psutil.Process(server.pid)

    def peak():
        texts = (Path(f"/proc/{p.pid}/status").read_text() for p in (front, *front.children()))
        return sum(int(text.partition("VmHWM:")[2].split()[0]) for text in texts) * 1024

    transformed(server, "m", Image.new("RGB", (512, 512)))
    before = peak()
    assert transformed(server, "m", Image.new("RGB", (2000, 2000))).size == (4000, 4000)
    # The photo and the result take 76 MiB. As floats, they would take 229 MiB.
    assert peak() - before < 130 * MIB


def test_it_is_charged_and_stops_when_its_client_has_gone(serve, tmp_path):
    server = serve(install(tmp_path / "m", echo("float[1,3,4,4]"), TRANSFORM))

    def runs():
        return server.metrics().total("inferd_model_runs_total")

    call = begin_photo(server, "m", encoded(Image.new("L", (2000, 2000))), "transform")
    wait_for(lambda: runs() > 100, "the first of a million tiles")
    assert charged(server, "image-memory") > 2 * 4 * 2000 * 2000
    call.close()

    wait_until_nothing_is_charged(server)
    so_far = runs()
    time.sleep(0.1)
    assert runs() == so_far < 500_000
