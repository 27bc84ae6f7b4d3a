"""Which ONNX Runtime is taken, and where its libraries are found."""
# mypy: allow-untyped-defs, allow-untyped-calls

import os
import re
import shutil
import subprocess
from pathlib import Path

import onnx.parser
import pytest

from harness.main_job import check_main_job
from harness.models import VECTOR
from harness.places import DEPS, EXAMPLES, MODELS, ROOT, STAND_INS, build_setting
from harness.protocol import fp32
from harness.providers import Provider
from harness.stand_in import hiding
from harness.tools import once


@pytest.fixture
def newer_model(tmp_path):
    """As onnx 1.23 and later stamp a model, whatever its opset."""
    graph = "(float[1,2] x) => (float[1,2] y) { y = Relu(x) }"
    model = onnx.parser.parse_model(f'<ir_version: 14, opset_import: ["": 17]> graph {graph}')
    (tmp_path / "newer.onnx").write_bytes(model.SerializeToString())
    return tmp_path / "newer.onnx"


@pytest.fixture
def oldest():
    library = DEPS / "oldest-onnxruntime/lib/libonnxruntime.so"
    if not library.exists():
        pytest.skip("ONNX Runtime 1.24 is not installed")
    return Provider("cpu", ("--runtime", library))


def test_the_default_runtime_loads_ir_version_14(serve, newer_model):
    if "/.deps/" not in build_setting("ONNXRUNTIME_LIBRARY"):
        pytest.skip("this build has a runtime that ./dev did not fetch")

    assert serve(newer_model).infer("newer", {"x": fp32([[-1, 2]])}).output().tolist() == [[0, 2]]


@once
def test_the_oldest_runtime_serves_tensors_and_photos(oldest):
    assert "1.24." in oldest.doctor().says("cpu")
    with oldest.serving(EXAMPLES / "models") as server:
        check_main_job(server)


@once
def test_the_oldest_runtime_says_why_it_refuses_ir_version_14(oldest, newer_model):
    result = oldest.run("inspect", newer_model)

    assert result.returncode == 1
    assert re.search(r"14.*name a newer library with --runtime", result.stderr)


class TestLibrariesFromPip:
    @pytest.fixture
    def cuda(self, gpus, tmp_path):
        """The stand-in CUDA build without NVIDIA's libraries, which the system cannot supply."""
        folder = tmp_path / "packages [1]/onnxruntime/capi"
        patterns = shutil.ignore_patterns("libcudart*", "libcudnn*", "libcublas*", "libnv*")
        shutil.copytree(STAND_INS / "cuda", folder, ignore=patterns)
        return Provider("cuda", ("--runtime", folder / "libcuda_build.so"), gpus.env)

    def install(self, packages):
        homes = {"libcudnn*": "cudnn", "libcudart*": "cuda_runtime", "libcublas*": "cublas"}
        for pattern, package in (homes | {"libnvrtc*": "cu13"}).items():
            folder = packages / "nvidia" / package / "lib"
            folder.mkdir(parents=True)
            for library in STAND_INS.glob(f"cuda/{pattern}"):
                shutil.copy(library, folder)
        return packages

    def source_of_cudart(self, cuda):
        with cuda.serving(MODELS / "identity_fp32") as server:
            assert server.infer("identity_fp32", VECTOR).output().tolist() == [1.5, -2]
            [runner] = server.runners()
            loaded = [Path(region.path) for region in runner.memory_maps()]
        [cudart] = [path for path in loaded if path.name == "libcudart.so.12"]
        return cudart.parents[3]

    def test_beside_the_runtime(self, cuda, tmp_path):
        packages = self.install(tmp_path / "packages [1]")
        cuda = cuda.with_env(PYTHONPATH=str(self.install(tmp_path / "other")))

        report = cuda.doctor()

        assert f"from {packages}/nvidia/cudnn/lib/libcudnn.so.9" in report.says("cuda")
        assert "nvrtc" not in report.says("cuda", "note")
        assert self.source_of_cudart(cuda) == packages

    @pytest.mark.parametrize(
        ("variable", "below"),
        [
            ("PYTHONPATH", ""),
            ("VIRTUAL_ENV", "lib/python3.12/site-packages"),
            ("CONDA_PREFIX", "lib/python3.13/site-packages"),
            ("HOME", ".local/lib/python3.10/site-packages"),
        ],
    )
    def test_among_pythons_packages(self, cuda, tmp_path, variable, below):
        if "libcudart.so.12" in subprocess.getoutput("/sbin/ldconfig --print-cache"):
            pytest.skip("the system's CUDA 12 comes first")
        packages = self.install(tmp_path / "python" / below)

        assert self.source_of_cudart(cuda.with_env(**{variable: f"{tmp_path}/python"})) == packages

    def test_the_library_path_comes_first(self, cuda, tmp_path):
        self.install(tmp_path / "packages [1]")
        chosen = self.install(tmp_path / "chosen") / "nvidia/cuda_runtime/lib"

        report = cuda.with_env(LD_LIBRARY_PATH=f"{STAND_INS}/driver:{chosen}").doctor()

        assert f"from {chosen}/libcudart.so.12" in report.says("cuda")

    def test_a_missing_one_has_a_cure(self, cuda):
        problem = cuda.with_env(**hiding("libcudart.so.12")).doctor().problem("cuda", "libcudart")

        assert "PYTHONPATH" in problem["cure"]


def call_script(command, **env):
    """A function of scripts/."""
    files = "common", "packages", "python", "wheels", "onnxruntime", "cuda_builds", "runtimes"
    script = f"deps={DEPS}; " + "".join(f"source scripts/{file}.sh; " for file in files) + command
    return subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=ROOT,
        env=os.environ | {"CUDA_BUILD": ""} | env,
        capture_output=True,
        text=True,
    )


def choose_build(folder, machine, gpus, **env):
    """On a machine whose nvidia-smi lists `gpus`."""
    for name, output in {"uname": machine, "nvidia-smi": "\n".join(gpus)}.items():
        (folder / name).write_text(f"#!/bin/sh\necho '{output}'\n")
        (folder / name).chmod(0o755)
    path = f"{folder}:{os.environ['PATH']}"
    return call_script('choose_cuda_build "$(cuda_releases)"', PATH=path, **env)


@once
@pytest.mark.parametrize(
    ("machine", "gpus", "release", "words"),
    [
        (
            "x86_64",
            ["580.95.05, 9.0"],
            "1.32.0",
            "CUDA 13, for driver 580 and compute capability 9",
        ),
        ("x86_64", ["590.44, 12.0"], "1.32.0", "CUDA 13"),
        ("x86_64", ["580.95.05, 10.0"], "1.28.0", "CUDA 13"),
        ("x86_64", ["580.95.05, 7.0"], "1.26.0", "CUDA 12"),
        ("x86_64", ["580.95.05, 6.1"], "1.26.0", "CUDA 12"),
        ("x86_64", ["550.54.15, 8.9"], "1.26.0", "CUDA 12, for driver 550"),
        ("x86_64", ["575.57.08, 10.0"], "1.26.0", "CUDA 12"),
        ("x86_64", ["550.54.15, [N/A]"], "1.26.0", "for driver 550."),
        ("x86_64", ["580.1, 8.6", "580.1, 6.1"], "1.26.0", "capability 8.6, 6.1."),
        ("aarch64", ["580.95.05, 10.0"], "1.32.0", "CUDA 13"),
        ("aarch64", ["580.1, 9.0", "580.1, 7.5"], "1.32.0", "fits only 1 of the 2 GPUs"),
        ("x86_64", ["470.82, 8.0"], "", "fits driver 470"),
        ("x86_64", ["550.54.15, 5.2"], "", "compute capability 5.2"),
        ("aarch64", ["550.54.15, 9.0"], "", "fits driver 550"),
        ("riscv64", ["580.95.05, 9.0"], "", "no CUDA build of ONNX Runtime for riscv64"),
    ],
)
def test_the_cuda_build_fits_the_machine(tmp_path, machine, gpus, release, words):
    result = choose_build(tmp_path, machine, gpus)

    assert (result.stdout.strip(), result.returncode) == (release, 0 if release else 1)
    assert words in result.stderr


@once
def test_a_cuda_build_can_be_named(tmp_path):
    machine = tmp_path, "x86_64", ["580.95.05, 9.0"]

    assert choose_build(*machine, CUDA_BUILD="1.26.0").stdout == "1.26.0\n"
    assert "not one of: 1.32.0" in choose_build(*machine, CUDA_BUILD="1.2").stderr


@once
def test_every_wheel_that_the_scripts_name_has_a_sum():
    wheels = re.findall(r"nvidia-[\w-]+==[\d.]+", (ROOT / "scripts/runtimes.sh").read_text())
    builds = "$(printf 'onnxruntime-gpu==%s ' $(cuda_releases))"

    result = call_script(f"pinned {' '.join(wheels)} {builds} onnxruntime==$ort_version")

    assert result.returncode == 0, result.stderr
    assert len(re.findall(r" --hash=sha256:\w{64}$", result.stdout, re.M)) > len(wheels) > 0
    assert "has no sum for onnxruntime==1.0" in call_script("pinned onnxruntime==1.0").stderr


@once
def test_a_wheel_with_another_sum_is_refused(tmp_path):
    wheel = tmp_path / "rapidocr_onnxruntime-1.4.4-py3-none-any.whl"
    shutil.move(shutil.make_archive(tmp_path / "other", "zip", ROOT / "cmake"), wheel)
    command = f"unpack_wheels {tmp_path}/out rapidocr-onnxruntime==1.4.4"

    result = call_script(command, PIP_NO_INDEX="1", PIP_FIND_LINKS=str(tmp_path))

    assert result.returncode == 1
    assert "DO NOT MATCH THE HASHES" in result.stderr
    assert not (tmp_path / "out").exists()


@once
def test_a_header_with_another_sum_is_refused(tmp_path):
    release = tmp_path / "v1.24.2"
    headers = shutil.copytree(build_setting("ONNXRUNTIME_INCLUDE_DIR"), release / "top/include")
    with (headers / "onnxruntime_c_api.h").open("a") as header:
        header.write("\n")
    archive = shutil.make_archive(release / "archive", "gztar", release, "top")
    shutil.move(archive, release / "onnxruntime-linux-x64-1.24.2.tgz")
    command = f"conda_client() {{ false; }}; install_folder {tmp_path}/out fetch_ort_headers"

    result = call_script(command, ONNXRUNTIME_MIRROR=tmp_path.as_uri())

    assert "onnxruntime_c_api.h: FAILED" in result.stderr
    assert not (tmp_path / "out").exists()
