"""The device under test: how inferd is started on it, and how busy it is."""

import ctypes
import json
import os
import statistics
import threading
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from harness.providers import Provider, real_cuda

from . import Settings


def provider_of(settings: Settings) -> Provider:
    if settings.device == "cuda":
        return real_cuda()
    return Provider(settings.device, ("--runtime", settings.runtime))


@dataclass(frozen=True)
class Machine:
    """What a runner was seen to use, so that the others that are timed can use the same."""

    uuid: str
    provider_library: str
    cuda_folders: list[str]

    def save(self, settings: Settings) -> None:
        Path(settings.scratch, "machine.json").write_text(json.dumps(asdict(self)))

    @staticmethod
    def load(settings: Settings) -> "Machine":
        file = Path(settings.scratch, "machine.json")
        assert file.exists(), "inferd does not serve on this device: see the step 'doctor'"
        return Machine(**json.loads(file.read_text()))

    def environment(self) -> dict[str, str]:
        folders = filter(None, [os.environ.get("LD_LIBRARY_PATH"), *self.cuda_folders])
        software = {"ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": "1"}
        return os.environ | software | {"LD_LIBRARY_PATH": ":".join(folders)}


class Utilisation:
    """NVML's share of the time in which a kernel ran, read ten times a second from now on."""

    def __init__(self, uuid: str) -> None:
        self._samples: list[tuple[float, int]] = []
        if uuid.startswith("GPU-"):
            threading.Thread(target=self._sample, args=[uuid], daemon=True).start()

    def _sample(self, uuid: str) -> None:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
        gpu, percent = ctypes.c_void_p(), (ctypes.c_uint * 2)()
        if nvml.nvmlInit_v2() or nvml.nvmlDeviceGetHandleByUUID(uuid.encode(), ctypes.byref(gpu)):
            return
        while nvml.nvmlDeviceGetUtilizationRates(gpu, percent) == 0:
            self._samples.append((time.monotonic(), percent[0]))
            time.sleep(0.1)

    def over_the_last(self, seconds: float) -> float | None:
        """The median, in percent."""
        since = time.monotonic() - seconds
        recent = [percent for when, percent in self._samples if when >= since]
        return statistics.median(recent) if recent else None
