"""Finding plugin providers, and refusing what they would get wrong."""

import shutil
from pathlib import Path

import pytest

from harness.models import VECTOR
from harness.places import DEPS, MODELS
from harness.process import run
from harness.protocol import int64
from harness.providers import Provider, lavapipe, openvino

MODEL = MODELS / "identity_fp32"


def test_auto_passes_over_a_software_device() -> None:
    with lavapipe().serving(MODEL, "--device", "auto") as server:
        assert list(server.devices("identity_fp32")) == ["cpu"]
        [line] = [line for line in server.log.splitlines() if "using the CPU" in line]
        assert "software" in line


def test_a_software_device_is_taken_when_named_with_a_warning() -> None:
    with lavapipe().serving(MODEL, "--device", "webgpu") as server:
        assert list(server.devices("identity_fp32")) == ["webgpu:0"]
        assert any(" warning " in line and "software" in line for line in server.log.splitlines())


def test_webgpu_without_a_vulkan_driver_exits_with_the_cause(tmp_path: Path) -> None:
    provider = lavapipe().with_env(VK_ICD_FILENAMES=str(tmp_path / "absent.json"))

    result = provider.run("serve", "--port", 0, MODEL)

    assert result.returncode == 1
    assert "Vulkan" in result.stderr
    provider.doctor().problem("webgpu", "Vulkan")


def test_a_plugin_elsewhere_is_found_through_plugin_path(tmp_path: Path) -> None:
    installed = lavapipe()
    runtime = shutil.copy(str(installed.args[1]), tmp_path)
    alone = Provider("webgpu", ("--runtime", runtime), installed.env)
    [library] = DEPS.glob("webgpu/**/libonnxruntime_providers_webgpu.so")

    assert str(tmp_path) in alone.doctor().problem("webgpu")["looked"]
    with alone.serving(MODEL, "--plugin-path", f"{tmp_path}/absent:{library.parent}") as server:
        assert server.infer("identity_fp32", VECTOR).output().tolist() == [1.5, -2]


@pytest.mark.parametrize("name", ["webgpu", "openvino"])
def test_a_missing_plugin_is_named_with_its_package(name: str) -> None:
    result = run("serve", "--port", 0, MODEL, "--device", name)

    assert result.returncode == 1
    assert f"onnxruntime-ep-{name}" in result.stderr


def test_a_damaged_plugin_is_a_finding(tmp_path: Path) -> None:
    plugin = tmp_path / "libonnxruntime_providers_webgpu.so"
    plugin.write_text("not a library")

    report = lavapipe().doctor("--plugin-path", tmp_path)

    assert not report.usable
    report.problem("webgpu", plugin.name)


def test_what_openvino_would_get_wrong_is_refused(tmp_path: Path) -> None:
    with openvino(tmp_path).serving(MODELS / "identity_int64", MODELS / "identity_bytes") as server:
        extremes = [-(2**31), 2**31 - 1]
        assert (
            server.infer("identity_int64", {"input0": int64(extremes)}).output().tolist()
            == extremes
        )
        server.infer("identity_int64", {"input0": int64([2**31])}).error(400, "input0", "32 bits")
        assert "strings" in server.index()["identity_bytes"]["reason"]
