"""The options of a cut-out."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray
from PIL import Image

from harness.image_models import answering, install
from harness.pictures import BILINEAR, differences, distance, picture_of, png_of, send_photo
from harness.process import Server, serving
from harness.protocol import Reply, Request, fp32

# An orange disc on blue, and a model that sees it eight times coarser.
SIZE = (256, 192)
ORANGE, BLUE = (230, 140, 30), (20, 60, 200)
Y, X = np.mgrid[: SIZE[1], : SIZE[0]]
TRUE_ALPHA = Image.fromarray((np.clip(50 - np.hypot(X - 100, Y - 80), 0, 1) * 255).astype("u1"))
PHOTO = Image.composite(Image.new("RGB", SIZE, ORANGE), Image.new("RGB", SIZE, BLUE), TRUE_ALPHA)
COARSE = TRUE_ALPHA.resize((32, 24), BILINEAR)
ALPHA = np.asarray(COARSE.resize(SIZE, BILINEAR))
CUTOUT = Image.fromarray(np.dstack([np.asarray(PHOTO), ALPHA]) * (ALPHA > 0)[..., None])


@pytest.fixture(scope="module")
def models(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("models")
    for name, scale in {"disc": 1 / 255, "nothing": 0}.items():
        outputs = {"mask": fp32(COARSE)[None, None] * scale}
        install(root / name, answering(outputs, "float[1,3,24,32] image"))
    with serving(root) as server:
        yield server


def cut_out(server: Server, **options: object) -> Reply:
    return send_photo(server, "disc", "cutout", PHOTO, **options)


def laid_on(colour: tuple[int, ...]) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", SIZE, colour), CUTOUT)


def test_alpha_is_straight_and_hidden_pixels_are_zeroed(models: Server) -> None:
    reply = cut_out(models, unknown="ignored")

    assert distance(png_of(reply, "RGBA"), CUTOUT) == 0
    assert "X-cropbox" not in reply.headers


def test_the_photos_own_transparency_is_kept(models: Server) -> None:
    photo = PHOTO.convert("RGBA")
    photo.putalpha(100)
    alpha = png_of(send_photo(models, "disc", "cutout", photo), "RGBA").getchannel("A")
    assert differences(alpha, ALPHA / 255 * 100).max() <= 0.5


@pytest.mark.parametrize("task", ["cutout", "mask"])
@pytest.mark.parametrize(
    "options", [{}, {"threshold": 0}, {"threshold": 200}, {"padding": 7}, {"padding": 60}], ids=str
)
def test_crop(models: Server, task: str, options: dict[str, int]) -> None:
    rows, columns = np.nonzero(options.get("threshold", 10) < ALPHA)
    padding = options.get("padding", 0)
    left, top = max(columns.min() - padding, 0), max(rows.min() - padding, 0)
    right, bottom = min(columns.max() + 1 + padding, 256), min(rows.max() + 1 + padding, 192)
    whole = CUTOUT if task == "cutout" else CUTOUT.getchannel("A")

    reply = send_photo(models, "disc", task, PHOTO, crop="true", **options)

    assert reply.headers["X-cropbox"] == f"{left},{top},{right - left},{bottom - top}"
    assert distance(png_of(reply, whole.mode), whole.crop((left, top, right, bottom))) == 0


def test_with_no_subject_a_crop_keeps_the_whole_photo(models: Server) -> None:
    reply = send_photo(models, "nothing", "cutout", PHOTO, crop="true")

    assert reply.headers["X-cropbox"] == "0,0,256,192"
    assert not np.asarray(png_of(reply, "RGBA")).any()


@pytest.mark.parametrize(
    ("text", "colour"),
    [
        ("10Ff80", (16, 255, 128, 255)),
        ("#fa0", (255, 170, 0, 255)),
        ("10ff8040", (16, 255, 128, 64)),
        ("1, 2, 3", (1, 2, 3, 255)),
        ("1,2,3,128", (1, 2, 3, 128)),
    ],
)
def test_background(models: Server, text: str, colour: tuple[int, ...]) -> None:
    picture = png_of(cut_out(models, background=text), "RGBA")
    assert differences(picture, laid_on(colour)).max() <= 1


def test_a_background_does_not_widen_the_crop(models: Server) -> None:
    plain, filled = cut_out(models, crop="true"), cut_out(models, crop="true", background="fff")
    assert filled.headers["X-cropbox"] == plain.headers["X-cropbox"]


@pytest.mark.parametrize(
    ("canvas", "fill"), [((400, 400), None), ((300, 60), 0.5), ((41, 90), 1), ((1, 1), 0.01)]
)
def test_the_subject_is_centred_on_a_canvas(
    models: Server, canvas: tuple[int, int], fill: float | None
) -> None:
    subject = png_of(cut_out(models, crop="true"), "RGBA")
    scale = (fill or 0.85) * min(canvas[0] / subject.width, canvas[1] / subject.height)
    width, height = (max(round(side * scale), 1) for side in subject.size)
    wanted = Image.new("RGBA", canvas)
    corner = (canvas[0] - width) // 2, (canvas[1] - height) // 2
    wanted.paste(subject.resize((width, height), Image.Resampling.LANCZOS), corner)
    options = {"size": "{}x{}".format(*canvas), "fill": fill or ""}

    clear = png_of(cut_out(models, **options), "RGBA")
    filled = png_of(cut_out(models, **options, background="08f"), "RGBA")
    mask = png_of(send_photo(models, "disc", "mask", PHOTO, **options), "L")

    on_blue = Image.alpha_composite(Image.new("RGBA", canvas, "#08f"), wanted)
    assert differences(filled, on_blue).max() <= 2
    assert differences(clear.getchannel("A"), wanted.getchannel("A")).max() <= 1
    assert distance(mask, clear.getchannel("A")) == 0


def test_with_no_subject_a_canvas_is_empty(models: Server) -> None:
    picture = png_of(send_photo(models, "nothing", "cutout", PHOTO, size="30x20"), "RGBA")
    assert (picture.size, picture.getbbox()) == ((30, 20), None)


def test_jpeg_has_white_behind_it_unless_told_otherwise(models: Server) -> None:
    white = picture_of(cut_out(models, format="jpg"), "JPEG", "RGB")
    black = picture_of(cut_out(models, format="jpeg", background="000000"), "JPEG", "RGB")

    assert distance(white, laid_on((255, 255, 255, 255)).convert("RGB")) < 1.5
    assert distance(black, laid_on((0, 0, 0, 255)).convert("RGB")) < 1.5


def test_webp_keeps_the_alpha_and_at_100_everything(models: Server) -> None:
    lossy = np.asarray(picture_of(cut_out(models, format="webp"), "WEBP", "RGBA"))
    lossless = picture_of(cut_out(models, format="WebP", quality=100), "WEBP", "RGBA")

    assert distance(lossy[..., 3], ALPHA) == 0
    assert 0 < distance(lossy[ALPHA > 0], np.asarray(CUTOUT)[ALPHA > 0]) < 4
    assert distance(lossless, CUTOUT) == 0


@pytest.mark.parametrize("file_format", ["jpeg", "webp"])
def test_quality_is_90_unless_given(models: Server, file_format: str) -> None:
    low, usual = (cut_out(models, format=file_format, quality=q).body for q in (10, 90))

    assert cut_out(models, format=file_format).body == usual
    assert len(low) < len(usual)


@pytest.mark.parametrize("options", [{}, {"format": "jpeg", "crop": 1}, {"size": "9x9"}], ids=str)
def test_the_dpi_is_kept(models: Server, options: dict[str, object]) -> None:
    PHOTO.save(file := io.BytesIO(), "JPEG", dpi=(300, 150))

    reply = send_photo(models, "disc", "cutout", Request(file.getvalue()), **options)

    assert Image.open(io.BytesIO(reply.body)).info["dpi"] == pytest.approx((300, 150), abs=0.02)
    assert "dpi" not in Image.open(io.BytesIO(cut_out(models, **options).body)).info


def test_a_mask_as_a_jpeg(models: Server) -> None:
    reply = send_photo(models, "disc", "mask", PHOTO, format="jpeg")
    assert distance(picture_of(reply, "JPEG", "L"), ALPHA) < 1


def errors_of(reply: Reply) -> NDArray[Any]:
    """In its alpha, and in the colour of what shows."""
    pixels = np.asarray(png_of(reply, "RGBA"))
    stain = np.average(np.abs(pixels[..., :3] - fp32(ORANGE)).mean(2), weights=pixels[..., 3])
    return np.array([distance(pixels[..., 3], TRUE_ALPHA), stain])


def test_refining_nears_the_true_alpha_and_removes_the_old_background(models: Server) -> None:
    refined = cut_out(models, refine="true")
    mask = png_of(send_photo(models, "disc", "mask", PHOTO, refine="true"), "L")

    assert (errors_of(refined) < errors_of(cut_out(models)) / 4).all()
    assert distance(mask, png_of(refined, "RGBA").getchannel("A")) == 0


@pytest.mark.parametrize(
    ("option", "value", "cure"),
    [
        ("format", "gif", "png|webp|jpeg"),
        ("format", "json", "png, webp or jpeg"),
        ("quality", 101, "100"),
        ("quality", 0.9, "whole number"),
        ("background", "white", "ffffff"),
        ("background", "1,2,300", "ffffff"),
        ("crop", "maybe", "true or false"),
        ("threshold", 256, "0 to 255"),
        ("padding", -1, "whole number"),
        *(("size", s, "1200x800") for s in ("80", "0x8", "8x", "-8x8", "8x8x8", "4294967304x8")),
        ("size", "20000x20000", "--max-pixels"),
        *(("fill", value, "at most 1") for value in (0, -0.5, 85)),
        ("fill", "nan", "not a number"),
    ],
)
def test_a_wrong_option_is_named(models: Server, option: str, value: object, cure: str) -> None:
    cut_out(models, **{option: value}).error(400, f"'{option}'", cure)
