"""Running the commands for files, with a model whose mask is the mean of a photo's channels."""

import subprocess
from pathlib import Path
from typing import Any

from PIL import Image

from harness.places import INFERD, MODELS
from harness.process import Environment, check_for_sanitizer_report, environment
from harness.waiting import PATIENCE

LUMA = MODELS / "luma_nchw"


def start_command(
    folder: Path, *args: object, env: Environment | None = None, **streams: Any
) -> subprocess.Popen[bytes]:
    """In `folder`. A --model among the arguments beats the usual one."""
    pipes: dict[str, Any] = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
    }
    return subprocess.Popen(
        [INFERD, *map(str, args)],
        cwd=folder,
        env=environment({"INFERD_MODEL": str(LUMA), **(env or {})}),
        start_new_session=True,
        **pipes | streams,
    )


def start_cutout(folder: Path, *args: object, **options: Any) -> subprocess.Popen[bytes]:
    return start_command(folder, "cutout", *args, **options)


def finish(process: subprocess.Popen[bytes], status: int) -> tuple[bytes, str]:
    """What it wrote to the two streams, once its exit status is checked."""
    try:
        output, errors = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    log = (errors or b"").decode(errors="replace")
    check_for_sanitizer_report(log)
    assert process.returncode == status, log
    return output, log


def cutout(folder: Path, *args: object, status: int = 0, **options: Any) -> str:
    """Its messages. It must write nothing to standard output."""
    output, log = finish(start_cutout(folder, *args, **options), status)
    assert not output
    return log


def write_photos(folder: Path, *names: str) -> None:
    """The first is 1 pixel wide, the second 2 and so on, which tells their results apart."""
    for width, name in enumerate(names, 1):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (width, 4), "white").save(folder / name)


def results(folder: Path) -> dict[str, int]:
    """The width of each cut-out below it. No unfinished file may lie there."""
    assert not list(folder.rglob(".inferd*"))
    return {str(f.relative_to(folder)): Image.open(f).width for f in folder.rglob("*_nbg*.*")}
