"""`inferd run ocr`, with a pipeline or a lone recogniser."""

import json

import pytest

from harness import rendered
from harness.cutting import finish, start_command
from harness.grey_bars import bars, write_bar_reader
from harness.hub import running_hub
from harness.ocr_models import add_pipeline, mirror_built_in_pipeline
from harness.process import run

needs_fonts = pytest.mark.skipif(not rendered.has_fonts(), reason="the fonts are not installed")


def read(folder, *args, status=0):
    output, log = finish(start_command(folder, "run", "ocr", *args), status)
    return [json.loads(line) for line in output.splitlines()], log


def test_a_recogniser_reads_a_folder_in_order_and_goes_on_past_a_bad_file(tmp_path):
    model = write_bar_reader(tmp_path / "reader")
    (tmp_path / "lines/more").mkdir(parents=True)
    bars("field").save(tmp_path / "lines/a.png")
    (tmp_path / "lines/b.png").write_bytes(b"not a picture")
    bars("deck").save(tmp_path / "lines/more/c.bmp")

    lines, log = read(tmp_path, "lines", "--model", model, status=1)

    assert [(line["name"], line.get("text"), "error" in line) for line in lines] == [
        ("lines/a.png", "field", False),
        ("lines/b.png", None, True),
        ("lines/more/c.bmp", "deck", False),
    ]
    assert "2 done, 1 failed" in log
    [unsure], _ = read(tmp_path, "lines/a.png", "--model", model, "--threshold", "0.9")
    assert unsure == {"name": "lines/a.png", "text": "", "lines": []}


@needs_fonts
def test_with_no_model_the_catalogues_pipeline_is_pulled_and_reads(tmp_path):
    texts = ["Invoice 2031", "海港便利店"]
    (tmp_path / "scans").mkdir()
    for number, text in enumerate(texts):
        rendered.line(text).save(tmp_path / f"scans/{number}.png")
    with running_hub(tmp_path) as hub:
        mirror_built_in_pipeline(hub)
        result = run("run", "ocr", tmp_path / "scans", env=hub.env)

    assert (result.returncode, "warning" in result.stderr) == (0, False), result.stderr
    assert [json.loads(line)["text"] for line in result.stdout.splitlines()] == texts
    assert hub.models() == ["pp-ocr-direction", "pp-ocrv6", "pp-ocrv6-det", "pp-ocrv6-rec"]


def test_a_pipeline_that_lacks_a_step_is_explained(tmp_path):
    pipeline = add_pipeline(tmp_path / "models")
    (tmp_path / "models/rec").rename(tmp_path / "rec")
    bars("elk").save(tmp_path / "a.png")
    lines, log = read(tmp_path, "a.png", "--model", pipeline, status=1)
    assert (lines, "'rec'" in log) == ([], True), log
