"""The providers that this machine has, and how inferd is started on each."""

import os
import shlex
import shutil
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from subprocess import CompletedProcess

import pytest

from harness.doctor import Report
from harness.places import BUILD, DEPS, INFERD, is_sanitized, program
from harness.process import SANITIZER_OPTIONS, Environment, Server, run, serving
from harness.stand_in import StandInGpus

# `./dev test` names the build that fits the machine.
CUDA_RUNTIME = Path(
    os.environ.get("CUDA_RUNTIME", DEPS / "cuda13/onnxruntime-1.32.0/lib/libonnxruntime.so")
)

CUDA_PROVIDERS = ["stand_in", pytest.param("cuda", marks=pytest.mark.gpu)]
GPU_PROVIDERS = [*CUDA_PROVIDERS, "webgpu"]
PROVIDERS = ["cpu", *GPU_PROVIDERS, "openvino"]

# The models of tests/data that a provider cannot serve, by provider.
LIMITS = {
    "openvino": {
        "empty_if": "OpenVINO cannot load a zero-sized tensor inside If",
        "optional_bias": "OpenVINO cannot load an input with a default value",
        "identity_int64": "OpenVINO computes in 32 bits, so larger integers are refused",
        **dict.fromkeys(
            ["identity_bytes", "identity_all", "zipmap_string"],
            "OpenVINO mishandles strings, so models with them are refused",
        ),
        "allocate": "OpenVINO does not say that a huge tensor failed to be allocated",
    }
}


@dataclass(frozen=True)
class Provider:
    name: str  # as --device takes it
    args: tuple[object, ...] = ()
    env: Environment = field(default_factory=dict)
    inferd: Path = INFERD
    computes_on_cpu: bool = False  # with ONNX Runtime's own kernels

    @property
    def device(self) -> str:
        """Its first, which is the one that is used unless a test passes --device."""
        return "cpu" if self.name == "cpu" else f"{self.name}:0"

    @property
    def limits(self) -> dict[str, str]:
        return LIMITS.get(self.name, {})

    def with_env(self, **variables: str) -> "Provider":
        return replace(self, env={**self.env, **variables})

    def _arguments(self, args: tuple[object, ...]) -> list[object]:
        return [*(() if "--device" in args else ("--device", self.device)), *self.args, *args]

    def serving(self, *args: object) -> AbstractContextManager[Server]:
        return serving(*self._arguments(args), env=self.env, inferd=self.inferd)

    def run(self, command: str, *args: object) -> CompletedProcess[str]:
        return run(command, *self._arguments(args), env=self.env, inferd=self.inferd)

    def doctor(self, *args: object) -> Report:
        return Report(self.run("doctor", "--json", *args))


def real_cuda() -> Provider:
    """As `./dev run --gpu` sets it up."""
    # The driver maps memory in the range that AddressSanitizer keeps out of bounds.
    env = {"ASAN_OPTIONS": SANITIZER_OPTIONS["ASAN_OPTIONS"] + ":protect_shadow_gap=0"}
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        env["CUDA_VISIBLE_DEVICES"] = os.environ["CUDA_VISIBLE_DEVICES"]
    return Provider("cuda", ("--runtime", CUDA_RUNTIME), env)


def plugin(name: str) -> Provider:
    if is_sanitized():
        pytest.skip("the plugins and their drivers are not built for sanitizers")
    runtimes = list(DEPS.glob(f"{name}/onnxruntime/capi/libonnxruntime.so.*"))
    if not runtimes:
        pytest.skip(f"the {name} plugin is not installed")
    return Provider(name, ("--runtime", runtimes[0]))


def lavapipe() -> Provider:
    """WebGPU with no Vulkan device but a software one."""
    manifest = DEPS / "lavapipe/icd.json"
    if not manifest.exists():
        pytest.skip("conda-forge's lavapipe is not installed")
    return plugin("webgpu").with_env(VK_ICD_FILENAMES=str(manifest))


def webgpu() -> Provider:
    if runtime := os.environ.get("WEBGPU_RUNTIME"):
        return Provider("webgpu", ("--runtime", runtime))
    if (DEPS / "lavapipe").exists():
        return lavapipe()
    provider = plugin("webgpu")
    if not provider.doctor().usable:
        pytest.skip("the system has no Vulkan driver that WebGPU accepts")
    return provider


def openvino(folder: Path) -> Provider:
    """It offers no device on another maker's CPU, so there the runner gets an emulated one."""
    provider = plugin("openvino")
    if "GenuineIntel" in Path("/proc/cpuinfo").read_text():
        return provider
    cpu = "Haswell-noTSX,-pcid,-x2apic,-tsc-deadline,-invpcid"
    command = shlex.join([program("qemu-x86_64"), "-cpu", cpu, str(BUILD / "inferd-runner")])
    runner = folder / "inferd-runner"
    runner.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    runner.chmod(0o755)
    return replace(provider, inferd=Path(shutil.copy(INFERD, folder)))


def find_provider(name: str, folder: Path) -> Provider:
    """Skips the test if the machine lacks it. `folder` is for its own use."""
    match name:
        case "stand_in":
            gpus = StandInGpus(folder)
            return Provider("cuda", gpus.args, gpus.having(2), computes_on_cpu=True)
        case "cuda":
            return real_cuda()
        case "webgpu":
            return webgpu()
        case "openvino":
            return openvino(folder)
    return Provider("cpu", computes_on_cpu=True)
