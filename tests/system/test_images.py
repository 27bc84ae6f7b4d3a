"""The images of docker/Dockerfile, built on a debootstrapped Debian. `./dev test --containers`."""

import functools
import http.server
import os
import re
import shutil
import sys
import tarfile
import threading
from collections.abc import Iterator
from pathlib import Path

import psutil
import pytest

from harness.client import HOST
from harness.containers import Container, Image, Store, started
from harness.main_job import check_main_job, check_optional_formats
from harness.places import EXAMPLES, ROOT, build_setting
from harness.tools import free_port, output_of
from harness.trees import bare
from harness.waiting import PATIENCE, wait_for

pytestmark = pytest.mark.containers

MODELS = EXAMPLES / "models"
CPU_WHEEL = "onnxruntime==1.32.0"


@pytest.fixture(scope="module")
def store(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Store]:
    base = bare("debian-12")
    folder = tmp_path_factory.mktemp("store")
    try:
        yield Store(folder, base)
    finally:
        shutil.rmtree(folder)


@pytest.fixture(scope="module")
def mirror(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """The option that finds Microsoft's release archive here, remade with only its headers."""
    version, folder = "1.24.2", tmp_path_factory.mktemp("mirror")
    name = f"onnxruntime-linux-x64-{version}"
    (folder / f"v{version}").mkdir()
    with tarfile.open(folder / f"v{version}/{name}.tgz", "w:gz") as archive:
        archive.add(build_setting("ONNXRUNTIME_INCLUDE_DIR"), f"{name}/include")

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=str(folder))
    with http.server.HTTPServer((HOST, 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"--build-arg=ONNXRUNTIME_MIRROR=http://{HOST}:{server.server_port}"
        server.shutdown()


def offer_wheels(folder: Path, *wheels: str) -> list[str]:
    """The options that give a build these. Only the host's pip may know the way to an index."""
    download = "pip", "download", "--no-deps", "--only-binary=:all:", "--python-version=3.12"
    output_of(Path(sys.executable), "-m", *download, f"--dest={folder}", *wheels, timeout=3600)
    (folder / "pip.conf").write_text("[global]\nno-index = true\nfind-links = /wheels\n")
    return [f"--volume={folder}:/wheels:ro", f"--volume={folder}/pip.conf:/etc/pip.conf:ro"]


@pytest.fixture(scope="module")
def cpu(store: Store, mirror: str) -> Image:
    return store.build("cpu", mirror, *offer_wheels(store.folder / "wheels", CPU_WHEEL))


@pytest.fixture(scope="module")
def cuda_image(store: Store, mirror: str) -> Image:
    if shutil.disk_usage(store.folder).free < 25 * 10**9:
        pytest.skip("needs 25 GB of free disk, because vfs copies every layer whole")
    script = "source scripts/runtimes.sh; echo ${cuda_wheels[13]}"
    nvidia = output_of("bash", "-c", script, cwd=ROOT).split()
    wheels = offer_wheels(store.folder / "wheels", CPU_WHEEL, "onnxruntime-gpu==1.32.0", *nvidia)
    return store.build("cuda", mirror, "--build-arg=CUDA_BUILDS=1.32.0", *wheels)


@pytest.fixture(scope="module", params=["cpu", "cuda_image"])
def image(request: pytest.FixtureRequest) -> Image:
    built: Image = request.getfixturevalue(request.param)
    print("unpacked:", size_of(built) // 10**6, "MB")
    return built


@pytest.fixture
def container(image: Image, tmp_path: Path) -> Iterator[Container]:
    with started(image, MODELS, tmp_path / "log") as running:
        yield running


def size_of(image: Image) -> int:
    return int(output_of("du", "--summarize", "--block-size=1", image.root).split()[0])


def test_the_cpu_image_is_under_100_mb(cpu: Image) -> None:
    assert size_of(cpu) < 100 * 10**6


def test_it_has_no_x265(image: Image) -> None:
    assert list(image.root.rglob("*x265*")) == []


def test_the_cpu_image_lists_its_packages_and_licences(cpu: Image) -> None:
    packages = [file.name for file in (cpu.root / "var/lib/dpkg/status.d").iterdir()]
    assert {"libc6", "libheif1", "tini", "ca-certificates"} <= set(packages)
    assert all((cpu.root / "usr/share/doc" / name / "copyright").exists() for name in packages)
    assert "Microsoft" in (cpu.root / "usr/share/doc/inferd/onnxruntime/LICENSE").read_text()


def test_the_cpu_image_has_a_locale_for_text_pipelines(cpu: Image) -> None:
    assert list(cpu.root.glob("usr/lib/locale/C.*/LC_CTYPE"))


def test_it_serves_with_no_privilege_on_a_read_only_root(container: Container) -> None:
    check_main_job(container)
    check_optional_formats(container)
    processes = [container.init, *container.init.children(recursive=True)]
    assert {process.uids().effective for process in processes} == {65532}
    assert os.statvfs(f"/proc/{container.init.pid}/root").f_flag & os.ST_RDONLY


def test_the_health_check_tells_a_server_from_none(image: Image, container: Container) -> None:
    kind, *command = image.config["Healthcheck"]["Test"]
    assert kind == "CMD"
    assert image.run(MODELS, *command, **container.env).returncode == 0
    assert image.run(MODELS, *command, INFERD_PORT=free_port()).returncode == 1


def test_sigterm_to_pid_1_ends_it_cleanly(container: Container) -> None:
    assert re.search(r"^NSpid:.*\t1$", Path(f"/proc/{container.init.pid}/status").read_text(), re.M)
    container.init.terminate()
    assert container.process.wait(PATIENCE) == 0
    assert "SIGTERM: stopping" in container.log.read_text()


def test_pid_1_reaps_orphans(container: Container) -> None:
    script = "sleep 600 >&- 2>&- &"
    output_of("nsenter", "--pid", f"--target={container.init.pid}", "sh", "-c", script)
    [orphan] = [child for child in container.init.children() if child.name() != "inferd"]
    orphan.kill()
    wait_for(lambda: not psutil.pid_exists(orphan.pid), "the orphan to be reaped")


def test_a_failure_is_the_exit_status(image: Image) -> None:
    result = image.inferd(MODELS, "serve", INFERD_PORT="many")
    assert result.returncode == 2
    assert "INFERD_PORT" in result.stderr


@pytest.mark.parametrize("program", ["", "tritonserver", "/opt/tritonserver/bin/tritonserver"])
def test_it_starts_in_each_of_tritons_ways(image: Image, program: str) -> None:
    """Only as tritonserver may a flag be cut short."""
    start = [program] if program else [*image.config["Entrypoint"], "tritonserver"]
    result = image.run(MODELS, *start, "--model-repo=/models", "--load-model=absent")
    assert result.returncode == 1
    assert "there is no model 'absent'" in result.stderr


def test_it_can_pull(image: Image, tmp_path: Path) -> None:
    """The hub is a closed port, so getting as far as a refusal shows that libcurl works."""
    hub = f"http://{HOST}:{free_port()}"
    result = image.inferd(tmp_path, "pull", "hf:a/b", "--repository=/var/tmp", HF_ENDPOINT=hub)
    assert "connect" in result.stderr.lower()
    assert (image.root / "etc/ssl/certs/ca-certificates.crt").stat().st_size > 0
    assert (image.root / "models").stat().st_uid == 65532


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this machine has a GPU")
def test_the_cuda_image_says_why_it_is_on_the_cpu(cuda_image: Image, tmp_path: Path) -> None:
    with started(cuda_image, MODELS, tmp_path / "log") as container:
        assert list(container.devices("digits")) == ["cpu"]
        assert "Taking ONNX Runtime 1.32.0 with CUDA 13" in container.log.read_text()
        assert "libcuda.so.1 was not found" in container.log.read_text()

    report = cuda_image.inferd(MODELS, "doctor", "--device=cuda")
    [findings] = [part for part in report.stdout.split("\n\n") if part.startswith("cuda\n")]
    assert re.findall(r"problem +(.*)", findings) == ["libcuda.so.1 was not found"]
    assert re.search(r"cuDNN.* from /opt/cuda/", findings)
