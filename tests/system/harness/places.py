"""Where the build under test, the test data and other projects' programs are."""

import os
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("INFERD_BUILD", ROOT / "build")).resolve()
INFERD = BUILD / "inferd"
STAND_INS = BUILD / "stand-ins"
DEPS = ROOT / ".deps"
EXAMPLES = ROOT / "examples"
DATA = ROOT / "tests/data"
MODELS = DATA / "models"
FATAL_MODELS = DATA / "fatal-models"
IMAGES = DATA / "images"


def is_sanitized() -> bool:
    """Or otherwise slowed and swollen by instruments."""
    cache = BUILD / "CMakeCache.txt"
    return cache.exists() and bool(re.search("SANITIZE:STRING=.|--coverage", cache.read_text()))


def build_setting(name: str) -> str:
    [value] = re.findall(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)
    return str(value)


def shared(name: str) -> Path:
    """A real model or photo. These are kept beside the repository, so the test may be skipped."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"../shared/{name} is absent")
    return path


def program(name: str) -> str:
    """Another project's program. The test is skipped where it is not installed."""
    path = shutil.which(name) or shutil.which(name, path=DEPS / "bin")
    if not path:
        pytest.skip(f"{name} is not installed")
    return path
