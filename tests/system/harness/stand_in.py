"""A machine with NVIDIA GPUs, played by the libraries of runtime/."""

import shutil
from pathlib import Path

import psutil
import pytest

from harness.places import STAND_INS, build_setting
from harness.protocol import Tensors, fp32
from harness.recorder import Recorder

# For identity_fp32 and adder(). They have these effects on a stand-in GPU, and none on the CPU.
POISONING: Tensors = {"input0": fp32([666001])}
CRASHING: Tensors = {"input0": fp32([666002])}
REJECTED: Tensors = {"input0": fp32([666003])}
GREEDY: Tensors = {"input0": fp32([666004])}
UPSETTING: Tensors = {"input0": fp32([666005])}


def uuid(gpu: int) -> str:
    return "GPU-" + "-".join(f"a{gpu}" * size for size in (4, 2, 2, 2, 6))


class StandInGpus(Recorder):
    """Start inferd with `args` and `env` to give it one GPU, or with `args` and having()."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.args = ("--runtime", STAND_INS / "cuda/libcuda_build.so")
        self.env |= {"LD_LIBRARY_PATH": str(STAND_INS / "driver"), "INFERD_DEVICE": "auto"}

    def having(self, count: int, visible: str | None = None) -> dict[str, str]:
        chosen = {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible}
        return self.env | {"STAND_IN_GPUS": str(count)} | chosen

    def runner(self, gpu: int) -> psutil.Process:
        """The latest to have loaded a model on it."""
        loads = [call for call in self.calls("CreateSession") if call.gpu == str(gpu)]
        return psutil.Process(loads[-1].process)

    def remove(self, library: str) -> Path:
        """From a copy of the CUDA build, whose folder is returned."""
        copy = Path(shutil.copytree(STAND_INS / "cuda", self._folder / "cuda"))
        (copy / library).unlink()
        self.args = ("--runtime", copy / "libcuda_build.so")
        self.env |= hiding(library)
        return copy


def hiding(*libraries: str) -> dict[str, str]:
    """The variables that keep runners from finding these, even where the system has them."""
    if "thread" in build_setting("INFERD_SANITIZE"):
        pytest.skip("TSan's library cannot be loaded beside an auditor")
    return {
        "LD_AUDIT": str(STAND_INS / "audit/libhider.so"),
        "HIDDEN_LIBRARIES": " ".join(libraries),
    }
