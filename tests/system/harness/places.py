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
OUTSIDE = os.environ.get("INFERD_TEST_DATA")


def is_sanitized() -> bool:
    """Or otherwise slowed and swollen by instruments."""
    cache = BUILD / "CMakeCache.txt"
    return cache.exists() and bool(re.search("SANITIZE:STRING=.|--coverage", cache.read_text()))


def build_setting(name: str) -> str:
    [value] = re.findall(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)
    return str(value)


def outside(name: str) -> Path:
    """Other people's model or photo. The project holds none, so the test may be skipped."""
    if not OUTSIDE or not (path := Path(OUTSIDE, name).resolve()).exists():
        pytest.skip(f"INFERD_TEST_DATA names no folder with {name}")
    return path


def photographs() -> list[Path]:
    """The project's own, and any from outside."""
    others = Path(OUTSIDE).resolve().glob("photos/*.png") if OUTSIDE else ()
    return [EXAMPLES / "product.jpg", *sorted(others)]


def program(name: str) -> str:
    """Another project's program. The test is skipped where it is not installed."""
    path = shutil.which(name) or shutil.which(name, path=DEPS / "bin")
    if not path:
        pytest.skip(f"{name} is not installed")
    return path
