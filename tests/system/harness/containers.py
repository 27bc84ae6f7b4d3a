"""Images, built by buildah, and run with no container engine. Both take root."""

import json
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import psutil

from harness.client import HOST
from harness.places import ROOT, program
from harness.tools import DOCKER, Peer, output_of
from harness.waiting import PATIENCE

AN_HOUR = 3600

# Takes the root, the models, and then the command.
MOUNT_AND_RUN = """
mount --bind -o ro "$1" "$1"
mount --bind -o ro "$2" "$1/models"
mount --rbind /dev "$1/dev"
mount -t proc proc "$1/proc"
mount -t sysfs -o ro sysfs "$1/sys"
mount -t tmpfs tmpfs "$1/var/tmp"
shift 2
exec "$@"
"""


class Store:
    """buildah, with storage of its own."""

    def __init__(self, folder: Path, base: Path) -> None:
        self.folder = folder
        self._options = (f"--root={folder}/root", f"--runroot={folder}/run", "--storage-driver=vfs")
        container = self("from", "scratch")
        self("add", container, base, "/")
        self("commit", "--rm", container, "base")

    def __call__(self, *args: object) -> str:
        return output_of("buildah", *self._options, *args, timeout=AN_HOUR).strip()

    def build(self, target: str, *options: object) -> "Image":
        self(
            *("bud", "--isolation=chroot", "--format=docker", "--pull-never"),
            *("--build-arg=BASE=localhost/base", f"--target={target}", f"--tag={target}"),
            *(*options, f"--file={DOCKER}/Dockerfile", ROOT),
        )
        return Image(self, target)


class Image:
    def __init__(self, store: Store, name: str) -> None:
        self.config = json.loads(store("inspect", "--type=image", name))["Docker"]["config"]
        self.root = Path(store("mount", store("from", "--pull-never", name)))
        for folder in ("dev", "proc", "sys"):
            (self.root / folder).mkdir(exist_ok=True)

    def command(self, models: Path, env: Mapping[str, object], *args: str) -> list[str]:
        """As `docker run --read-only` would, but on the host's network. `args` start at argv[0]."""
        return [
            *(program("unshare"), "--mount", "--pid", "--fork", "--kill-child"),
            *("sh", "-ec", MOUNT_AND_RUN, "sh", str(self.root), str(models)),
            *("env", "-i", *self.config["Env"], *(f"{name}={env[name]}" for name in env)),
            *(program("chroot"), f"--userspec={self.config['User']}", str(self.root), *args),
        ]

    def run(self, models: Path, *args: str, **env: object) -> subprocess.CompletedProcess[str]:
        command = self.command(models, env, *args)
        return subprocess.run(command, capture_output=True, text=True, timeout=4 * PATIENCE)

    def inferd(self, models: Path, *args: str, **env: object) -> subprocess.CompletedProcess[str]:
        return self.run(models, *self.config["Entrypoint"], *args, **env)


class Container(Peer):
    init: psutil.Process
    process: subprocess.Popen[bytes]

    def __init__(self, log: Path) -> None:
        super().__init__()
        self.log = log
        self.env = {"INFERD_HOST": HOST, "INFERD_PORT": self.port}


@contextmanager
def started(image: Image, models: Path, log: Path) -> Iterator[Container]:
    """The image's own command, once it is ready."""
    container = Container(log)
    args = image.config["Entrypoint"] + image.config["Cmd"]
    with log.open("wb") as file:
        container.process = subprocess.Popen(
            image.command(models, container.env, *args), stderr=file
        )
    try:
        container.wait_for_ok("/v2/health/ready")
        [container.init] = psutil.Process(container.process.pid).children()
        yield container
    finally:
        if container.process.poll() is None:
            for init in psutil.Process(container.process.pid).children():
                init.kill()
        container.process.wait()
        print(log.read_text())
