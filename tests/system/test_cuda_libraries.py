"""`inferd doctor` on the real CUDA build of ONNX Runtime, with libraries hidden one at a time.

The driver is the stand-in, so the findings are the same with and without a GPU.
"""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.models import VECTOR
from harness.places import MODELS, STAND_INS
from harness.providers import CUDA_RUNTIME, Provider
from harness.stand_in import StandInGpus, hiding

pytestmark = pytest.mark.cuda_libraries

QUICK = MODELS / "identity_fp32"
NVIDIA = CUDA_RUNTIME.parents[2] / "nvidia"
MAJOR = 13 if (NVIDIA / "cu13").exists() else 12
CUDA = [f"lib{name}.so.{MAJOR}" for name in ("cudart", "cublas", "cublasLt")] + ["libcurand.so.10"]
PARTS = [
    "graph",
    "ops",
    "cnn",
    "adv",
    "heuristic",
    "engines_precompiled",
    "engines_runtime_compiled",
]
CUDNN = [f"libcudnn_{part}.so.9" for part in PARTS]
# The provider sees through the stand-in, but only once it has all its other libraries.
NO_REAL_DRIVER = r"CUDA failure|undefined symbol: cu[A-Z]"
PROVIDER = ["libonnxruntime_providers_cuda.so", "libonnxruntime_providers_shared.so"]


@pytest.fixture
def folder(tmp_path: Path) -> Iterator[Path]:
    """Links to the libraries. The runtime is a copy, since inferd would follow a link to it."""
    folder = tmp_path / "lib"
    folder.mkdir()
    for library in (*CUDA_RUNTIME.parent.iterdir(), *NVIDIA.glob("*/lib/lib*.so*")):
        if not library.name.startswith("libonnxruntime.so"):
            (folder / library.name).symlink_to(library)
    shutil.copy(CUDA_RUNTIME, folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def real(folder: Path, gpus: StandInGpus) -> Provider:
    env = gpus.env | {"LD_LIBRARY_PATH": f"{STAND_INS}/driver:{folder}"}
    return Provider("cuda", ("--runtime", folder / "libonnxruntime.so"), env)


def without(provider: Provider, folder: Path, *libraries: str) -> Provider:
    for library in libraries:
        (folder / library).unlink(missing_ok=True)
    return provider.with_env(**hiding(*libraries))


def test_a_whole_installation_has_no_problem(real: Provider) -> None:
    report = real.doctor()

    assert re.search(r"cuDNN.*9\.\d+\.\d+", report.says("cuda"))
    assert re.search(rf"CUDA: {MAJOR}\.\d", report.says("cuda"))
    assert ".so" not in report.says("cuda", "problem")
    assert re.search(NO_REAL_DRIVER, report.devices["cuda:0"]["error"])


def test_the_libraries_are_found_where_pip_put_them(gpus: StandInGpus) -> None:
    report = Provider("cuda", ("--runtime", CUDA_RUNTIME), gpus.env).doctor()

    found = re.findall(r"^(?:CUDA|cuDNN): .* from (.*)", report.says("cuda"), re.M)
    assert [Path(path).parents[2] for path in found] == [NVIDIA.resolve()] * 2
    assert report.says("cuda", "note") == ""
    assert re.search(NO_REAL_DRIVER, report.devices["cuda:0"]["error"])


@pytest.mark.parametrize("library", [*PROVIDER, *CUDA, "libcudnn.so.9", *CUDNN, "libz.so.1"])
def test_a_hidden_library_is_named(real: Provider, folder: Path, library: str) -> None:
    provider = without(real, folder, library)

    report = provider.doctor()
    result = provider.run("serve", "--port", 0, QUICK)

    assert str(folder) in report.problem("cuda", library)["looked"]
    assert "SIG" not in report.says("cuda", "problem")
    assert result.returncode == 1
    assert library in result.stderr


def test_a_missing_nvrtc_is_only_a_note(real: Provider, folder: Path) -> None:
    report = without(real, folder, f"libnvrtc.so.{MAJOR}").doctor()

    assert "nvrtc" in report.says("cuda", "note").lower()
    assert "nvrtc" not in report.says("cuda", "problem").lower()


def test_without_a_driver_auto_serves_on_the_cpu(real: Provider, folder: Path) -> None:
    provider = without(real, folder, "libcuda.so.1")

    assert provider.doctor().problem("cuda", "libcuda.so.1")["looked"]
    with provider.serving(QUICK, "--device", "auto") as server:
        assert server.infer("identity_fp32", VECTOR).output().tolist() == [1.5, -2]
        assert re.search(r"using the CPU.*libcuda\.so\.1", server.log)


def test_the_other_cuda_in_the_place_of_this_one(real: Provider, folder: Path) -> None:
    other = 12 if MAJOR == 13 else 13
    (folder / f"libcudart.so.{other}").symlink_to(STAND_INS / "cuda/libcudart.so.12")

    provider = without(real, folder, *CUDA)
    report = provider.doctor()

    report.problem("cuda", f"libcudart.so.{MAJOR}")
    note = report.says("cuda", "note")
    assert re.search(rf"libcudart\.so\.{other}.*CUDA {other}.*CUDA {MAJOR}", note)
    assert f"CUDA {MAJOR}" in provider.run("serve", "--port", 0, QUICK).stderr


def test_the_toolkits_stub_driver(real: Provider, folder: Path) -> None:
    stub = next(Path("/usr/local").glob("cuda*/lib*/stubs/libcuda.so"), None)
    if not stub:
        pytest.skip("no CUDA Toolkit is installed")
    (folder / "libcuda.so.1").symlink_to(stub)

    problem = real.with_env(LD_LIBRARY_PATH=str(folder)).doctor().problem("cuda", "stub")

    assert "libcuda.so" in problem["text"]
