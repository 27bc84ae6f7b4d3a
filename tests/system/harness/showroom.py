"""A repository with a model for each task, and with the worst names that a model can have."""

import shutil
from pathlib import Path

import numpy as np

from harness.detectors import detector, rows, ultralytics
from harness.ensembles import write_chain
from harness.image_models import answering, install
from harness.models import adder, write_folder
from harness.places import DATA, EXAMPLES, MODELS

HOSTILE = '<img src=x onerror=alert(1)> it\'s "$(id)" `a` \\ #?%41 ü'

CLASSIFIER = """(float[1,3,8,8] image) => (float[1,3] logits) {
    means = GlobalAveragePool(image)
    logits = Flatten(means)
}"""
EMBEDDER = CLASSIFIER.replace("logits", "embedding")
# Finds the same two things in any photo. A row is corners, score and class.
DETECTOR = """(float[1,3,64,64] image) => (float[1,2,6] found)
    <float[1,2,6] rows = {16, 8, 48, 40, 0.9, 0, 4, 44, 20, 60, 0.6, 1}> {
    found = Identity(rows)
}"""
DEPTH = """(float[1,3,32,32] image) => (float[1,32,32] depth) {
    depth = ReduceSumSquare<axes = [1], keepdims = 0>(image)
}"""
NEGATIVE = """(float[1,3,64,64] image) => (float[1,3,64,64] negative) <float one = {1}> {
    negative = Sub(one, image)
}"""


def write_rich_detectors(folder: Path) -> None:
    """Each finds one thing in the middle half of a square photo. The mask is its left half."""
    middle = [16, 16, 48, 48, 0.9, 0]
    left = np.full((1, 32, 16, 16), -1, np.float32)
    left[..., :8] = 1
    for task, outputs, more in [
        ("segment", {"output0": rows(300, [*middle, *[1] * 32]), "output1": left}, {}),
        (
            "pose",
            {"output0": rows(300, [*middle, 24, 32, 0.9, 40, 32, 0.1])},
            {"kpt_shape": "[2, 3]"},
        ),
        ("obb", {"output0": rows(300, [32, 32, 32, 16, 0.9, 0, np.pi / 2])}, {}),
    ]:
        metadata = ultralytics(task, 1, end2end="True", **more)
        install(folder / f"yolo_{task}", detector(outputs), metadata=metadata)


def write_showroom(folder: Path) -> Path:
    shutil.copytree(EXAMPLES / "models", folder, dirs_exist_ok=True)
    for name in ("identity_bytes", "identity_int64", "identity_all", "luma_nchw"):
        shutil.copytree(MODELS / name, folder / name)
    shutil.copytree(MODELS / "identity_bytes", folder / HOSTILE)
    shutil.copytree(DATA / "broken-models/unknown_op", folder / "broken")
    write_chain(folder / "sums", "adder", "adder")
    write_folder(folder / "classifier", CLASSIFIER)
    write_folder(folder / "embedder", EMBEDDER)
    write_folder(folder / "detector", DETECTOR, {"image": {"task": "detect", "boxes": "rows"}})
    write_folder(folder / "depth", DEPTH, {"image": {"task": "depth"}})
    write_folder(folder / "negative", NEGATIVE, {"image": {"task": "transform"}})
    write_rich_detectors(folder)
    heatmaps = answering({"heatmaps": np.zeros((1, 17, 8, 8), np.float32)})
    install(folder / "heatmaps", heatmaps)
    for name in ("classifier", "detector"):
        (folder / name / "labels.txt").write_text(f"{HOSTILE}\ngreen\nblue\n")
    for version in (1, 2):
        write_folder(folder / "adder" / str(version), adder(version))
    (folder / "adder/inferd.json").write_text('{"versions": "all"}')
    return folder
