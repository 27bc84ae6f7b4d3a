"""The folder that `inferd optimize` writes is whole, and nothing else is touched."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from harness.optimizing import (
    SIDE,
    WIDTH,
    classifier,
    contents,
    described,
    optimize,
    perceptron,
    save,
    sentences,
    write_photos,
    write_requests,
    write_text_folder,
)
from harness.places import INFERD
from harness.process import check_for_sanitizer_report, environment
from harness.text_models import modules
from harness.waiting import PATIENCE

CONFIG = f"""max_batch_size: 8
default_model_filename: "net.onnx"
input {{name: "image" data_type: TYPE_FP32 dims: [3, {SIDE}, {SIDE}]}}
output {{name: "logits" data_type: TYPE_FP32 dims: [12] label_filename: "names/classes.txt"}}"""


@pytest.fixture(scope="module")
def requests(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_requests(tmp_path_factory.mktemp("requests"), 6)


def files_in(folder: Path) -> set[str]:
    return {name for name, content in contents(folder).items() if content}


def test_a_folder_of_tritons_keeps_its_layout(tmp_path: Path) -> None:
    original, out = tmp_path / "model", tmp_path / "out"
    save(original / "1/net.onnx", classifier(12))
    save(original / "3/net.onnx", classifier(12), save_as_external_data=True, location="weights")
    (original / "names").mkdir()
    (original / "names/classes.txt").write_text("\n".join("abcdefghijkl"))
    (original / "config.pbtxt").write_text(CONFIG)
    (original / "inferd.json").write_text(json.dumps({"image": {"fit": "crop"}}))
    (tmp_path / "terms").write_text("Do as you like.")
    (original / "LICENSE").symlink_to(tmp_path / "terms")
    (original / "model.safetensors").write_text("weights")
    samples = write_photos(original / "samples", 6)
    before = contents(original)

    report = optimize(original, samples, out)

    copied = {"config.pbtxt", "inferd.json", "names/classes.txt", "LICENSE"}
    assert files_in(out) == copied | {"3/net.onnx", "optimization.json"}
    assert all(contents(out)[name] == before[name] for name in copied)
    assert not (out / "LICENSE").is_symlink()
    assert report["not_copied"] == ["1", "model.safetensors", "samples"]
    assert described(out) == described(original)
    assert contents(original) == before


@pytest.mark.parametrize("named", ["", "onnx/model.onnx"], ids=["folder", "file"])
def test_a_folder_from_the_hub_keeps_its_files_for_text(named: str, tmp_path: Path) -> None:
    output = f"float[b,s,{WIDTH}] last_hidden_state"
    original, out = write_text_folder(tmp_path / "m", output, "Identity(hidden)"), tmp_path / "out"
    for folder in ["onnx", "1_Pooling"]:
        (original / folder).mkdir()
    (original / "model.onnx").rename(original / "onnx/model.onnx")
    (original / "modules.json").write_text(json.dumps(modules("Pooling", "Normalize")))
    (original / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    (tmp_path / "texts").write_text("\n".join(sentences(6)))

    optimize(original / named, tmp_path / "texts", out)

    graph = "model.onnx" if named else "onnx/model.onnx"
    kept = {"tokenizer.json", "modules.json", "1_Pooling/config.json", "optimization.json"}
    assert files_in(out) == kept | {graph}
    assert described(out) == described(original)
    assert described(out)["text"]["pooling"]["value"] == "cls"


@pytest.mark.parametrize("output", ["model", "model/", "model/1/a/b", "link", "link/new", "."])
def test_the_original_is_never_written_to(output: str, requests: Path, tmp_path: Path) -> None:
    original = save(tmp_path / "model/1/model.onnx", perceptron()).parents[1]
    (tmp_path / "link").symlink_to(original)
    for folder in (original, tmp_path):
        (folder / "optimization.json").write_text("{}")
    before = contents(tmp_path)

    report = optimize(original, requests, tmp_path / output, "--overwrite", status=1)

    assert "would change the original" in report["error"]
    assert contents(tmp_path) == before


def test_only_an_earlier_result_is_replaced_and_only_if_asked(
    requests: Path, tmp_path: Path
) -> None:
    original, out = save(tmp_path / "mlp.onnx", perceptron()), tmp_path / "out"
    out.mkdir()
    (out / "thesis.txt").write_text("mine")
    assert "did not write" in optimize(original, requests, out, "--overwrite", status=1)["error"]
    assert "is a file" in optimize(original, requests, out / "thesis.txt", status=1)["error"]
    (out / "thesis.txt").unlink()
    optimize(original, requests, out)
    first = contents(tmp_path)

    assert "--overwrite" in optimize(original, requests, out, status=1)["error"]
    optimize(original, requests, out, "--overwrite", "--floor", 1, status=1)
    assert contents(tmp_path) == first
    optimize(original, requests, out, "--overwrite", "--precision", "fp16")

    assert contents(tmp_path).keys() == first.keys()
    assert json.loads((out / "optimization.json").read_text())["precision"] == "fp16"


def test_an_interruption_leaves_nothing(tmp_path: Path) -> None:
    """The signal comes while the command waits for its samples, so it cannot have finished."""
    output = f"float[b,s,{WIDTH}] last_hidden_state"
    original = write_text_folder(tmp_path / "model", output, "Identity(hidden)")
    (tmp_path / "scratch").mkdir()
    before = contents(tmp_path)
    flags = ["--precision=int8", "--samples=-", "--min-speedup=0", "--log-level=debug"]
    with subprocess.Popen(
        [INFERD, "optimize", original, "-o", tmp_path / "out", *flags],
        env=environment({"INFERD_SNAPSHOT_DIR": str(tmp_path / "scratch")}),
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert process.stderr
        next(line for line in process.stderr if "is ready after" in line)
        process.send_signal(signal.SIGINT)
        _, log = process.communicate("\n".join(sentences(30)), timeout=4 * PATIENCE)

    check_for_sanitizer_report(log)
    assert process.returncode == 1
    assert "nothing was written: it was interrupted" in log
    assert contents(tmp_path) == before
