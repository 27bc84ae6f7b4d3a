"""Reads what the libraries of runtime/ note of a runner's calls, and flips their switches."""

import json
from dataclasses import dataclass
from pathlib import Path

from harness.places import STAND_INS


@dataclass(frozen=True)
class Call:
    name: str
    process: int
    thread: int
    stack: int  # the size of that thread's stack
    gpu: str  # the process's CUDA_VISIBLE_DEVICES
    subject: str  # the address of the session or the environment, or the call's argument


class Recorder:
    """Start inferd with `args` and `env` to have it record."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / "calls.jsonl"
        self._file.touch()
        self.args = ("--runtime", STAND_INS / "cpu/librecorder.so")
        self.env = {"RECORDER_FILE": str(self._file), "STAND_IN_SWITCHES": str(folder)}

    def turn_on(self, switch: str) -> None:
        """NAME, or NAME.SCOPE for one GPU or model."""
        (self._folder / switch).touch()

    def turn_off(self, switch: str) -> None:
        (self._folder / switch).unlink()

    def calls(self, *names: str) -> list[Call]:
        """Those with any of the names, or all."""
        *lines, _unfinished = self._file.read_text().split("\n")
        calls = [Call(**json.loads(line)) for line in lines]
        return [call for call in calls if not names or call.name in names]

    def count(self, name: str) -> int:
        return len(self.calls(name))

    def sessions(self) -> list[list[Call]]:
        """The calls on each session of a model, in order."""
        lives: list[list[Call]] = []
        latest: dict[tuple[int, str], list[Call]] = {}
        for call in self.calls():
            key = call.process, call.subject
            if call.name == "CreateSession":  # perhaps at the address of a released one
                latest[key] = []
                lives.append(latest[key])
            if call.name == "CreateSessionFromArray":  # the proof of a device
                latest[key] = []
            if call.name in ("CreateSession", "Run", "ReleaseSession"):
                latest[key].append(call)
        return lives


def check_teardown(recorder: Recorder, sessions: int) -> None:
    """Each session lived and ended on a thread of its own, and then the environment ended."""
    calls, lives = recorder.calls(), recorder.sessions()
    assert (recorder.count("CreateEnv"), recorder.count("ReleaseEnv")) == (1, 1)
    assert calls[-1].name == "ReleaseEnv"

    assert len(lives) == sessions
    for life in lives:
        assert [call.name for call in life if call.name != "Run"] == [
            "CreateSession",
            "ReleaseSession",
        ]
        assert life[-1].name == "ReleaseSession"
        assert len({call.thread for call in life}) == 1
    workers = {life[0].thread for life in lives}
    assert len(workers) == sessions
    assert calls[-1].thread not in workers
