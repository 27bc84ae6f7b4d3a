"""Other distributions' files, as scripts/distributions.sh lays them out, and programs that run in
them on this machine's kernel and network. Both take root."""

import os
import shlex
from pathlib import Path

import pytest

from harness.places import DEPS, program
from harness.tools import output_of

DISTRIBUTIONS = DEPS / "distributions"
AN_HOUR = 3600
PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def bare(name: str) -> Path:
    if os.geteuid() != 0 or not (DISTRIBUTIONS / name).exists():
        pytest.skip(f"needs root, and .deps/distributions/{name}")
    return (DISTRIBUTIONS / name).resolve()


def write_launcher(file: Path, *command: object) -> Path:
    """A program that becomes `command`, so that its signals and its children are that one's."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    file.chmod(0o755)
    return file


class Tree:
    def __init__(self, root: Path, name: str) -> None:
        """A copy of the bare system, unless `root` is one already."""
        self.root = root
        if not root.exists():
            output_of("cp", "--archive", bare(name), f"{root}.partial")
            Path(f"{root}.partial").rename(root)

    def entry(self, *shared: Path, hidden: tuple[str, ...] = ()) -> list[str]:
        """What starts a command in it. The mounts end with that command."""
        mounts = [
            ["mount", "--rbind", f"/{name}", f"{self.root}/{name}"] for name in ("dev", "sys")
        ]
        mounts += [["mount", "-t", "proc", "proc", f"{self.root}/proc"]]
        mounts += [["mount", "-t", "tmpfs", "none", f"{self.root}{folder}"] for folder in hidden]
        for folder in shared:
            Path(f"{self.root}{folder}").mkdir(parents=True, exist_ok=True)
            mounts += [["mount", "--bind", str(folder), f"{self.root}{folder}"]]
        enter = shlex.join([program("unshare"), f"--root={self.root}"])
        script = "; ".join([*map(shlex.join, mounts), f'exec {enter} "$@"'])
        return [program("unshare"), "--mount", "sh", "-ec", script, "sh"]

    def shell(self, script: str) -> str:
        env = {"PATH": PATH, "DEBIAN_FRONTEND": "noninteractive"}
        return output_of(*self.entry(), "sh", "-ec", script, env=env, timeout=AN_HOUR)

    def install(self, *packages: str) -> None:
        install = "apt-get -qq install --no-install-recommends -o Dpkg::Options::=--force-unsafe-io"
        self.shell(f"apt-get -qq update; {install} {shlex.join(packages)}")
