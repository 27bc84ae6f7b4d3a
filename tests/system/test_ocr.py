"""An OCR pipeline of tiny models, which read the coloured bars of harness/bar_text.py."""

import io
from collections.abc import Iterator

import numpy as np
import pytest
from PIL import Image

from harness import bar_text
from harness.bar_text import PIPELINE, bar, grid, page, word, write_ocr, write_pipeline
from harness.client import model_path
from harness.ledger import MASK, MIB, begin_photo, charged, wait_until_nothing_is_charged
from harness.models import adder, write_folder
from harness.pictures import encoded, form_of, send_photo
from harness.process import Server, run, serving
from harness.protocol import Request
from harness.waiting import wait_for

FIXED = {"image": {"family": "PaddleOCR detector"}}
WRONG_STEPS = {
    "swapped": ({"detector": "rec", "recognizer": "det"}, "detector", "not a text detector"),
    "two_detectors": ({"recognizer": "det"}, "recognizer", "not a recogniser"),
    "turned_about": ({"recognizer": "cls"}, "recognizer", "not a recogniser"),
    "no_direction": ({"direction": "rec"}, "direction", "not a direction model"),
    "remover": ({"detector": "mask"}, "detector", "not a text detector"),
    "tensors": ({"direction": "adder"}, "direction", "takes no photo"),
    "nested": ({"detector": "ocr"}, "detector", "pipeline"),
    "wordless": ({"recognizer": "mute"}, "recognizer", "has no dictionary"),
}


@pytest.fixture(scope="module")
def models(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    folder = write_pipeline(tmp_path_factory.mktemp("ocr")).parent
    write_ocr(folder / "plain", detector="det", recognizer="rec")
    write_folder(folder / "mask", MASK)
    write_folder(folder / "adder", adder())
    write_folder(folder / "mute", bar_text.recognizer())
    write_folder(folder / "raw", bar_text.DETECTOR.replace("Sigmoid", "Identity"))
    write_ocr(folder / "of_logits", detector="raw", recognizer="rec")
    write_folder(folder / "square", bar_text.DETECTOR.replace("h,w", "256,320"), FIXED)
    write_ocr(folder / "fixed", detector="square", recognizer="rec")
    for name, (steps, _, _) in WRONG_STEPS.items():
        write_ocr(folder / name, **PIPELINE | steps)
    with serving(folder, "--threads", 2, "--image-memory", "256M") as server:
        yield server


def read(server, photo, model="ocr", **options) -> list[str]:
    reply = send_photo(server, model, "ocr", photo, **options)
    assert reply.status == 200, reply
    lines = [line["text"] for line in reply.json()["lines"]]
    assert reply.json()["text"] == "\n".join(lines)
    return lines


def runs(server, model) -> int:
    return server.stats(model)["inference_count"]


@pytest.mark.parametrize("model", ["ocr", "plain", "fixed"])
def test_a_line_has_its_text_score_and_unclipped_polygon(models, model):
    photo = page((400, 200), {(100, 60): bar("aab cca", 20)})
    out = 1.6 * 110 * 20 / (2 * (110 + 20))

    [line] = send_photo(models, model, "ocr", photo).json()["lines"]

    assert (line["text"], line["score"]) == ("aab cca", pytest.approx(1))
    left, top, right, bottom = 100 - out, 60 - out, 210 + out, 80 + out
    corners = [[left, top], [right, top], [right, bottom], [left, bottom]]
    np.testing.assert_allclose(line["polygon"], corners, atol=1.5)
    assert "ocr" in models.get(model_path(model)).json()["tasks"]
    assert "has image settings" not in models.log


@pytest.mark.parametrize("degrees", [0, 3, -20, 90, 180, 187, 270])
def test_a_table_is_read_by_rows_however_it_is_turned(models, degrees):
    photo, words = grid(3, 5)

    assert read(models, photo.rotate(degrees, expand=True, fillcolor="white")) == words


def test_only_the_lines_that_are_upside_down_are_turned(models):
    words = [word(number + 5) for number in range(6)]
    bars = {(20, 20 + 48 * n): bar(w).rotate(180 * (n % 3 > 0)) for n, w in enumerate(words)}

    assert read(models, page((200, 320), bars)) == words


def test_columns_of_prose_go_one_after_another(models):
    words = [word(number, 30) for number in range(10)]
    bars = {(30 + 430 * (n // 5), 30 + 48 * (n % 5)): bar(w) for n, w in enumerate(words)}
    photo = page((860, 300), bars)

    assert read(models, photo) == words
    assert read(models, photo, columns="false") == [words[n // 2 + n % 2 * 5] for n in range(10)]


def test_exif_is_followed(models):
    photo, words = grid(2, 2)
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    photo.rotate(90, expand=True).save(file, "PNG", exif=exif)

    reply = send_photo(models, "ocr", "ocr", Request(file.getvalue()))

    assert reply.json() == send_photo(models, "ocr", "ocr", photo).json()
    assert reply.json()["text"].split() == words


def test_small_print_gets_a_closer_look_and_large_print_does_not(models):
    bars = {(100, 100): bar("abcabc", 48), (100, 1500): bar("cabbac", 48)}
    for more, passes in [({}, 1), ({(900, 800): bar("ccbbaacb", 8)}, 2)]:
        before = runs(models, "det")
        lines = read(models, page((2000, 1800), bars | more))
        assert lines == ["abcabc", *["ccbbaacb"] * len(more), "cabbac"]
        assert runs(models, "det") - before == passes


@pytest.mark.parametrize("size", [(640, 480), (1, 1), (3, 9000), (200000, 2)])
def test_a_blank_page_has_no_lines(models, size):
    assert read(models, Image.new("RGB", size, "white")) == []


def test_a_strip(models):
    text = word(12345, 9) * 25

    assert read(models, page((2800, 36), {(40, 10): bar(text)})) == [text]


def test_each_of_several_files_gets_its_result_or_its_error(models):
    photo, words = grid(1, 2)
    good = encoded(photo).body
    files = [("a.png", good), ("b.png", good[:60]), ("c.txt", b"text"), ("d.png", good)]

    reply = send_photo(models, "ocr", "ocr", form_of(*files), top=3)

    results = reply.json()["results"]
    assert [result["name"] for result in results] == [name for name, _ in files]
    assert [result.get("text", "").split() for result in results] == [words, [], [], words]
    assert ["error" in result for result in results] == [False, True, True, False]
    assert reply.json()["lines"] == results[0]["lines"]
    assert reply.headers["X-Ignored"] == "top"
    wait_until_nothing_is_charged(models)


@pytest.mark.parametrize("model", ["ocr", "rec"])
def test_later_pages_of_a_tiff_are_not_lost_in_silence(models, model):
    photo, file = grid(1, 1)[0], io.BytesIO()
    photo.save(file, "TIFF", save_all=True, append_images=[photo])

    send_photo(models, model, "ocr", Request(file.getvalue())).error(400, "several pages")


def test_a_preview_in_a_tiff_is_no_page(models):
    (photo, words), file = grid(1, 1), io.BytesIO()
    preview = photo.reduce(4)
    preview.encoderinfo = {"tiffinfo": {254: 1}}
    photo.save(file, "TIFF", save_all=True, append_images=[preview])

    reply = send_photo(models, "ocr", "ocr", Request(file.getvalue()))

    if "build it again" in reply.json().get("error", ""):
        pytest.skip("this build reads no TIFF")
    assert reply.json()["text"].split() == words


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_inspect_shows_how_to_send_a_photo(tmp_path, flags):
    shown = run("inspect", write_pipeline(tmp_path), *flags).stdout

    assert "/label.png http://127.0.0.1:8000/v2/models/ocr/ocr" in shown
    assert "/infer" not in shown.replace("/inferd", "")


@pytest.mark.parametrize("name", WRONG_STEPS)
def test_a_wrong_step_is_a_load_error_that_names_it(models, name):
    steps, role, cause = WRONG_STEPS[name]

    reason = models.index()[name]["reason"]

    assert all(part in reason for part in (role, f"'{steps[role]}'", cause)), reason


def test_what_cannot_be_read_is_refused(models):
    def refused(model, task, photo, status, cause) -> None:
        send_photo(models, model, task, photo).error(status, cause)

    specks = np.full((900, 900), 255, np.uint8)
    specks[np.ix_(*[np.arange(900) % 6 < 4] * 2)] = 0

    refused("of_logits", "ocr", grid(1, 1)[0], 400, "no probability")
    refused("ocr", "ocr", Image.fromarray(specks), 413, "limit of 20000 lines")
    refused("mask", "ocr", grid(1, 1)[0], 400, "cannot read text")
    refused("ocr", "detect", grid(1, 1)[0], 400, "/ocr")
    wait_until_nothing_is_charged(models)


@pytest.fixture(scope="module")
def thousands() -> tuple[Request, list[str]]:
    photo, words = grid(24, 100, 8)
    return encoded(photo), words


def begin_reading(server, photo):
    before = runs(server, "rec")
    call = begin_photo(server, "ocr", photo, "ocr")
    wait_for(lambda: runs(server, "rec") > before, "the first line")
    return call, before


def test_thousands_of_lines_hold_little_and_let_others_by(models, thousands):
    small, words = grid(1, 1)
    call, before = begin_reading(models, thousands[0])
    with models.paused():
        other = begin_photo(models, "rec", encoded(bar("abc")), "ocr")
        assert models.metrics().total("inferd_queue_length", model="rec") <= 5
        assert 0 < charged(models, "image-memory") < 200 * MIB
        assert charged(models, "queue-bytes") < MIB

    assert other.finish().json()["text"] == "abc"
    assert runs(models, "rec") - before < len(thousands[1])
    assert read(models, small) == words
    lines = call.finish().json()["text"].split()
    assert [(a, b) for a, b in zip(lines, thousands[1], strict=True) if a != b][:3] == []
    wait_until_nothing_is_charged(models)


def test_the_reading_stops_when_the_client_leaves(models, thousands):
    call, before = begin_reading(models, thousands[0])
    with models.paused():
        call.close()
        models.catch_up()
        done = runs(models, "rec") - before

    wait_until_nothing_is_charged(models)
    assert runs(models, "rec") - before < (done + len(thousands[1])) / 2


def test_a_photo_too_large_for_one_canvas_loses_no_line_between_its_bands(models):
    words = [word(number, 20) for number in range(125)]
    photo = page((1200, 5200), {(40 + n * 8, 30 + n * 41): bar(w, 4) for n, w in enumerate(words)})
    before = runs(models, "det")

    assert read(models, photo, "plain") == words
    assert runs(models, "det") - before > 3


@pytest.mark.parametrize("memory", ["4M", "1G"])
def test_pages_wait_their_turn(serve, tmp_path, memory):
    server = serve(write_pipeline(tmp_path), "--image-memory", memory, "--threads", 2)
    photo, words = grid(2, 6)

    with server.paused():
        calls = [begin_photo(server, "ocr", encoded(photo), "ocr") for _ in range(16)]
        server.catch_up()
        assert server.metrics().total("inferd_queue_length", model="det") <= 8
        for call in calls[::2]:
            call.close()
    calls = calls[1::2]

    assert [call.finish().json()["text"].split() for call in calls] == [words] * 8
    wait_until_nothing_is_charged(server)


def test_on_a_gpu_lines_of_like_width_share_batches(gpu, tmp_path):
    words = [word(number, 14 + number % 8) for number in range(48)]
    photo = page((320, 2350), {(20, 20 + 48 * n): bar(w) for n, w in enumerate(words)})

    with gpu.serving(write_pipeline(tmp_path, {"batching": "on"}).parent) as server:
        assert read(server, photo) == words
        stats = server.stats("rec")

    assert stats["inference_count"] == len(words)
    assert stats["execution_count"] < len(words)
