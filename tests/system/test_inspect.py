"""`inferd inspect` describes a model and prints a request that works."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from harness.models import write_folder
from harness.places import DATA, EXAMPLES, MODELS
from harness.process import Serve, Server, run
from harness.waiting import PATIENCE


def check_printed_request(server: Server, model: Path, folder: Path) -> None:
    result = run("inspect", model, "--port", server.port)
    assert result.returncode == 0
    [script] = re.findall(r"^(?:curl|\{).*", result.stdout, re.MULTILINE | re.DOTALL)
    assert set(re.findall(r"http://[^/]+", script)) == {server.url}
    before = server.stats(model.name)["inference_stats"]

    subprocess.run(["sh", "-c", script], cwd=folder, check=True, timeout=PATIENCE)

    after = server.stats(model.name)["inference_stats"]
    assert after["success"]["count"] > before["success"]["count"]
    assert after["fail"] == before["fail"]


@pytest.mark.parametrize(
    "model",
    [
        *(MODELS / name for name in ["identity_all", "scalar", "gather", "optional_bias"]),
        *(MODELS / name for name in ["zipmap_string", "luma_nhwc"]),
        EXAMPLES / "models/digits",
        EXAMPLES / "models/backdrop",
    ],
    ids=lambda model: model.name,
)
def test_the_printed_request_works(server: Server, model: Path, tmp_path: Path) -> None:
    check_printed_request(server, model, tmp_path)


def test_the_printed_request_quotes_odd_names(serve: Serve, tmp_path: Path) -> None:
    graph = """(float[n] "it's $HOME") => (float[n] y) { y = Neg("it's $HOME") }"""
    model = write_folder(tmp_path / "Bob's [best] model", graph)
    check_printed_request(serve(model), model, tmp_path)


def test_the_report_names_every_tensor_and_its_type() -> None:
    report = run("inspect", MODELS / "zipmap_int").stdout
    for name, datatype in [("input0", "FP32"), ("label", "INT64"), ("probabilities", "BYTES")]:
        assert re.search(rf"{name}\b.*{datatype}", report)


def test_json_has_an_object_for_each_model(server: Server) -> None:
    result = run("inspect", "--json", MODELS / "rows_coupled", MODELS / "rows_independent")

    assert result.returncode == 0
    coupled, independent = map(json.loads, result.stdout.splitlines())
    assert (coupled["batching"], independent["batching"]) == (False, True)
    for report in (coupled, independent):
        metadata = server.get(f"/v2/models/{report['name']}").json()
        assert [report["version"]] == metadata["versions"]
        for side in ("inputs", "outputs"):
            for reported, served in zip(report[side], metadata[side], strict=True):
                assert reported.items() >= served.items()


def test_a_broken_model_fails_with_its_cause() -> None:
    result = run("inspect", DATA / "broken-models/lfs_pointer/1/model.onnx")
    assert result.returncode == 1
    assert "Git LFS pointer" in result.stderr
