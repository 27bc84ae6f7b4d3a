"""How models are found on disk, and what they are then called."""

import json
from collections.abc import Iterator
from pathlib import Path

import onnxruntime
import pytest

from harness.client import model_path
from harness.models import adder, write_folder, write_model
from harness.process import Serve, Server, run, serving
from harness.protocol import fp32

ODD_NAMES = ["two words", 'say "hi"', "it's", "back\\slash", "100%", "a+b?c#d", "模型", "new\nline"]


def addend_of(server: Server, model: str) -> float:
    """Tells which adder() answers to the name."""
    return float(server.infer(model, {"input0": fp32([0])}).output()[0])


def write_ort(file: Path, graph: str) -> None:
    source = write_model(file.with_suffix(".source"), graph)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(file)
    onnxruntime.InferenceSession(source, options)
    source.unlink()


def test_a_numbered_folder_does_not_turn_a_repository_into_a_model(
    serve: Serve, tmp_path: Path
) -> None:
    files = ["ids/4711/2", "ids/4712/1", "stray/flat", "lone/3", "lone/4/4", "lone/backup/1"]
    for addend, folder in enumerate(files):
        write_model(tmp_path / folder / "model.onnx", adder(addend))
    (tmp_path / "stray/2025").mkdir()

    server = serve(*(tmp_path / name for name in ("ids", "stray", "lone")))

    served = {name: addend_of(server, name) for name in server.index()}
    assert served == {"4711": 0, "4712": 1, "flat": 2, "lone": 3}


def test_every_layout_in_both_formats(serve: Serve, tmp_path: Path) -> None:
    write_model(tmp_path / "a/1/model.onnx", adder(0))
    write_model(tmp_path / "b/model.onnx", adder(1))
    write_model(tmp_path / "c.onnx", adder(2))
    write_ort(tmp_path / "d/1/model.ort", adder(3))
    write_ort(tmp_path / "e/model.ort", adder(4))
    write_ort(tmp_path / "f.ort", adder(5))
    write_model(tmp_path / ".hidden/model.onnx", adder())
    (tmp_path / "notes").mkdir()
    (tmp_path / "README.md").touch()

    server = serve(tmp_path)

    assert list(server.index()) == list("abcdef")
    assert [addend_of(server, name) for name in "abcdef"] == [0, 1, 2, 3, 4, 5]
    assert server.get("/v2/health/ready").status == 200


def test_a_path_is_a_repository_a_folder_or_a_file(serve: Serve, tmp_path: Path) -> None:
    write_model(tmp_path / "repository/a.onnx", adder(1))
    write_model(tmp_path / "b/7/model.onnx", adder(2))
    write_model(tmp_path / "c.v2.onnx", adder(3))

    server = serve(tmp_path / "repository", f"{tmp_path}/b/", tmp_path / "c.v2.onnx")

    assert {name: addend_of(server, name) for name in server.index()} == {"a": 1, "b": 2, "c.v2": 3}


def test_a_folders_only_model_file_is_its_model(serve: Serve, tmp_path: Path) -> None:
    write_model(tmp_path / "a/onnx/model_quantized.onnx", adder(1))
    (tmp_path / "a/config.json").write_text("{}")
    write_model(tmp_path / "repository/b/onnx/model_fp16.onnx", adder(2))
    write_model(tmp_path / "repository/c/best.onnx", adder(3))
    write_model(tmp_path / "repository/onnx/net.onnx", adder(4))
    write_model(tmp_path / "flat/d.onnx", adder(5))
    for variant in ("q4", "int8"):
        write_model(tmp_path / f"repository/unclear/onnx/model_{variant}.onnx", adder())

    server = serve(tmp_path / "a", tmp_path / "repository", tmp_path / "flat")

    addends = {name: addend_of(server, name) for name in server.index()}
    assert addends == {"a": 1, "b": 2, "c": 3, "onnx": 4, "d": 5}
    assert "unclear, which holds several model files" in server.log


def test_the_numerically_highest_version_is_served(serve: Serve, tmp_path: Path) -> None:
    for version in (2, 9, 10):
        write_model(tmp_path / f"model/{version}/model.onnx", adder(version))

    server = serve(tmp_path)

    assert addend_of(server, "model") == 10
    assert server.get("/v2/models/model/versions/10").json()["versions"] == ["10"]
    server.get("/v2/models/model/versions/9").error(404, "10")


def test_two_models_cannot_share_a_name(tmp_path: Path) -> None:
    file = write_model(tmp_path / "twin.onnx", adder())
    write_folder(tmp_path / "twin", adder())

    result = run("serve", "--port", 0, tmp_path)

    assert result.returncode == 1
    assert str(file) in result.stderr
    assert "rename" in result.stderr


@pytest.mark.parametrize(("name", "cause"), [("", "holds no models"), ("absent", "No such file")])
def test_a_path_without_models_fails(tmp_path: Path, name: str, cause: str) -> None:
    result = run("serve", "--port", 0, tmp_path / name)
    assert result.returncode == 1
    assert cause in result.stderr


@pytest.fixture(scope="module")
def oddly_named(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    repository = tmp_path_factory.mktemp("odd")
    for addend, name in enumerate(ODD_NAMES):
        write_folder(repository / name, adder(addend))
    with serving(repository, "--log-format", "json") as server:
        yield server


@pytest.mark.parametrize("name", ODD_NAMES)
def test_an_odd_name_survives_everywhere(oddly_named: Server, name: str) -> None:
    assert addend_of(oddly_named, name) == ODD_NAMES.index(name)
    assert oddly_named.get(model_path(name)).json()["name"] == name
    assert oddly_named.stats(name)["name"] == name
    assert name in oddly_named.index()
    assert oddly_named.metrics().values("inferd_model_ready", model=name) == [1]
    assert name in [json.loads(line).get("model") for line in oddly_named.log.splitlines()]
