"""Custom operators come from --op-library, and from nowhere else."""

import json
import shutil
from pathlib import Path

import onnx.parser
import psutil
import pytest

from harness.models import VECTOR
from harness.places import STAND_INS
from harness.process import Serve, run

ONE, TEN = (STAND_INS / f"operators/lib{name}.so" for name in ("one", "ten"))
ELEVEN = """<ir_version: 8, opset_import: ["": 17, "test.one": 1, "test.ten": 1]>
graph (float[n] input0) => (float[n] output0) {
    more = test.one.Step(input0)
    output0 = test.ten.Step(more)
}"""


@pytest.fixture
def eleven(tmp_path: Path) -> Path:
    (tmp_path / "eleven").mkdir()
    onnx.save(onnx.parser.parse_model(ELEVEN), tmp_path / "eleven/model.onnx")
    return tmp_path / "eleven"


def test_libraries_load_in_each_runner_and_never_in_the_front(
    serve: Serve, eleven: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    """One is named three times, and once by a bare name."""
    (eleven.parent / "link.so").symlink_to(ONE)
    monkeypatch.chdir(eleven.parent)
    server = serve(eleven, "--op-library", "link.so", "--op-library", f"{TEN},{ONE},{ONE}")
    for life in 1, 2:
        assert server.infer("eleven", VECTOR).output().tolist() == [12.5, 9]
        assert server.log.count("test.one is loaded without a network") == life
        [runner] = server.runners()
        if life == 1:
            runner.kill()
    assert str(ONE) in {each.path for each in runner.memory_maps()}
    assert str(ONE) not in {each.path for each in psutil.Process(server.pid).memory_maps()}


def test_inspect_takes_them_from_a_config_file(eleven: Path) -> None:
    config = eleven.parent / "options.json"
    config.write_text(json.dumps({"op-library": str(ONE)}))
    result = run("inspect", eleven, "--config", config, "--op-library", TEN)
    assert result.returncode == 0
    assert "A request that works" in result.stdout


def test_a_models_folder_loads_no_code(eleven: Path) -> None:
    names = [str(ONE), shutil.copy(TEN, eleven)]
    (eleven / "config.pbtxt").write_text(f"model_operations {{ op_library_filename: {names} }}")
    result = run("inspect", eleven)
    assert result.returncode == 1
    assert "is loaded" not in result.stderr
    warning, error = [line for line in result.stderr.splitlines() if "--op-library" in line]
    assert "model_operations" in warning
    assert "test.one:Step" in error


@pytest.mark.parametrize(
    ("file", "mention"),
    [
        (Path("absent.so"), "No such file"),
        (Path(__file__), "invalid ELF header"),
        (STAND_INS / "preload/libuncounted_tcp.so", "RegisterCustomOps"),
    ],
)
def test_a_bad_library_stops_the_start(eleven: Path, file: Path, mention: str) -> None:
    result = run("serve", eleven, "--port", 0, "--op-library", file)
    assert result.returncode == 1
    assert f"--op-library {file}: " in result.stderr
    assert mention in result.stderr
