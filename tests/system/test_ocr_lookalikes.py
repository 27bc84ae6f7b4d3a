"""Models that have the names or the shapes of an OCR model, and are none."""

from collections.abc import Iterator

import numpy as np
import pytest

from harness.client import model_path
from harness.image_models import answering, graph_of, install
from harness.process import Server, serving

ANY = "float[1,3,h,w]"

# Paddle's exporter names the input x, and the output so.
CLASSIFIER = """({form} x) => (float[1,2] fetch_name_0) <float[3,2] w = {{1, 0, 0, 1, 1, 0}}> {{
    gated = HardSigmoid(x)
    means = ReduceMean<axes = [2, 3], keepdims = 0>(gated)
    logits = MatMul(means, w)
    fetch_name_0 = Softmax(logits)
}}"""
U_NET = f"""({ANY} x) => (float[1,1,h,w] fetch_name_0)
    <float[3,1,1,1] up = {{1, 1, 1}}, float[1,1,1,1] last = {{2}}> {{
    grown = ConvTranspose(x, up)
    logits = Conv(grown, last)
    fetch_name_0 = Sigmoid(logits)
}}"""
ROWS = f"""({ANY} x) => (float[1,n,6] fetch_name_0) <int64[3] rows = {{1, -1, 6}}> {{
    fetch_name_0 = Reshape(x, rows)
}}"""


def giving(shape: list[int], form: str):
    return answering({"y": np.zeros(shape, np.float32)}, f"{form} image")


# Each with its task, and the rest of its folder.
LOOKALIKES = {
    "paddle_classifier": (graph_of(CLASSIFIER.format(form=ANY)), "classify", {}),
    "small_classifier": (graph_of(CLASSIFIER.format(form="float[1,3,48,48]")), "classify", {}),
    "paddle_segmenter": (graph_of(U_NET), "cutout", {}),
    "paddle_boxes": (graph_of(ROWS), "detect", {}),
    "boxes": (giving([1, 300, 6], ANY), "detect", {"labels": [*"abcd"]}),
    "one_row": (giving([1, 1, 3], "float[1,3,32,128]"), "classify", {"labels": [*"abc"]}),
    "half_map": (giving([1, 32, 64], "float[1,3,64,128]"), "cutout", {}),
    "cartoons": (giving([1, 5], ANY), "classify", {"metadata": {"character": "mouse"}}),
}


@pytest.fixture(scope="module")
def models(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    folder = tmp_path_factory.mktemp("lookalikes")
    for name, (graph, _, files) in LOOKALIKES.items():
        install(folder / name, graph, **files)
    with serving(folder, "--batching", "off") as server:
        yield server


@pytest.mark.parametrize("name", LOOKALIKES)
def test_it_keeps_its_task_and_gets_no_family_of_ocr(models, name):
    found = models.get(model_path(name)).json()

    assert LOOKALIKES[name][1] in found["tasks"]
    assert "PaddleOCR" not in found.get("family", "")
