"""Tests and times inferd on a GPU host that has no network. `./dev gpu-kit` packs it.

__main__.py plans the steps, supervisor.py runs each in a process of its own (step.py), and
report.py writes what they recorded. Those three load no library that a GPU could hang.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

KIT = Path(__file__).resolve().parents[2]
PROGRAMS = KIT / "lib/inferd"

MODELS = ["resnet50-fp32", "resnet50-fp16", "unet", "transformer"]
PATH_FLAGS = {
    "captured": ["--graph-capture=on"],
    "bound": ["--graph-capture=off"],
    "plain": ["--device-buffers=false"],
}

Record = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    device: str  # cuda or webgpu
    runtime: str
    scratch: str
    small: bool

    @property
    def models(self) -> Path:
        return Path(self.scratch, "models")

    @property
    def connections(self) -> int:
        return 4 if self.small else 64

    @property
    def sessions(self) -> int:
        return 12 if self.small else 1000

    @property
    def seconds(self) -> int:
        """Of each timing."""
        return 1 if self.small else 2

    def rows(self, model: str) -> int:
        """Of a full batch. Two instances share the connections."""
        return min(self.connections // 2, 8 if model == "unet" else 32)

    def as_json(self) -> str:
        return json.dumps(asdict(self))


def record(kind: str, **fields: object) -> None:
    """Tells the report. It goes to the step's log at once, and so outlasts a crash or a hang."""
    print("\nRECORD", json.dumps({"kind": kind, **fields}), flush=True)
