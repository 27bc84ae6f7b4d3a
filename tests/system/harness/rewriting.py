"""Drives graph/rewrite/ through tests/system/rewrite/, with plain ONNX Runtime as the judge."""

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnxruntime

from harness.places import BUILD

Feed = dict[str, np.ndarray]


class RefusedError(Exception):
    pass


def session(path: Path, fused: Path | None = None) -> Any:
    """What ONNX Runtime makes of the graph goes to `fused`."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    if fused:
        options.optimized_model_filepath = str(fused)
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


class Rewriter:
    def __init__(self, model: Path, precision: str, folder: Path) -> None:
        self.folder = folder
        self.coupling: str | None = None
        self.ending = ""
        self.process = subprocess.Popen(
            [BUILD / "rewrite_model", model, precision],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()
        assert self.process.returncode == 0

    def ask(self, **order: Any) -> Any:
        assert self.process.stdin
        assert self.process.stdout
        print(json.dumps(order, default=str), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline())
        if "error" in reply:
            raise RefusedError(reply["error"])
        return reply

    def calibrate(self, feeds: Iterable[Feed]) -> None:
        self.ask(probe=self.folder / "probe.onnx")
        probe = session(self.folder / "probe.onnx")
        for feed in feeds:
            probe.run(None, feed)[0].tofile(self.folder / "statistics")
            self.ask(observe=self.folder / "statistics")

    def write(self, choices: dict[str, str] | None = None) -> Path:
        """The layers that `choices` does not name get their quickest method."""
        methods = [
            (choices or {}).get(layer["name"], next(iter(layer["noise"])))
            for layer in self.ask()["layers"]
        ]
        reply = self.ask(write=self.folder / "copy.onnx", methods=methods)
        self.coupling, self.ending = reply["coupling"], reply["ending"]
        return self.folder / "copy.onnx"
