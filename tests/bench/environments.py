"""Each peer's own Python environment, installed when it is first needed."""

import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from . import ROOT, Unavailable

HOME = (ROOT / ".deps/peers").resolve()
INSTALL_SECONDS = 900


@dataclass(frozen=True)
class Environment:
    folder: Path

    def program(self, name: str) -> Path:
        return self.folder / "bin" / name

    @property
    def packages(self) -> Path:
        return Path(sysconfig.get_path("purelib", "posix_prefix", {"base": str(self.folder)}))

    def version(self, package: str) -> str:
        found = distributions(name=package, path=[str(self.packages)])
        return next((distribution.version for distribution in found), "absent")


def requirements_of(name: str) -> Path:
    return ROOT / f"tests/requirements-bench-{name}.txt"


def install(name: str) -> Environment:
    folder, requirements = HOME / name, requirements_of(name)
    print(f"bench: installing {requirements.relative_to(ROOT)}", file=sys.stderr)
    pip = [str(folder / "bin/python"), "-m", "pip", "install", "--quiet"]
    for command in [
        [sys.executable, "-m", "venv", "--clear", str(folder)],
        [*pip, "--disable-pip-version-check", "--requirement", str(requirements)],
    ]:
        done = subprocess.run(command, capture_output=True, text=True, timeout=INSTALL_SECONDS)
        if done.returncode != 0:
            raise Unavailable(f"could not install {requirements.name}: {done.stderr[-400:]}")
    (folder / "installed.txt").write_text(requirements.read_text())
    return Environment(folder)


def installed(name: str) -> Environment | None:
    """The environment keeps a copy of the requirements that it has installed in full."""
    copy = HOME / name / "installed.txt"
    current = copy.exists() and copy.read_text() == requirements_of(name).read_text()
    return Environment(HOME / name) if current else None


def environment(name: str) -> Environment:
    return installed(name) or install(name)
