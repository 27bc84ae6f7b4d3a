"""`inferd get-runtime`, from an installed tree, and what then finds the runtime."""

import hashlib
import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from harness.places import BUILD, build_setting
from harness.process import run
from harness.tools import once, output_of

pytestmark = once


def runtime_of(env: dict[str, str], device: str, *args: object) -> str:
    report = run("doctor", "--json", "--device", device, *args, env=env).stdout
    [found] = set(re.findall(r'ONNX Runtime [\d.]+, from ([^"]+)', report))
    return str(found)


def copy_program(folder: Path) -> Path:
    """With its scripts, as `cmake --install` lays them out."""
    shutil.copytree(BUILD / "scripts", folder / "scripts")
    return Path(shutil.copy(BUILD / "inferd", folder))


def write_wheel(folder: Path, pin: str, files: dict[str, str]) -> str:
    """Returns its line for wheels.txt."""
    name, version = pin.replace("-", "_").split("==")
    info = f"{name}-{version}.dist-info"
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    wheel = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return f"{pin} any {hashlib.sha256(wheel.read_bytes()).hexdigest()}\n"


def test_wheels_are_held_to_their_sums_and_then_found(tmp_path: Path) -> None:
    inferd = copy_program(tmp_path / "installed")
    library = "onnxruntime/capi/libonnxruntime.so.1.32.0"
    sums = write_wheel(tmp_path, "onnxruntime==1.32.0", {library: "made up"})
    sums += write_wheel(tmp_path, "onnxruntime-ep-webgpu==0.4.0", {})
    data = tmp_path / "my data"
    env = {"XDG_DATA_HOME": str(data), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}

    refused = run("get-runtime", "webgpu", env=env, inferd=inferd)
    assert (refused.returncode, "DO NOT MATCH THE HASHES" in refused.stderr) == (1, True)
    assert list((data / "inferd/runtimes").iterdir()) == []

    (inferd.parent / "scripts/wheels.txt").write_text(sums)
    fetched = run("get-runtime", "webgpu", env=env, inferd=inferd)
    assert fetched.returncode == 0, fetched.stderr
    assert (
        f"{data}/inferd/runtimes/webgpu/{library}"
        in run("doctor", "--device=webgpu", env=env).stdout
    )


def test_a_fetched_runtime_is_for_its_device_and_for_auto(tmp_path: Path) -> None:
    own = Path(build_setting("ONNXRUNTIME_LIBRARY")).resolve()
    folder = tmp_path / "inferd/runtimes"
    folder.mkdir(parents=True)
    fetched = shutil.copy(own, folder)
    (folder / "cuda.so").symlink_to(own.name)
    env = {"XDG_DATA_HOME": str(tmp_path)}

    assert runtime_of(env, "cuda:1") == runtime_of(env, "auto") == fetched
    assert runtime_of(env, "cpu") == runtime_of(env, "cuda", "--runtime", own) == str(own)


@pytest.mark.parametrize("device", ["cuda", "webgpu", "openvino"])
def test_doctor_names_the_command(device: str) -> None:
    own = build_setting("ONNXRUNTIME_LIBRARY")
    report = run("doctor", "--device", device, "--runtime", own).stdout
    assert f"inferd get-runtime {device}" in report


@pytest.mark.parametrize("args", [(), ("cpu",), ("tpu",), ("cuda", "webgpu")])
def test_it_takes_one_device(args: tuple[str, ...]) -> None:
    result = run("get-runtime", *args)
    assert (result.returncode, "DEVICE" in result.stderr) == (2, True)


@pytest.mark.cuda_libraries
def test_an_installation_gets_the_real_cuda_build(tmp_path: Path) -> None:
    output_of("cmake", "--install", BUILD, "--prefix", tmp_path)
    inferd, env = tmp_path / "bin/inferd", {"XDG_DATA_HOME": str(tmp_path / "data")}
    try:
        output_of(inferd, "get-runtime", "cuda", env=os.environ | env, timeout=3600)
        report = run("doctor", "--device=cuda", env=env, inferd=inferd).stdout
        for part in ("provider", "CUDA", "cuDNN"):
            assert re.search(rf"{part}: .*{tmp_path}/data/inferd/runtimes/", report), report
    finally:
        shutil.rmtree(tmp_path / "data", ignore_errors=True)
