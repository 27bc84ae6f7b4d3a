"""What is concluded of an image model and from where, and what a wrong conclusion leads to."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest

from harness.image_models import SQUARE, answering, hub_config, install
from harness.pictures import noise, send_photo
from harness.process import Serve, Server, run, serving
from harness.protocol import Json, Tensors, fp32, int64

PHOTO = noise(30, 20)


def filled(*shape: int, value: float = 0.5) -> Tensors:
    return {"y": fp32(np.full(shape, value))}


MASK, CLASSES, BOXES = filled(1, 1, 64, 64), filled(1, 10), filled(1, 7, 1200)
MAPS = ["cutout", "mask", "segment"]
TASKS: dict[str, tuple[Tensors, list[str]]] = {
    "matte": (MASK, MAPS),
    "segmenter": (filled(1, 21, 16, 16), MAPS),
    "classifier": (CLASSES, ["classify", "embed"]),
    "detector": (BOXES, ["detect"]),
    "embedder": ({"embedding": CLASSES["y"]}, ["embed"]),
}
# The outputs, the inputs, inferd.json's "image", the task asked for, and what the error says.
MISFITS: dict[str, tuple[Tensors, str, Json, str, list[str]]] = {
    "other_task": (CLASSES, SQUARE, {}, "cutout", ["the graph", "'classify'", "inferd.json"]),
    "other_given_task": (MASK, SQUARE, {"task": "mask"}, "detect", ["going by inferd.json"]),
    "no_map": (CLASSES, SQUARE, {"task": "cutout"}, "cutout", ["[1,10]", "inferd inspect"]),
    "no_classes": (MASK, SQUARE, {"task": "classify"}, "classify", ["one score for each class"]),
    "only_a_class": ({"y": int64([3])}, SQUARE, {}, "classify", ["one score for each class"]),
    "no_boxes": (MASK, SQUARE, {"task": "detect"}, "detect", ["holds no boxes"]),
    "no_pair": (BOXES, SQUARE, {"boxes": "detr"}, "detect", ["holds no boxes"]),
    "not_scores": (filled(1, 7, 1200, value=40), SQUARE, {}, "detect", ["outside 0..1"]),
    "few_columns": (filled(1, 9, 3), SQUARE, {"boxes": "rows"}, "detect", ["too few columns"]),
    "many_classes": (filled(1, 300, 8, 8), SQUARE, {"task": "segment"}, "segment", ["256"]),
    "no_task": (filled(1, 2, 3, 4, 5), SQUARE, {}, "embed", ["suits no task", "/infer"]),
    "no_output": (MASK, SQUARE, {"output": "alpha"}, "mask", ["'alpha'"]),
    "no_image": (MASK, "float[1,10] image", {}, "mask", ["takes no photo", "[1,10]"]),
    "four_channels": (MASK, "float[1,4,64,64] image", {}, "mask", ["takes no photo"]),
    "two_inputs": (MASK, f"{SQUARE}, float[1,2] points", {}, "mask", ["'points'"]),
    "other_size": (MASK, SQUARE, {"width": 32}, "mask", ["width of 32", "64"]),
    "no_canvas": (MASK, "float[1,3,h,w] image", {"fit": "letterbox"}, "mask", ['set "width"']),
}


@pytest.fixture(scope="module")
def models(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("models")
    for name, (outputs, _) in TASKS.items():
        install(root / name, answering(outputs))
    for name, (outputs, inputs, image, *_) in MISFITS.items():
        install(root / name, answering(outputs, inputs), image)
    (install(root / "bad_file", answering(MASK)) / "config.json").write_text("<html>")
    with serving(root) as server:
        yield server


@pytest.mark.parametrize("model", TASKS)
def test_a_model_does_just_the_tasks_that_it_lists(models: Server, model: str) -> None:
    listed = models.get(f"/v2/models/{model}").json()["tasks"]

    assert listed == TASKS[model][1]
    for task in [*MAPS, "classify", "detect", "embed"]:
        assert send_photo(models, model, task, PHOTO).status == (200 if task in listed else 400)


@pytest.mark.parametrize("model", MISFITS)
def test_a_misfit_is_an_error_that_says_why(models: Server, model: str) -> None:
    *_, task, mentions = MISFITS[model]
    send_photo(models, model, task, PHOTO).error(400, f"model '{model}'", *mentions)


def test_a_broken_hub_file_is_named_and_tensors_are_still_served(models: Server) -> None:
    send_photo(models, "bad_file", "mask", PHOTO).error(400, "config.json", "not valid JSON")
    assert models.infer("bad_file", {"image": np.zeros((1, 3, 64, 64), "f4")}).status == 200


def test_inspect_shows_each_conclusion_and_its_source(tmp_path: Path) -> None:
    model = install(
        tmp_path / "model",
        answering({"logits": CLASSES["y"]}, "float[1,3,64,w] image"),
        {"mean": 0.25},
        processor={"size": 32, "image_mean": 0.5, "image_std": [0.5, 0.5, 0.5]},
        config=hub_config("ViTForImageClassification", list("abcdefghij")),
        metadata={"Image.BitmapPixelFormat": "Bgr8"},
    )
    wanted = {
        "mean": (0.25, "inferd.json"),
        "std": ([0.5] * 3, "preprocessor_config.json"),
        "width": (32, "preprocessor_config.json"),
        "height": (64, "the graph"),
        "layout": ("NCHW", "the graph"),
        "activation": ("softmax", "the graph"),
        "task": ("classify", "config.json"),
        "channels": ("BGR", "the graph's metadata"),
        "filter": ("bilinear", "the default"),
    }

    text = run("inspect", model).stdout
    report = json.loads(run("inspect", "--json", model).stdout)["image"]

    assert "10 labels" in text
    assert "/v2/models/model/classify" in text
    for key, (value, source) in wanted.items():
        assert report[key] == {"value": value, "from": source}
        assert re.search(rf"^ +{key} +{re.escape(json.dumps(value))} +from {source}$", text, re.M)


@pytest.mark.parametrize("processor", [{"size": {"height": "64"}}, {"image_mean": [0, None, 0]}])
def test_inspect_names_a_hub_value_that_is_no_number(tmp_path: Path, processor: Json) -> None:
    model = install(tmp_path / "model", answering(MASK), processor=processor)
    assert f"'{next(iter(processor))}' in its preprocessor_config" in run("inspect", model).stdout


def test_inspect_says_why_no_task_suits(tmp_path: Path) -> None:
    model = install(tmp_path / "model", answering(filled(1, 2, 3, 4, 5)))
    assert "suits no task" in run("inspect", model).stdout


@pytest.mark.parametrize(
    ("image", "mention"),
    [
        ({"chanels": "BGR"}, "did you mean 'channels'"),
        ({"task": "matting"}, "cutout|mask"),
        ({"mean": [1, 2]}, "array of 3"),
        ({"std": [1, 0, 1]}, "cannot be 0"),
        ({"threshold": 50}, "from 0 to 1"),
    ],
    ids=str,
)
def test_a_wrong_setting_fails_the_load(tmp_path: Path, image: Json, mention: str) -> None:
    result = run("inspect", install(tmp_path / "model", answering(MASK), image))

    assert result.returncode == 1
    assert "inferd.json" in result.stderr
    assert mention in result.stderr


def test_a_guess_is_said_until_its_settings_confirm_it(serve: Serve, tmp_path: Path) -> None:
    bare = install(tmp_path / "bare", answering(BOXES))
    server = serve(bare)
    guess = server.get("/v2/models/bare").json()["guess"]
    confirmed = install(tmp_path / "confirmed", answering(BOXES), guess["settings"])

    assert guess["settings"] == {"task": "detect", "boxes": "yolo", "mean": 0, "std": 1}
    assert json.dumps({"image": guess["settings"]}) in guess["text"]
    assert guess["text"] in server.log
    assert guess["text"] in run("inspect", bare).stdout
    assert "guess" not in json.loads(run("inspect", "--json", confirmed).stdout)
