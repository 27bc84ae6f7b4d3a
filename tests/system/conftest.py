"""The fixtures. INFERD_BUILD names the build to test; by default it is build/."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness.places import EXAMPLES, INFERD, MODELS  # noqa: E402
from harness.process import Serve, Server, serving  # noqa: E402
from harness.recorder import Recorder  # noqa: E402


def pytest_report_header() -> str:
    return f"testing: {INFERD}"


def pytest_sessionstart() -> None:
    if not INFERD.exists():
        raise pytest.UsageError(f"{INFERD} does not exist; run ./dev test, which builds it")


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
def recorder(tmp_path: Path) -> Recorder:
    return Recorder(tmp_path / "calls.jsonl")
