"""inferd outside the checkout: installed by CMake, from the .deb, the tarball and a fresh clone."""

import os
import shutil
from pathlib import Path

import psutil
import pytest

from harness.main_job import check_main_job
from harness.places import BUILD, DEPS, EXAMPLES, ROOT, build_setting, program
from harness.process import Serve, Server
from harness.tools import once, output_of

pytestmark = once

QUICKLY = os.environ | {"DPKG_DEB_COMPRESSOR_TYPE": "gzip", "DPKG_DEB_COMPRESSOR_LEVEL": "1"}


def package(kind: str, folder: Path) -> Path:
    program("dpkg-shlibdeps")
    program("patchelf")
    return Path(output_of(ROOT / "packaging" / kind, BUILD, folder, env=QUICKLY).strip())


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


def check_installation(serve: Serve, prefix: Path) -> set[Path]:
    server = serve(prefix / "share/inferd/examples/models", inferd=prefix / "bin/inferd")
    check_main_job(server)
    loaded = loaded_files(server)
    assert [file for file in loaded if file.is_relative_to(ROOT)] == []
    if not build_setting("ONNXRUNTIME_LIBRARY").startswith("/usr/lib"):
        assert prefix / "lib/inferd/onnxruntime/libonnxruntime.so" in loaded
        assert "Microsoft" in (prefix / "share/doc/inferd/onnxruntime/LICENSE").read_text()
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


def test_the_tarball_uses_its_own_libraries(serve: Serve, tarball: Path, tmp_path: Path) -> None:
    output_of("tar", "-xf", tarball, "-C", tmp_path)
    [prefix] = tmp_path.iterdir()
    assert prefix / "lib/inferd/libraries/libuv.so.1" in check_installation(serve, prefix)
    libraries = list((prefix / "lib/inferd/libraries").iterdir())
    assert len(list((prefix / "share/doc/inferd/libraries").iterdir())) == len(libraries)


@pytest.mark.containers
class TestOnABareDebian:
    @pytest.fixture
    def root(self, tmp_path: Path) -> Path:
        if os.geteuid() != 0 or not (DEPS / "debian").exists():
            pytest.skip("needs root, and the Debian that ./dev test --containers makes")
        if "bookworm" not in Path("/etc/os-release").read_text():
            pytest.skip("packages that are made here are not for Debian 12")
        output_of("cp", "--archive", f"{DEPS}/debian/.", tmp_path)
        shutil.copy(EXAMPLES / "product.jpg", tmp_path)
        return tmp_path

    def shell(self, root: Path, script: str) -> str:
        isolated = "--pid", "--fork", f"--root={root}", "--mount-proc"
        env = {"PATH": "/usr/sbin:/usr/bin", "DEBIAN_FRONTEND": "noninteractive"}
        return output_of("unshare", *isolated, "sh", "-ec", script, env=env, timeout=900)

    def check_cutout(self, root: Path, prefix: str) -> None:
        model = f"{prefix}/share/inferd/examples/models/backdrop"
        self.shell(root, f"{prefix}/bin/inferd cutout product.jpg --model {model} -o cut.png")
        assert (root / "cut.png").read_bytes().startswith(b"\x89PNG")

    def test_apt_installs_and_purges_the_deb(self, root: Path, deb: Path) -> None:
        shutil.copy(deb, root)
        self.shell(root, f"apt-get update; apt-get install -y --no-install-recommends /{deb.name}")
        self.check_cutout(root, "/usr")
        left = self.shell(root, "dpkg --purge inferd >&2; find /etc /usr /var -name '*inferd*'")
        assert left == ""

    def test_the_tarball_needs_nothing_more(self, root: Path, tarball: Path) -> None:
        output_of("tar", "-xf", tarball, "--strip-components=1", "-C", root / "opt")
        self.check_cutout(root, "/opt")


@pytest.mark.containers
def test_lintian(deb: Path) -> None:
    assert output_of("lintian", "--fail-on=error,warning", deb, timeout=900) == ""


@pytest.mark.containers
def test_a_fresh_clone_builds_and_installs(serve: Serve, tmp_path: Path) -> None:
    """Of the last commit."""
    clone = tmp_path / "clone"
    output_of("git", "clone", ROOT.as_uri(), clone)
    output_of(clone / "dev", "build", timeout=3600)
    output_of("cmake", "--install", clone / "build", "--prefix", tmp_path / "prefix")
    shutil.rmtree(clone)
    check_installation(serve, tmp_path / "prefix")
