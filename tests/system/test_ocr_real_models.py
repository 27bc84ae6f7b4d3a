"""PaddleOCR's and ddddocr's own models, on a few small pictures."""

import io
from collections.abc import Iterator

import pytest
from PIL import Image, ImageDraw, ImageOps

from harness import rendered
from harness.bar_text import write_ocr
from harness.client import model_path
from harness.image_models import answering, install
from harness.ocr_models import add_ddddocr, add_pipeline
from harness.pictures import send_photo
from harness.process import Server, serving
from harness.protocol import fp32

pytestmark = pytest.mark.skipif(not rendered.has_fonts(), reason="the fonts are not installed")

ROWS = [("Rye bread", "1", "3.60"), ("Green tea", "6", "19.80"), ("绿茶和面包", "9", "7.25")]


@pytest.fixture(scope="module")
def models(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    folder = add_pipeline(tmp_path_factory.mktemp("real")).parent
    add_ddddocr(folder)
    upside_down = answering({"scores": fp32([[0, 1]])}, "float[1,3,48,192] image")
    install(folder / "contrary", upside_down)
    write_ocr(folder / "misled", detector="det", direction="contrary", recognizer="rec")
    with serving(folder, "--batching", "off") as server:
        yield server


def read(server, photo, model="ocr") -> list[str]:
    return [line["text"] for line in send_photo(server, model, "ocr", photo).json()["lines"]]


def test_each_is_known_for_what_it_is(models):
    found = {name: models.get(model_path(name)).json() for name in ("det", "cls", "rec", "captcha")}

    assert [(each["family"], each["tasks"], "guess" in each) for each in found.values()] == [
        ("PaddleOCR detector", ["mask", "segment"], False),
        ("PaddleOCR direction", ["classify", "embed"], False),
        ("PaddleOCR recogniser", ["ocr"], False),
        ("ddddocr", ["ocr"], False),
    ]
    send_photo(models, "det", "cutout", rendered.line("a")).error(400, "OCR pipeline")


@pytest.mark.parametrize("degrees", [4, 90, 180])
def test_a_receipt_is_read_by_rows_however_it_is_turned(models, degrees):
    photo = Image.new("RGB", (400, 150), "white")
    for row, cells in enumerate(ROWS):
        for left, text in zip((10, 210, 300), cells, strict=True):
            photo.paste(rendered.line(text, 22), (left, 12 + 44 * row))

    assert read(models, rendered.turned(photo, degrees)) == [cell for row in ROWS for cell in row]


@pytest.mark.parametrize("degrees", [90, 270])
def test_a_column_of_digits_on_its_side_is_not_one_number(models, degrees):
    rows = [("Whole milk", "2"), ("Brown eggs", "6"), ("Green tea", "9"), ("Rye bread", "4")]
    photo = Image.new("RGB", (260, 140), "white")
    font = rendered.load_font("DejaVuSansMono.ttf", 20)
    for row, cells in enumerate(rows):
        for left, text in zip((15, 220), cells, strict=True):
            ImageDraw.Draw(photo).text((left, 12 + 28 * row), text, "black", font)

    lines = read(models, photo.rotate(degrees, expand=True))

    assert " ".join(lines) == " ".join(cell for row in rows for cell in row)


@pytest.mark.parametrize("text", ["Total due", "The ferry was brought up the river " * 3])
def test_the_direction_model_classifies_a_line(models, text):
    for index in (0, 1):
        photo = rendered.line(text, 22).rotate(180 * index)
        best = send_photo(models, "cls", "classify", photo).json()["classes"][0]
        assert (best["index"], best["score"] > 0.9) == (index, True)


def test_the_detector_gives_its_map_as_a_mask(models):
    photo = Image.new("RGB", (256, 128), "white")
    photo.paste(rendered.line("Total for the quarter", 22), (10, 10))

    mask = Image.open(io.BytesIO(send_photo(models, "det", "mask", photo).body))

    assert mask.crop((0, 0, 256, 64)).getextrema()[1] > 200
    assert mask.crop((0, 64, 256, 128)).getextrema()[1] < 50


def test_a_direction_model_that_is_always_wrong_costs_only_time(models):
    photo = Image.new("RGB", (330, 100), "white")
    photo.paste(rendered.line("Total for the quarter", 22), (10, 10))
    photo.paste(rendered.line("6", 22), (150, 55))

    assert read(models, photo, "misled") == ["Total for the quarter", "6"]


def test_chinese_that_runs_downwards(models):
    photo, font = Image.new("RGB", (140, 220), "white"), rendered.load_font("wqy-microhei.ttc", 28)
    for left, column in (90, "春天花开满山"), (25, "秋天月照江水"):
        ImageDraw.Draw(photo).text((left, 12), "\n".join(column), "black", font)

    assert read(models, photo) == ["春天花开满山", "秋天月照江水"]


@pytest.mark.parametrize(("ink", "model"), [("white", "ocr"), ("black", "rec"), ("white", "rec")])
def test_a_transparent_picture_of_one_line(models, ink, model):
    alpha = ImageOps.invert(rendered.line("Hello, 世界 2031", 24).convert("L"))
    photo = Image.new("RGB", alpha.size, ink)
    photo.putalpha(alpha)

    [text] = read(models, photo, model)
    assert rendered.characters_wrong("Hello, 世界 2031", text) == 0


def test_a_captcha(models):
    assert read(models, rendered.line("a7e3d88"), "captcha") == ["a7e3d88"]
