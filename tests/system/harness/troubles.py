"""A disk that stalls, and the limit on processes, through runtime/troubles.c."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.places import STAND_INS
from harness.process import SANITIZER_OPTIONS
from harness.waiting import wait_for


class Troubles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.env = {
            "TROUBLES": str(folder),
            "LD_PRELOAD": str(STAND_INS / "preload/libtroubles.so"),
            "ASAN_OPTIONS": SANITIZER_OPTIONS["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
        }

    @contextmanager
    def _during(self, name: str, text: str) -> Iterator[None]:
        (self.folder / "draft").write_text(text)
        (self.folder / "draft").rename(self.folder / name)
        try:
            yield
        finally:
            (self.folder / name).unlink()

    @contextmanager
    def stalling(self, part: object) -> Iterator[None]:
        """Whoever opens a path that contains `part` waits until the end of the block."""
        (self.folder / "stalled").unlink(missing_ok=True)
        with self._during("stall", str(part)):
            yield

    def await_stall(self) -> None:
        wait_for((self.folder / "stalled").exists, "something to wait for the disk")

    @contextmanager
    def at_process_limit(self, *programs: str) -> Iterator[None]:
        """By default for the front and its runners alike."""
        with self._during("limit", f" {' '.join(programs or ['inferd', 'inferd-runner'])} "):
            yield
