"""inferd, built and installed on other distributions, and built for arm64.

`./dev test --distributions`. It takes the last commit. The builds stay in .deps/distributions, so a
second run builds only what has changed.
"""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.each_kind import check_each_kind
from harness.places import BUILD, ROOT, build_setting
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


@pytest.fixture(scope="module")
def arm64() -> Path:
    """The build."""
    libraries, clone = bare("arm64"), DISTRIBUTIONS.resolve() / "arm64-builder"
    clone_into(clone)
    output_of(
        *("cmake", "--preset=release", f"--toolchain={clone}/cmake/Arm64.cmake"),
        *(f"-DCMAKE_SYSROOT={libraries}", "-DINFERD_WERROR=ON"),
        f"-DONNXRUNTIME_INCLUDE_DIR={build_setting('ONNXRUNTIME_INCLUDE_DIR')}",
        f"-DONNXRUNTIME_LIBRARY={bare('arm64-onnxruntime')}/lib/libonnxruntime.so",
        cwd=clone,
    )
    output_of("cmake", "--build", clone / "build", timeout=AN_HOUR)
    return clone / "build"


def emulated(program: object) -> tuple[object, ...]:
    return "qemu-aarch64", "-cpu", "neoverse-n1", "-L", bare("arm64"), program


@pytest.mark.parametrize("module", ["cutout", "resize", "pixels_to_tensor"])
def test_the_loops_over_pixels_are_in_neon(arm64: Path, module: str) -> None:
    [file] = arm64.glob(f"image/**/{module}.c.o")
    code = output_of("aarch64-linux-gnu-objdump", "--disassemble", file)
    assert re.search(r"\t(f?mul|f?mla|[su]mlal?|umull)2?\tv\d+\.(4s|8h)", code)


def test_the_unit_tests_pass_on_arm64(arm64: Path) -> None:
    ctest = "ctest", "--preset=release", "--no-tests=error"
    assert "100% tests passed" in output_of(*ctest, cwd=arm64.parent, timeout=AN_HOUR)


def test_pixels_on_arm64_are_the_same_as_here(arm64: Path) -> None:
    """Files need not be, since ISA-L compresses differently there."""

    def checksums(*command: object) -> list[str]:
        lines = output_of(*command, ROOT / "tests/data/images/wide-gamut.jpg").splitlines()
        return [line for line in lines if not line.startswith("file")]

    program = "tests/twins/twin_vector"
    assert checksums(*emulated(arm64 / program)) == checksums(BUILD / program) != []


def test_each_kind_of_task_on_arm64(serve: Serve, arm64: Path, tmp_path: Path) -> None:
    """The front starts its children by their paths, so each has a launcher in its place."""
    for child in ("inferd-runner", "inferd-decoder"):
        write_launcher(tmp_path / "home" / child, *emulated(arm64 / child))
    front = shutil.copy(arm64 / "inferd", tmp_path / "home")
    check_each_kind(serve, write_launcher(tmp_path / "inferd", *emulated(front)), tmp_path)
