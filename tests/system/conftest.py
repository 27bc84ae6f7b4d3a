"""The fixtures. INFERD_BUILD names the build to test; by default it is build/."""

from collections.abc import Iterator
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("harness")

from harness.places import EXAMPLES, INFERD, MODELS, is_sanitized  # noqa: E402
from harness.process import Serve, Server, serving  # noqa: E402
from harness.providers import (  # noqa: E402
    CUDA_PROVIDERS,
    GPU_PROVIDERS,
    PROVIDERS,
    Provider,
    find_provider,
    real_cuda,
)
from harness.recorder import Recorder  # noqa: E402
from harness.stand_in import StandInGpus  # noqa: E402
from harness.troubles import Troubles  # noqa: E402

# Tests with one of these marks run only when the option of that name is given, and then alone.
TARGETS = {
    "gpu": "real NVIDIA GPUs",
    "cuda_libraries": "the real CUDA libraries",
    "gpu_kit": "minutes, to try the archive of ./dev gpu-kit",
    "exports": "torch and the hub",
    "clients": "other projects' clients and exporters",
    "ocr": "RapidOCR, and minutes",
    "containers": "minutes, to build images and start a Kubernetes API server",
    "distributions": "root and many minutes, to build on other systems",
}
# These begin first, or one worker would be left with them at the end.
LONGEST = {"page", "providers", "run_paths", "openapi", "endurance", "repository_faults", "manual"}
# These take long and mostly start processes, so under a sanitizer they run only with --all.
SELDOM_SANITIZED = {
    "cutout_reruns",
    "device_choice",
    "endurance",
    "fairness",
    "gpu_calls",
    "gpu_paths",
    "hangs",
    "log",
    "manual",
    "onnx_suite",
    "pull_transfer",
    "repository_faults",
    "warm_up",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--all", action="store_true", help="leave no slow file out under a sanitizer")
    for mark, need in TARGETS.items():
        flag = "--" + mark.replace("_", "-")
        parser.addoption(flag, action="store_true", help=f"run only the tests that need {need}")


def pytest_configure(config: pytest.Config) -> None:
    for mark, need in TARGETS.items():
        config.addinivalue_line("markers", f"{mark}: needs {need}")


def subject(item: pytest.Item) -> str:
    return item.path.stem.removeprefix("test_")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    asked = {mark for mark in TARGETS if config.getoption(mark)}
    items[:] = [i for i in items if asked == {m.name for m in i.iter_markers()} & TARGETS.keys()]
    items.sort(key=lambda item: subject(item) not in LONGEST)
    if is_sanitized() and not config.getoption("all"):
        for item in items:
            if subject(item) in SELDOM_SANITIZED:
                item.add_marker(pytest.mark.skip(reason="under a sanitizer, it needs --all"))


def pytest_report_header() -> str:
    return f"testing: {INFERD}"


def pytest_sessionstart(session: pytest.Session) -> None:
    if not INFERD.exists():
        raise pytest.UsageError(f"{INFERD} does not exist; run ./dev test, which builds it")
    if session.config.getoption("gpu"):
        report = real_cuda().run("doctor")
        if report.returncode:
            pytest.exit(f"there is no usable GPU\n{report.stdout}{report.stderr}", returncode=1)


@pytest.fixture(scope="session")
def server() -> Iterator[Server]:
    """The models of tests/data and of examples/, with default options. Tests must not harm it."""
    with serving(MODELS, EXAMPLES / "models") as shared:
        yield shared


@pytest.fixture
def serve() -> Iterator[Serve]:
    """Starts servers that are the test's own."""
    with ExitStack() as servers:
        yield lambda *args, **options: servers.enter_context(serving(*args, **options))


@pytest.fixture
def recorder(tmp_path_factory: pytest.TempPathFactory) -> Recorder:
    return Recorder(tmp_path_factory.mktemp("recorder"))


@pytest.fixture
def troubles(tmp_path_factory: pytest.TempPathFactory) -> Troubles:
    return Troubles(tmp_path_factory.mktemp("troubles"))


@pytest.fixture
def gpus(tmp_path_factory: pytest.TempPathFactory) -> Iterator[StandInGpus]:
    stand_in = StandInGpus(tmp_path_factory.mktemp("gpus"))
    yield stand_in
    assert {call.subject for call in stand_in.calls("Misuse")} == set()


@pytest.fixture(scope="session", params=PROVIDERS)
def provider(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Provider:
    """Each that the machine has."""
    return find_provider(request.param, tmp_path_factory.mktemp("provider"))


@pytest.fixture(scope="session", params=CUDA_PROVIDERS)
def cuda(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Provider:
    """The stand-in, or under --gpu the real thing."""
    return find_provider(request.param, tmp_path_factory.mktemp("cuda"))


@pytest.fixture(scope="session", params=GPU_PROVIDERS)
def gpu(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Provider:
    """Each that has device buffers and graphs."""
    return find_provider(request.param, tmp_path_factory.mktemp("gpu"))
