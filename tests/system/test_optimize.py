"""`inferd optimize`: its samples, its measures, its search and its verdicts."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from harness.image_models import install
from harness.optimizing import (
    SIDE,
    WHATEVER_THE_SPEED,
    WIDTH,
    blotches,
    classifier,
    convolutional,
    described,
    optimize,
    perceptron,
    request_for,
    save,
    sentences,
    with_weights,
    write_photos,
    write_requests,
    write_text_folder,
)
from harness.pictures import planes
from harness.places import MODELS
from harness.process import run

PLANE = f"float[n,1,{SIDE},{SIDE}] y"


@pytest.fixture(scope="module")
def photos(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_photos(tmp_path_factory.mktemp("photos"), 30)


@pytest.fixture(scope="module")
def requests(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_requests(tmp_path_factory.mktemp("requests"), 30)


@pytest.fixture
def mlp(tmp_path: Path) -> Path:
    return save(tmp_path / "mlp/model.onnx", perceptron()).parent


def detector() -> onnx.ModelProto:
    """A box for each of four quarters, whose scores depend on the photo."""
    ending = """cells = AveragePool<kernel_shape = [16, 16], strides = [16, 16]>(maps)
        form = Constant<value_ints = [-1, 2, 4]>()
        flat = Reshape(cells, form)
        turned = Transpose<perm = [0, 2, 1]>(flat)
        scores = Sigmoid(turned)
        drift = Concat<axis = 2>(scores, scores)
        boxes = Add(drift, quarters)"""
    corners = np.array([[x, y, x + 14, y + 14] for x in (0, 16) for y in (0, 16)])
    return convolutional("float[n,4,4] boxes, float[n,4,2] scores", ending, 2, quarters=corners)


@pytest.mark.parametrize(
    ("model", "settings", "measure", "floor"),
    [
        (classifier(40), {"task": "classify"}, "top_five", 0.95),
        (classifier(4), {"task": "classify"}, "same_class", 0.95),
        (classifier(32), {"task": "embed"}, "cosine", 0.998),
        (convolutional(PLANE, "y = Sigmoid(maps)", 1), {"task": "cutout"}, "mask_overlap", 0.98),
        (convolutional(PLANE, "y = Abs(maps)", 1), {"task": "depth"}, "depth_closeness", 0.99),
        (
            convolutional(f"float[n,3,{SIDE},{SIDE}] y", "y = Sigmoid(maps)", 3),
            {"task": "transform"},
            "psnr",
            35,
        ),
        (detector(), {"task": "detect", "boxes": "corners"}, "matched_boxes", 0.95),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_photos_are_judged_in_their_tasks_terms(
    model: onnx.ModelProto,
    settings: dict[str, str],
    measure: str,
    floor: float,
    photos: Path,
    tmp_path: Path,
) -> None:
    original = install(tmp_path / "model", model, settings)

    report = optimize(original, photos, tmp_path / "out")

    assert (report["measure"], report["floor"]) == (measure, floor)
    assert report["agreement"] >= floor
    assert ("same_class" in report) == (settings["task"] == "classify")
    assert (report["samples"]["calibration"], report["samples"]["held_back"]) == (20, 10)
    assert report["layers"]["static"] > 0


@pytest.mark.parametrize(
    ("output", "ending", "labels", "measure"),
    [
        (f"float[b,s,{WIDTH}] last_hidden_state", "Identity(hidden)", [], "cosine"),
        ("float[b,3] logits", "MatMul(best, head)", ["a", "b", "c"], "same_class"),
        ("float[b,1] logits", "MatMul(best, head)", [], "same_order"),
        ("float[b,s,3] logits", "MatMul(hidden, head)", ["O", "B-A", "B-B"], "matched_entities"),
    ],
    ids=["embed", "classify", "rerank", "entities"],
)
def test_texts_are_judged_in_their_tasks_terms(
    output: str, ending: str, labels: list[str], measure: str, tmp_path: Path
) -> None:
    original = write_text_folder(tmp_path / "model", output, ending, max(len(labels), 1))
    (original / "config.json").write_text(json.dumps({"id2label": dict(enumerate(labels))}))
    (tmp_path / "texts").write_text("\n".join(sentences(60)))

    report = optimize(original, tmp_path / "texts", tmp_path / "out")

    assert (report["measure"], report["samples"]["kind"]) == (measure, "texts")
    assert report["agreement"] >= report["floor"]


def test_a_file_of_texts_may_be_saved_in_any_way(tmp_path: Path) -> None:
    output = f"float[b,s,{WIDTH}] last_hidden_state"
    original, lines = write_text_folder(tmp_path / "m", output, "Identity(hidden)"), sentences(12)
    (tmp_path / "clean").write_text("\n".join(lines) + "\n")
    (tmp_path / "notepad").write_bytes("\r\n\r\n".join(lines).encode("utf-16"))

    clean, odd = (
        optimize(original, tmp_path / n, tmp_path / f"{n}-8") for n in ("clean", "notepad")
    )

    assert (odd["agreement"], odd["samples"]) == (clean["agreement"], clean["samples"])
    assert described(tmp_path / "clean-8") == described(original)


@pytest.mark.parametrize("name", ["reviews.CSV", "reviews.tsv", "train.jsonl"])
def test_records_are_not_taken_for_texts(name: str, tmp_path: Path) -> None:
    output = f"float[b,s,{WIDTH}] last_hidden_state"
    original = write_text_folder(tmp_path / "m", output, "Identity(hidden)")
    (tmp_path / name).write_text("\n".join(sentences(12)))

    report = optimize(original, tmp_path / name, tmp_path / "out", status=1)

    assert "put the texts alone in a .txt file" in report["error"]


def test_the_agreement_is_what_another_program_measures(
    mlp: Path, requests: Path, tmp_path: Path
) -> None:
    report = optimize(mlp, requests, tmp_path / "out")

    rows = {"x": np.random.default_rng(99).normal(size=(200, WIDTH)).astype(np.float32)}
    before, after = (
        onnxruntime.InferenceSession(folder / "model.onnx").run(None, rows)[0]
        for folder in (mlp, tmp_path / "out")
    )
    loss = np.mean(((before - after) ** 2).sum(1) / (before**2 + after**2).sum(1))
    assert 0.5 < (1 - report["agreement"]) / loss < 2
    assert report["size"] == {
        "original": (mlp / "model.onnx").stat().st_size,
        "optimized": (tmp_path / "out/model.onnx").stat().st_size,
    }
    times = report["milliseconds"]
    assert report["speedup"] == pytest.approx(times["original"] / times["optimized"], rel=0.01)
    kept = json.loads((tmp_path / "out/optimization.json").read_text())
    assert kept.items() < report.items()


def test_only_the_layer_that_hurts_is_left_in_float(requests: Path, tmp_path: Path) -> None:
    original = save(tmp_path / "fragile.onnx", perceptron(fragile=True))

    report = optimize(original, requests, tmp_path / "out")

    assert report["spared"] == [{"name": "second", "operator": "MatMul", "method": "float"}]
    assert report["layers"] == {"float": 1, "per-token": 2}
    assert not report["samples"]["held_back_steered"]


def test_a_floor_that_cannot_be_reached_writes_nothing(
    mlp: Path, requests: Path, tmp_path: Path
) -> None:
    report = optimize(mlp, requests, tmp_path / "new/out", "--floor", 1, status=1)

    assert report["agreement"] < 1
    assert "does not reach the floor of 1" in report["error"]
    assert [path.name for path in tmp_path.iterdir()] == ["mlp"]


def test_a_result_that_is_no_faster_writes_nothing(mlp: Path, tmp_path: Path) -> None:
    flags = ["--precision", "fp16", "--min-speedup", 1e6]

    report = optimize(mlp, None, tmp_path / "out", *flags, status=1)

    assert "where --min-speedup is 1e+06" in report["error"]
    assert "fp16 is for GPUs" in report["error"]
    assert not (tmp_path / "out").exists()


def test_fp16_needs_no_samples_and_says_that_it_had_none(mlp: Path, tmp_path: Path) -> None:
    out = tmp_path / "out"

    result = run("optimize", mlp, "--precision", "fp16", "-o", out, *WHATEVER_THE_SPEED)

    assert result.returncode == 0, result.stderr
    for part in ["Speed-up", "Size", "Agreement", "judged on made-up inputs", f"Wrote {out}"]:
        assert part in result.stdout
    graph = onnx.load(out / "model.onnx").graph
    assert {each.type.tensor_type.elem_type for each in [*graph.input, *graph.output]} == {1}
    assert onnx.TensorProto.FLOAT16 in {weights.data_type for weights in graph.initializer}


def test_requests_to_a_classifier_are_judged_by_class(tmp_path: Path) -> None:
    original = install(tmp_path / "model", classifier(40), {"task": "classify"})
    (tmp_path / "samples").mkdir()
    for n in range(9):
        pixels = planes(blotches(n).resize((SIDE, SIDE))).reshape(1, 3, SIDE, SIDE)
        text = request_for("image", pixels)
        (tmp_path / f"samples/{n}.JSON").write_text(text, encoding="utf-8-sig")

    report = optimize(original, tmp_path / "samples", tmp_path / "out")

    assert (report["measure"], report["samples"]["kind"]) == ("top_five", "requests")
    assert any("only 3 samples" in note for note in report["notes"])


def test_bad_samples_are_named_and_copies_count_once(tmp_path: Path) -> None:
    original = install(tmp_path / "model", classifier(40), {"task": "classify"})
    samples = write_photos(tmp_path / "samples", 9)
    (samples / "broken.jpg").write_bytes(b"\xff\xd8 no photo")
    (samples / "._0.png").write_bytes(b"what macOS leaves")
    shutil.copy(samples / "0.png", samples / "0 copy.png")

    found = optimize(original, samples, tmp_path / "out")["samples"]

    assert [each["name"] for each in found["skipped"]] == [str(samples / "broken.jpg")]
    assert (found["repeats"], found["calibration"], found["held_back"]) == (1, 6, 3)


def test_the_sample_that_int8_cannot_hold_is_named(mlp: Path, tmp_path: Path) -> None:
    samples = write_requests(tmp_path / "samples", 0)
    for n in range(4):
        (samples / f"{n}.json").write_text(request_for("x", np.full((1, WIDTH), 1e20 * (n + 1))))

    report = optimize(mlp, samples, tmp_path / "out", status=1)

    assert re.search(r"samples/\d.json: the model's value 'x' is NaN, infinite", report["error"])


def test_only_so_many_samples_are_used(mlp: Path, tmp_path: Path) -> None:
    report = optimize(mlp, write_requests(tmp_path / "samples", 400), tmp_path / "out")

    assert (report["samples"]["calibration"], report["samples"]["held_back"]) == (256, 128)
    assert any("Of 400 samples, 384 were tried" in note for note in report["notes"])


@pytest.mark.parametrize(
    ("good", "bad", "complaint"),
    [
        (0, 0, "found no samples"),
        (3, 0, "at least 4 different samples, and gives 3"),
        (4, 5, "5 of 9 samples cannot be used"),
    ],
)
def test_too_few_samples_are_refused(
    good: int, bad: int, complaint: str, mlp: Path, tmp_path: Path
) -> None:
    samples = write_requests(tmp_path / "samples", good)
    for n in range(bad):
        (samples / f"bad{n}.json").write_text(request_for("x", np.zeros((1, 3))))

    assert complaint in optimize(mlp, samples, tmp_path / "out", status=1)["error"]


def test_samples_in_which_nothing_is_found_prove_nothing(photos: Path, tmp_path: Path) -> None:
    settings = {"task": "detect", "boxes": "corners", "threshold": 0.9999}
    original = install(tmp_path / "model", detector(), settings)

    assert "finds nothing" in optimize(original, photos, tmp_path / "out", status=1)["error"]


def test_a_model_with_nothing_to_lower_is_refused(requests: Path, tmp_path: Path) -> None:
    original = save(
        tmp_path / "neg.onnx", with_weights("(float[n] x) => (float[n] y) {y = Neg(x)}")
    )

    report = optimize(original, requests, tmp_path / "out", status=1)
    assert "nothing to rewrite" in report["error"]
    assert "several models" in optimize(MODELS, requests, tmp_path / "out", status=1)["error"]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["-o", "out"], "--precision must be"),
        (["-o", "out", "--precision", "int4"], "--precision must be"),
        (["--precision", "fp16"], "with -o"),
        (["-o", "out", "--precision", "int8"], "int8 needs --samples"),
        (["-o", "out", "--precision", "fp16", "--floor", "high"], "not a number"),
    ],
)
def test_wrong_usage(flags: list[str], complaint: str) -> None:
    result = run("optimize", "no/such/model", *flags)
    assert result.returncode == 2
    assert complaint in result.stderr
