"""A recogniser's scores are reduced in the runner: in any layout, type, batch and path."""

import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from harness.client import model_path
from harness.grey_bars import LETTERS, SCORE, STEPS, bars, write_bar_reader
from harness.image_models import answering, install
from harness.paths import runs
from harness.pictures import encoded, planes, send_photo
from harness.process import Server, serving
from harness.protocol import Reply

FORMS = {
    f"{'time' if t else 'batch'}-{16 if h else 32}-{'softmax' if s else 'logits'}": {
        "time_major": t,
        "half": h,
        "softmax": s,
    }
    for t, h, s in product([False, True], repeat=3)
}
WORDS = ["field", "jiggle", "deck", "chill", "hedge", "elk"]
MANY_LABELS = [*LETTERS, *(chr(0x4E00 + n) for n in range(20_000))]
LIMIT = 64 * 1024


@pytest.fixture(scope="module")
def repository(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("models")
    for name, form in FORMS.items():
        settings = write_bar_reader(root / name, **form) / "inferd.json"
        merging = {"instances": 1} | ({} if form["time_major"] else {"batching": "on"})
        settings.write_text(json.dumps(json.loads(settings.read_text()) | merging))
    return root


@pytest.fixture(scope="module")
def readers(repository: Path) -> Iterator[Server]:
    with serving(repository) as server:
        yield server


def check(reply: Reply, word: str) -> None:
    assert reply.status == 200, reply.body
    [line] = reply.json()["lines"]
    assert (line["text"], line["score"]) == (word, pytest.approx(SCORE, abs=0.005))


def check_whole(reply: Reply, word: str) -> None:
    scores = reply.output().reshape(STEPS, len(LETTERS) + 1)
    assert "".join(LETTERS[best - 1] for best in scores.argmax(1) if best) == word


@pytest.mark.parametrize("model", FORMS)
def test_lines_and_tensors_that_wait_together_each_get_their_own(readers, model):
    # As many as there are steps, so that a time-major output could pass for a row each.
    words = (WORDS * STEPS)[:STEPS]
    photos, tensors = [], []
    with readers.paused():
        blocker = readers.begin_infer(model, {"image": planes(bars("f"))}, binary=True)
        readers.catch_up()
        for word in words:
            photos.append(readers.send("POST", model_path(model, "ocr"), encoded(bars(word))))
            tensors.append(readers.begin_infer(model, {"image": planes(bars(word))}, binary=True))
        readers.wait_for_queue(model, 2 * len(words))
    check_whole(blocker.finish(), "f")
    for word, photo, tensor in zip(words, photos, tensors, strict=True):
        check(photo.finish(), word)
        check_whole(tensor.finish(), word)

    count = readers.stats(model)["execution_count"]
    if FORMS[model]["time_major"]:
        assert count == 1 + 2 * len(words)
    else:
        assert count < len(words)


@pytest.mark.parametrize(("capture", "path"), [("on", "captured"), ("off", "bound")])
def test_device_buffers_and_graphs_give_the_same(gpu, repository, capture, path):
    models = ["batch-32-softmax", "time-32-logits"]
    if gpu.name != "webgpu":  # whose software device has no half precision
        models.append("batch-16-logits")
    with gpu.serving(*(repository / m for m in models), "--graph-capture", capture) as server:
        for model in models:
            for word in WORDS:
                check(send_photo(server, model, "ocr", bars(word)), word)
                check_whole(server.infer(model, {"image": planes(bars(word))}, binary=True), word)
            assert runs(server, model)[path] >= len(WORDS) + 1


def test_only_the_best_scores_count_against_the_limits(serve, tmp_path):
    write_bar_reader(tmp_path / "wide", MANY_LABELS)
    server = serve(tmp_path, "--max-output", LIMIT)
    assert STEPS * len(MANY_LABELS) * 4 > 10 * LIMIT
    check(send_photo(server, "wide", "ocr", bars("field")), "field")
    whole = server.infer("wide", {"image": planes(bars("field"))}, binary=True)
    assert (whole.status, b"--max-output" in whole.body) == (413, True)


def test_scores_that_are_no_numbers_are_refused(serve, tmp_path):
    scores = np.zeros((1, STEPS, len(LETTERS) + 1), np.float32)
    scores[0, 5, 3] = np.nan
    model = answering({"scores": scores}, "float[1,3,8,96] image")
    install(tmp_path / "nan", model, {"task": "ocr"}, labels=list(LETTERS))
    reply = send_photo(serve(tmp_path), "nan", "ocr", bars("field"))
    assert reply.status == 415
    assert b"output 'scores': it has a score that is NaN" in reply.body
