"""What a model is given for a photo, as shown by models that return their input."""

import base64
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import tritonclient.http as triton
from numpy.typing import NDArray
from PIL import Image

from harness.image_models import echo, graph_of, install
from harness.pictures import (
    BICUBIC,
    BILINEAR,
    as_files,
    centre,
    encoded,
    noise,
    planes,
    png_of,
    seen_by,
)
from harness.process import Serve, Server, serving
from harness.protocol import Json, framed, int64, pack

FIXED, ANY_SIZE = "float[n,3,32,48]", "float[n,3,h,w]"
FILTERS = ["bilinear", "bicubic", "lanczos", "nearest", "box", "hamming"]
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
WIDE, TALL = noise(201, 90), noise(61, 150)

MODELS: dict[str, tuple[str, Json]] = {
    "plain": (FIXED, {}),
    **{name: (FIXED, {"filter": name}) for name in [*FILTERS, "area", "linear"]},
    "crop": (FIXED, {"fit": "crop"}),
    "crop_fraction": ("float[1,3,28,28]", {"fit": "crop", "crop_fraction": 0.875}),
    "crop_short_side": (FIXED, {"fit": "crop", "short_side": 60, "filter": "bicubic"}),
    "letterbox": (FIXED, {"fit": "letterbox", "pad": 114}),
    "corner": (FIXED, {"fit": "letterbox", "anchor": "corner"}),
    "rounded_down": (FIXED, {"fit": "letterbox", "anchor": "corner", "rounding": "down"}),
    "crop_even": ("float[1,3,32,32]", {"fit": "crop", "anchor": "center_even"}),
    "padded": (ANY_SIZE, {"fit": "pad", "multiple": 16, "long_side": 96, "pad": 9}),
    "padded_canvas": (FIXED, {"fit": "pad", "pad": 9}),
    "normalised": (FIXED, {"mean": MEAN, "std": STD}),
    "caffe": (FIXED, {"channels": "BGR", "scale": 1, "mean": [104, 117, 123]}),
    "by_max": (FIXED, {"scale_by_max": True}),
    "half": ("float16[1,3,32,48]", {}),
    "bytes": ("uint8[1,32,48,3]", {}),
    "grey": ("float[1,1,32,48]", {}),
    "grey_nhwc": ("float[1,32,48,1]", {}),
    "unbatched": ("float[3,32,48]", {}),
    "any_size": (ANY_SIZE, {}),
    "short_side": (ANY_SIZE, {"short_side": 40, "long_side": 95}),
    "multiple": (ANY_SIZE, {"short_side": 40, "multiple": 8}),
    "one_line": ("float[1,3,48,w]", {}),
    "given_size": (ANY_SIZE, {"width": 20, "height": 10}),
}
COMPANIONS = """(float[n,3,h,w] image, int64[n,h,w] pixel_mask, int64[n,2] orig_target_sizes)
    => (int64[n,h,w] mask, int64[n,2] sizes) {
    mask = Identity(pixel_mask)
    sizes = Identity(orig_target_sizes)
}"""


@pytest.fixture(scope="module")
def echoes(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    repository = tmp_path_factory.mktemp("models")
    for name, (form, image) in MODELS.items():
        install(repository / name, echo(form), image)
    install(repository / "companions", graph_of(COMPANIONS))
    with serving(repository, "--batching", "off") as server:
        yield server


def check(server: Server, model: str, photo: Image.Image, wanted: NDArray[Any]) -> None:
    np.testing.assert_allclose(seen_by(server, model, photo), wanted, atol=1e-5, strict=True)


def stretched(photo: Image.Image) -> Image.Image:
    return photo.resize((48, 32), BILINEAR)


@pytest.mark.parametrize("size", [(201, 90), (17, 11), (20, 300), (1, 1)], ids=str)
@pytest.mark.parametrize("name", FILTERS)
def test_a_filter_equals_pillows(echoes: Server, name: str, size: tuple[int, int]) -> None:
    photo = noise(*size)
    check(echoes, name, photo, planes(photo.resize((48, 32), Image.Resampling[name.upper()])))


def test_area_is_the_mean_of_what_each_pixel_covers(echoes: Server) -> None:
    def shares(old: int, new: int) -> NDArray[Any]:
        return np.asarray(np.eye(old).repeat(new, axis=0).reshape(new, old, old).mean(axis=1))

    wanted = shares(WIDE.height, 32) @ planes(WIDE) @ shares(WIDE.width, 48).T
    np.testing.assert_allclose(seen_by(echoes, "area", WIDE), wanted, atol=1 / 255)


@pytest.mark.parametrize("size", [(201, 90), (17, 11), (20, 300), (48, 7), (1, 1)], ids=str)
def test_linear_takes_two_pixels_each_way(echoes: Server, size: tuple[int, int]) -> None:
    def taps(old: int, new: int) -> NDArray[Any]:
        centres = np.clip((np.arange(new) + 0.5) * old / new - 0.5, 0, old - 1)
        return np.asarray(np.maximum(1 - abs(centres[:, None] - np.arange(old)), 0))

    photo = noise(*size)
    wanted = taps(photo.height, 32) @ planes(photo) @ taps(photo.width, 48).T
    np.testing.assert_allclose(seen_by(echoes, "linear", photo), wanted, atol=1 / 255)


@pytest.mark.parametrize(("spare", "start"), [(1, 0), (2, 1), (3, 2), (5, 2), (7, 4)])
def test_a_crop_may_start_where_torchvisions_does(echoes: Server, spare: int, start: int) -> None:
    photo = noise(32 + spare, 32)
    check(echoes, "crop_even", photo, planes(photo.crop((start, 0, start + 32, 32))))


@pytest.mark.parametrize(
    ("model", "size", "resized", "padded"),
    [
        ("padded", (33, 16), (33, 16), (48, 16)),
        ("padded", (192, 50), (96, 25), (96, 32)),
        ("padded_canvas", (20, 9), (20, 9), (48, 32)),
        ("padded_canvas", (96, 20), (48, 10), (48, 32)),
    ],
    ids=str,
)
def test_padding_shrinks_only_what_does_not_fit(
    echoes: Server,
    model: str,
    size: tuple[int, int],
    resized: tuple[int, int],
    padded: tuple[int, int],
) -> None:
    photo, canvas = noise(*size), Image.new("RGB", padded, (9, 9, 9))
    canvas.paste(photo.resize(resized, BILINEAR))
    check(echoes, model, photo, planes(canvas))


def test_crop(echoes: Server) -> None:
    check(echoes, "crop", WIDE, planes(centre(WIDE.resize((71, 32), BILINEAR), 48, 32)))
    check(echoes, "crop", TALL, planes(centre(TALL.resize((48, 118), BILINEAR), 48, 32)))
    check(echoes, "crop_fraction", WIDE, planes(centre(WIDE.resize((71, 32), BILINEAR), 28, 28)))
    check(echoes, "crop_short_side", TALL, planes(centre(TALL.resize((60, 147), BICUBIC), 48, 32)))


@pytest.mark.parametrize(
    ("model", "photo", "size", "corner", "pad"),
    [
        ("letterbox", WIDE, (48, 21), (0, 5), 114),
        ("letterbox", TALL, (13, 32), (17, 0), 114),
        ("letterbox", noise(500, 1), (48, 1), (0, 15), 114),
        ("corner", TALL, (13, 32), (0, 0), 0),
        ("rounded_down", noise(100, 31), (48, 14), (0, 0), 0),
    ],
)
def test_letterbox(
    echoes: Server,
    model: str,
    photo: Image.Image,
    size: tuple[int, int],
    corner: tuple[int, int],
    pad: int,
) -> None:
    canvas = Image.new("RGB", (48, 32), (pad, pad, pad))
    canvas.paste(photo.resize(size, BILINEAR), corner)
    check(echoes, model, photo, planes(canvas))


@pytest.mark.parametrize(
    ("model", "size", "resized"),
    [
        ("any_size", (128, 64), (128, 64)),
        ("any_size", (150, 70), (128, 64)),
        ("any_size", (2048, 200), (1024, 96)),
        ("any_size", (5, 3), (32, 32)),
        ("short_side", (201, 90), (89, 40)),
        ("short_side", (50, 200), (24, 95)),
        ("multiple", (61, 160), (40, 104)),
        ("one_line", (201, 90), (107, 48)),
        ("given_size", (201, 90), (20, 10)),
    ],
    ids=str,
)
def test_dynamic_sides(
    echoes: Server, model: str, size: tuple[int, int], resized: tuple[int, int]
) -> None:
    photo = noise(*size)
    check(echoes, model, photo, planes(photo.resize(resized, BILINEAR)))


def test_normalising(echoes: Server) -> None:
    samples = planes(stretched(WIDE))
    caffe = np.round(samples[:, ::-1] * 255) - np.array([104, 117, 123], "f4").reshape(3, 1, 1)

    check(echoes, "plain", WIDE, samples)
    check(echoes, "normalised", WIDE, planes(stretched(WIDE), MEAN, STD))
    check(echoes, "caffe", WIDE, caffe)
    check(echoes, "by_max", WIDE, samples / samples.max())
    check(echoes, "by_max", Image.new("RGB", (9, 9)), 0 * samples)


def test_types_and_layouts(echoes: Server) -> None:
    grey = planes(stretched(WIDE.convert("L")))

    check(echoes, "half", WIDE, planes(stretched(WIDE)).astype(np.float16))
    check(echoes, "bytes", WIDE, np.asarray(stretched(WIDE))[None])
    check(echoes, "unbatched", WIDE, planes(stretched(WIDE))[0])
    check(echoes, "grey", WIDE, grey)
    check(echoes, "grey_nhwc", WIDE, grey.transpose(0, 2, 3, 1))


@pytest.mark.parametrize("model", ["plain", "grey", "linear", "letterbox"])
@pytest.mark.parametrize("file_format", ["PNG", "TIFF"])
def test_a_transparent_photo_is_fed_over_white(
    echoes: Server, model: str, file_format: str
) -> None:
    alpha = np.asarray(noise(*WIDE.size, seed=1))[..., 0].copy()
    alpha[:, :50], alpha[:, -50:] = 0, 255
    photo = Image.fromarray(np.dstack([WIDE, alpha]))
    visible = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo).convert("RGB")
    files = np.array([encoded(photo, file_format).body], object)

    seen = echoes.infer(model, {"image": files}, binary=True).output()

    np.testing.assert_array_equal(seen, seen_by(echoes, model, visible))


def test_inputs_beside_the_pixels_are_filled_in(echoes: Server) -> None:
    files = {"image": as_files(noise(96, 64))}

    filled = echoes.infer("companions", files, binary=True).outputs()
    given = echoes.infer("companions", files | {"orig_target_sizes": int64([[7, 9]])}, binary=True)

    np.testing.assert_array_equal(filled["mask"], np.ones((1, 64, 96), np.int64), strict=True)
    assert filled["sizes"].tolist() == [[96, 64]]
    assert given.outputs()["sizes"].tolist() == [[7, 9]]


@pytest.mark.parametrize("shape", [(2,), (2, 1)], ids=str)
def test_tritonclient_sends_files_as_a_batch(echoes: Server, shape: tuple[int, ...]) -> None:
    files = triton.InferInput("image", shape, "BYTES")
    files.set_data_from_numpy(as_files(WIDE, TALL).reshape(shape))

    with triton.InferenceServerClient(echoes.address) as client:
        seen = client.infer("plain", [files]).as_numpy("seen")

    np.testing.assert_allclose(seen, np.vstack([planes(stretched(p)) for p in (WIDE, TALL)]), 1e-6)


@pytest.mark.parametrize("start", [0, 4], ids=["with-length", "bare"])
def test_an_input_with_no_size_takes_the_rest_of_the_body(echoes: Server, start: int) -> None:
    entry = {"name": "image", "datatype": "BYTES", "shape": [1]}

    reply = echoes.infer("plain", framed({"inputs": [entry]}, pack(as_files(WIDE))[start:]))

    np.testing.assert_allclose(reply.output(), planes(stretched(WIDE)), 1e-6)
    echoes.infer("plain", framed({"inputs": [entry]})).error(400, "binary_data_size")


@pytest.mark.parametrize("prefix", ["", "data:image/png;base64,"])
@pytest.mark.parametrize("parameters", [None, {"content_type": "base64"}], ids=str)
def test_a_file_in_json_is_base64(echoes: Server, prefix: str, parameters: Json | None) -> None:
    text = prefix + base64.b64encode(encoded(WIDE).body).decode()
    entry = {"name": "image", "datatype": "BYTES", "shape": [1], "parameters": parameters}

    reply = echoes.infer("plain", framed({"inputs": [entry | {"data": [text]}]}))

    np.testing.assert_allclose(reply.output(), planes(stretched(WIDE)), 1e-6)


@pytest.mark.parametrize(
    ("model", "files", "mentions"),
    [
        ("half", as_files(WIDE, TALL), ["one image at a time"]),
        ("any_size", as_files(WIDE, TALL), ["image 1", "request of its own"]),
        ("plain", np.array([encoded(WIDE).body, b"no photo"], object), ["image 1", "not an image"]),
        ("plain", as_files(), ["from 1 to"]),
    ],
)
def test_files_that_make_no_batch(
    echoes: Server, model: str, files: NDArray[Any], mentions: list[str]
) -> None:
    echoes.infer(model, {"image": files}, binary=True).error(400, *mentions)


def test_waiting_photos_are_merged_into_one_run(serve: Serve, tmp_path: Path) -> None:
    model = install(tmp_path / "grey", echo("float[n,1,32,48]"))
    # A photo counts as queued while it is decoded, so only a run that waits gets them all.
    (model / "inferd.json").write_text('{"max_batch": 6, "batch_delay": "20s"}')
    server = serve(model, "--batching", "on")
    photos = [noise(48, 32, seed).convert("L") for seed in range(6)]

    calls = [server.send("POST", "/v2/models/grey/mask", encoded(photo)) for photo in photos]

    assert [png_of(call.finish(), "L").tobytes() for call in calls] == [p.tobytes() for p in photos]
    assert server.stats("grey")["execution_count"] == 1
