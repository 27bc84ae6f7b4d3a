"""Tests and times inferd on this host's first GPU, and writes OUT/report.md and a log of each step.

The exit status is 1 if a step failed. A missed goal is only reported.
"""

import argparse
import importlib.util
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from . import KIT, MODELS, PATH_FLAGS, PROGRAMS, Settings
from .report import write_report
from .supervisor import Stage, Step, run_stages

# Kept back from --minutes, for stopping the last step and removing the models.
SPARE_SECONDS = 15

TESTS = ["providers", "request_cases", "run_paths"]
CUDA_TESTS = ["gpus", "gpu_renewal"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--device", choices=["cuda", "webgpu"], default="cuda")
    parser.add_argument(
        "--runtime",
        type=Path,
        default=PROGRAMS / "onnxruntime/libonnxruntime.so",
        help="another ONNX Runtime than the kit's, which is for compute capability 9.0 alone",
    )
    parser.add_argument("--minutes", type=float, default=8, help="the most that it may take (8)")
    parser.add_argument("--only", metavar="WORD", help="of the tests and timings, those so named")
    parser.add_argument("--small", action="store_true", help="small models, to try the kit itself")
    options = parser.parse_args()
    if not 1 <= options.minutes <= 600:
        parser.error("--minutes must be from 1 to 600")
    return options


def test_step(name: str, settings: Settings) -> Step:
    selection = ["--gpu"] if settings.device == "cuda" else ["-k", settings.device]
    options = ["--verbose", "--tb=short", "-p", "no:cacheprovider", f"--rootdir={KIT}"]
    files = [f"--basetemp={settings.scratch}/{name}", f"{KIT}/tests/system/test_{name}.py"]
    return Step(f"test {name}", ["pytest", *selection, *options, *files])


def plan(settings: Settings, only: str | None) -> list[Stage]:
    """What the goals need comes first. Whatever is timed has the machine to itself."""

    def step(*words: str) -> Step:
        return Step(" ".join(words), ["gpu_kit.step", settings.as_json(), *words])

    def timings(model: str) -> list[Stage]:
        served = [
            Stage(10 if path == "plain" else 15, [step("serve", model, path)])
            for path in PATH_FLAGS
        ]
        return [*served, Stage(16, [step("in-process", model)])]

    tests = TESTS + (CUDA_TESTS if settings.device == "cuda" else [])
    stages = [
        Stage(100, [*(test_step(name, settings) for name in tests), step("sessions")]),
        Stage(18, [step("recovery")]),
        *(stage for model in MODELS for stage in timings(model)),
        Stage(30, [step("pytorch")]),
    ]
    chosen = [Stage(s.seconds, [t for t in s.steps if (only or "") in t.name]) for s in stages]
    return [Stage(35, [step("doctor"), step("models")]), *(s for s in chosen if s.steps)]


def set_variables(settings: Settings) -> None:
    os.environ[f"{settings.device.upper()}_RUNTIME"] = settings.runtime
    os.environ["TMPDIR"] = settings.scratch
    os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    # inferd looks there for the CUDA libraries that came with PyTorch.
    if nvidia := importlib.util.find_spec("nvidia"):
        for folder in nvidia.submodule_search_locations or []:
            os.environ["PYTHONPATH"] += f":{Path(folder).parent}"


def main() -> int:
    started, options = time.monotonic(), parse_arguments()
    (options.out / "logs").mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="gpu-kit-", ignore_cleanup_errors=True) as scratch:
        settings = Settings(options.device, str(options.runtime.resolve()), scratch, options.small)
        set_variables(settings)
        stages = plan(settings, options.only)
        steps = [step for stage in stages for step in stage.steps]
        deadline = started + 60 * options.minutes - SPARE_SECONDS
        for _ in run_stages(stages, options.out / "logs", deadline):
            write_report(options.out / "report.md", settings, steps, time.monotonic() - started)
    print(f"The report is {options.out / 'report.md'}")
    return 0 if all(step.outcome == "passed" for step in steps) else 1


sys.exit(main())
