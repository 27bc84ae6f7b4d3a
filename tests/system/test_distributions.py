"""inferd, built and installed on other distributions, and built for arm64.

`./dev test --distributions`. It takes the last commit. The builds stay in .deps/distributions, so a
second run builds only what has changed.
"""

import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.main_job import check_each_kind
from harness.places import BUILD, INFERD, ROOT, build_setting
from harness.process import Serve
from harness.tools import output_of
from harness.trees import AN_HOUR, DISTRIBUTIONS, Tree, bare, write_launcher

pytestmark = pytest.mark.distributions

SYSTEMS = ["debian-12", "debian-13", "ubuntu-22.04", "ubuntu-24.04"]
# Those that lean most on the releases of libmicrohttpd, GnuTLS, jansson and the codecs.
SELECTION = ["http", "tls", "photo_formats", "saved_files"]
QUICKLY = "DPKG_DEB_COMPRESSOR_TYPE=gzip DPKG_DEB_COMPRESSOR_LEVEL=1"


def clone_into(folder: Path) -> None:
    if not folder.exists():
        output_of("git", "clone", ROOT.as_uri(), folder)
    output_of("git", "-C", folder, "fetch", ROOT.as_uri(), "HEAD")
    output_of("git", "-C", folder, "reset", "--hard", "FETCH_HEAD")


@pytest.fixture(scope="module", params=SYSTEMS)
def system(request: pytest.FixtureRequest) -> str:
    bare(request.param)
    return str(request.param)


@pytest.fixture(scope="module")
def builder(system: str) -> Tree:
    """Has a clone in /src, and its packages. Only ONNX Runtime comes from this machine."""
    tree = Tree(DISTRIBUTIONS.resolve() / f"{system}-builder", system)
    if not (tree.root / "opt/onnxruntime").exists():
        tree.install("libcmocka-dev")
        runtime = Path(build_setting("ONNXRUNTIME_LIBRARY")).parents[1]
        shutil.copytree(runtime, tree.root / "opt/onnxruntime", symlinks=True)
    clone_into(tree.root / "src")
    tree.shell(f"cd /src; CI=true ONNXRUNTIME_ROOT=/opt/onnxruntime {QUICKLY} ./dev package")
    return tree


@pytest.fixture
def fresh(system: str, tmp_path: Path) -> Iterator[Tree]:
    yield Tree(tmp_path / "root", system)
    shutil.rmtree(tmp_path / "root")


def check(serve: Serve, tree: Tree, prefix: str, folder: Path, *hidden: str) -> None:
    entry = tree.entry(folder, hidden=hidden)
    check_each_kind(
        serve, write_launcher(folder / "inferd", *entry, f"{prefix}/bin/inferd"), folder
    )


def test_the_unit_tests_pass(builder: Tree) -> None:
    assert "100% tests passed" in builder.shell("cd /src; ctest --preset release --no-tests=error")


def test_some_system_tests_pass(builder: Tree, tmp_path: Path) -> None:
    entry = builder.entry(Path(tempfile.gettempdir()), ROOT)
    write_launcher(tmp_path / "inferd", *entry, "/src/build/inferd")
    shutil.copy(builder.root / "src/build/CMakeCache.txt", tmp_path)
    files = [Path(__file__).with_name(f"test_{name}.py") for name in SELECTION]
    env = os.environ | {"INFERD_BUILD": str(tmp_path)}
    output_of(
        Path(sys.executable), "-m", "pytest", "-q", "--tb=short", *files, env=env, timeout=AN_HOUR
    )


def test_the_clone_installs(serve: Serve, builder: Tree, tmp_path: Path) -> None:
    builder.shell("cmake --install /src/build")
    check(serve, builder, "/usr/local", tmp_path, "/src", "/opt")


def test_apt_installs_and_purges_the_deb(
    serve: Serve, builder: Tree, fresh: Tree, tmp_path: Path
) -> None:
    [deb] = builder.root.glob("src/build/packages/*.deb")
    shutil.copy(deb, fresh.root)
    fresh.install(f"/{deb.name}")
    check(serve, fresh, "/usr", tmp_path)
    assert "x265" not in fresh.shell("dpkg --list; find /usr")
    assert fresh.shell("dpkg --purge inferd >&2; find /etc /usr /var -name '*inferd*'") == ""


def test_the_tarball_needs_only_gnutls(
    serve: Serve, builder: Tree, fresh: Tree, tmp_path: Path
) -> None:
    [tarball] = builder.root.glob("src/build/packages/*.tar.gz")
    output_of("tar", "-xf", tarball, "--strip-components=1", "-C", fresh.root / "opt")
    if not list(fresh.root.glob("usr/lib/*/libgnutls.so.30")):
        fresh.install("libgnutls30t64")
    check(serve, fresh, "/opt", tmp_path)
    assert list(fresh.root.rglob("*x265*")) == []


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the cross compiler is for x86-64")
class TestArm64:
    @pytest.fixture(scope="class")
    def build(self) -> Path:
        libraries, folder = bare("arm64"), DISTRIBUTIONS.resolve() / "arm64-builder"
        clone_into(folder)
        output_of(
            *("cmake", "--preset=release", f"--toolchain={folder}/cmake/Arm64.cmake"),
            *(f"-DCMAKE_SYSROOT={libraries}", "-DINFERD_WERROR=ON"),
            f"-DONNXRUNTIME_INCLUDE_DIR={build_setting('ONNXRUNTIME_INCLUDE_DIR')}",
            f"-DONNXRUNTIME_LIBRARY={bare('arm64-onnxruntime')}/lib/libonnxruntime.so",
            cwd=folder,
        )
        output_of("cmake", "--build", folder / "build", timeout=AN_HOUR)
        return folder / "build"

    def test_the_loops_over_pixels_are_in_neon(self, build: Path) -> None:
        code = output_of("aarch64-linux-gnu-objdump", "--disassemble", build / "image/libimage.a")
        assert code.count(".16b") > 1000

    def test_the_unit_tests_pass(self, build: Path) -> None:
        ctest = "ctest", "--preset=release", "--no-tests=error"
        assert "100% tests passed" in output_of(*ctest, cwd=build.parent, timeout=AN_HOUR)

    def test_pictures_are_the_same_as_here(self, build: Path) -> None:
        photo, emulator = ROOT / "tests/data/images/wide-gamut.jpg", ("-L", bare("arm64"))
        there = output_of("qemu-aarch64", *emulator, build / "tests/twins/twin_vector", photo)
        assert there == output_of(BUILD / "tests/twins/twin_vector", photo)

    def test_it_does_each_kind_of_task(self, serve: Serve, build: Path, tmp_path: Path) -> None:
        """The front starts its children by their paths, so each has an emulator in its place."""
        emulator = "qemu-aarch64", "-L", bare("arm64")
        for child in ("inferd-runner", "inferd-decoder"):
            write_launcher(tmp_path / "home" / child, *emulator, build / child)
        front = shutil.copy(build / INFERD.name, tmp_path / "home")
        check_each_kind(serve, write_launcher(tmp_path / "inferd", *emulator, front), tmp_path)
