"""Reads what runtime/recorder.c notes of a runner's calls into ONNX Runtime."""

import json
from dataclasses import dataclass
from pathlib import Path

from harness.places import BUILD


@dataclass(frozen=True)
class Call:
    name: str
    process: int
    thread: int
    stack: int  # the size of that thread's stack
    subject: str  # the address of the session or the environment


class Recorder:
    """Start inferd with `args` and `env` to have it record."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.args = ("--runtime", BUILD / "tests/librecorder.so")
        self.env = {"RECORDER_FILE": str(file)}

    def calls(self) -> list[Call]:
        return [Call(**json.loads(line)) for line in self._file.read_text().splitlines()]

    def count(self, name: str) -> int:
        return sum(call.name == name for call in self.calls())

    def sessions(self) -> list[list[Call]]:
        """The calls on each session, in order."""
        lives: list[list[Call]] = []
        latest: dict[tuple[int, str], list[Call]] = {}
        for call in self.calls():
            key = call.process, call.subject
            if call.name == "CreateSession":  # perhaps at the address of a released one
                latest[key] = []
                lives.append(latest[key])
            if call.name in ("CreateSession", "Run", "ReleaseSession"):
                latest[key].append(call)
        return lives
