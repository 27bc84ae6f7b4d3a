"""The models that are served, one of which keeps getting new versions."""

import shutil
from pathlib import Path

from harness.models import STALLING, adder, write_folder, write_model
from harness.places import FATAL_MODELS, MODELS

STEADY = ["gather", "identity_bytes", "identity_matrix", "luma_nchw", "luma_nhwc", "slow_loop"]
# Adds its own version to its input.
CHANGING = "changing"


class Repository:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.version = 0
        for model in [*(MODELS / name for name in STEADY), FATAL_MODELS / "int_div"]:
            shutil.copytree(model, folder / model.name)
        write_folder(folder / "stalling", STALLING, {"batching": "on"})
        self.publish()
        self.model_count = len(list(folder.iterdir()))

    def publish(self, whole: bool = True) -> None:
        """The next version of the changing model, or its first half."""
        self.version += 1
        file = write_model(self.folder / CHANGING / ".next/model.onnx", adder(self.version))
        if not whole:
            file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
        file.parent.rename(self.folder / CHANGING / str(self.version))

    def withdraw(self, version: int) -> None:
        shutil.rmtree(self.folder / CHANGING / str(version))
