"""inferd outside the checkout: installed by CMake, from the .deb and from the tarball."""

import os
import subprocess
from pathlib import Path

import psutil
import pytest

from harness.each_kind import check_each_kind
from harness.main_job import check_main_job
from harness.places import BUILD, ROOT, build_setting, program
from harness.process import Serve, Server, run
from harness.tools import once, output_of
from harness.trees import write_launcher

pytestmark = once

QUICKLY = os.environ | {"DPKG_DEB_COMPRESSOR_TYPE": "gzip", "DPKG_DEB_COMPRESSOR_LEVEL": "1"}
PACKAGER = {"DEBFULLNAME": "Packager", "DEBEMAIL": "deb@example.org"}


def package(kind: str, folder: Path) -> Path:
    program("dpkg-shlibdeps")
    program("patchelf")
    command = [ROOT / "packaging" / kind, BUILD, folder]
    made = subprocess.run(command, env=QUICKLY | PACKAGER, capture_output=True, text=True)
    assert made.returncode == 0, made.stderr
    assert "inferd/scripts" not in made.stderr
    assert "libno-hevc" not in made.stderr
    return Path(made.stdout.strip())


@pytest.fixture(scope="module")
def deb(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return package("deb", tmp_path_factory.mktemp("deb"))


@pytest.fixture(scope="module")
def tarball(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return package("tarball", tmp_path_factory.mktemp("tarball"))


def loaded_files(server: Server) -> set[Path]:
    processes = [psutil.Process(server.pid), *server.runners()]
    paths = {Path(region.path) for process in processes for region in process.memory_maps()}
    return {path for path in paths if path.is_file()}


def failing_python(prefix: Path) -> dict[str, str]:
    return {"PATH": f"{write_launcher(prefix / 'stand-in/python3', 'false').parent}:/usr/bin:/bin"}


def check_installation(serve: Serve, prefix: Path) -> set[Path]:
    server = serve(prefix / "share/inferd/examples/models", inferd=prefix / "bin/inferd")
    check_main_job(server)
    loaded = loaded_files(server)
    assert [file for file in loaded if file.is_relative_to(ROOT)] == []
    if not build_setting("ONNXRUNTIME_LIBRARY").startswith("/usr/lib"):
        assert prefix / "lib/inferd/onnxruntime/libonnxruntime.so" in loaded
        assert "Microsoft" in (prefix / "share/doc/inferd/onnxruntime/LICENSE").read_text()
    assert (prefix / "lib/inferd/examples/product.jpg").is_file()
    no_pip = run("get-runtime", "webgpu", inferd=prefix / "bin/inferd", env=failing_python(prefix))
    assert "python3-pip" in no_pip.stderr
    for name in ("inferd.1*", "completions/inferd", "_inferd", "inferd.fish", "inferd.service"):
        [file] = prefix.rglob(name)
        assert file.stat().st_size > 0
    return loaded


def test_cmake_installs_a_tree_that_can_be_moved(serve: Serve, tmp_path: Path) -> None:
    output_of("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    check_installation(serve, (tmp_path / "first").rename(tmp_path / "second place"))


def test_the_deb_unpacked(serve: Serve, deb: Path, tmp_path: Path) -> None:
    output_of("dpkg", "--extract", deb, tmp_path)
    check_installation(serve, tmp_path / "usr")
    assert "libmicrohttpd" in output_of("dpkg", "--field", deb, "Depends")
    assert output_of("dpkg", "--field", deb, "Maintainer") == "Packager <deb@example.org>\n"
    assert "x265" not in output_of("ldd", tmp_path / "usr/lib/inferd/inferd-decoder")


def test_the_tarball_uses_its_own_libraries(serve: Serve, tarball: Path, tmp_path: Path) -> None:
    output_of("tar", "-xf", tarball, "-C", tmp_path)
    [prefix] = tmp_path.iterdir()
    assert prefix / "lib/inferd/libraries/libuv.so.1" in check_installation(serve, prefix)
    libraries = {file.name for file in (prefix / "lib/inferd/libraries").iterdir()}
    licences = list((prefix / "share/doc/inferd/libraries").iterdir())
    assert len(licences) >= len(libraries - {"libno-hevc-encoder.so.0"})
    assert list(prefix.rglob("*x265*")) == []
    check_each_kind(serve, prefix / "bin/inferd", tmp_path)


@pytest.mark.containers
def test_lintian(deb: Path) -> None:
    assert output_of("lintian", "--fail-on=error,warning", deb, timeout=900) == ""
