"""The steps that ask whether inferd works: on this device at all, for long, and after a kill."""

import signal
import time
from pathlib import Path

import numpy as np
import onnxruntime
import psutil

from harness.models import CONVOLUTIONS, write_folder
from harness.places import EXAMPLES
from harness.protocol import Request, fp32
from harness.waiting import wait_for

from . import Settings, record
from .machine import Machine, provider_of
from .models import Model, check_answer

SESSIONS_PER_LOAD = 4
DIGITS = EXAMPLES / "models/digits"


def doctor(settings: Settings) -> None:
    provider = provider_of(settings)
    result = provider.run("doctor")
    record("doctor", text=result.stdout + result.stderr)
    assert result.returncode == 0, f"{provider.device} is not usable"

    with provider.serving(DIGITS) as server:
        server.infer("digits", Request((EXAMPLES / "digit.json").read_bytes())).outputs()
        [info] = [s.labels for s in server.metrics().samples if s.name == "inferd_device_info"]
        files = {Path(m.path) for runner in server.runners() for m in runner.memory_maps()}
    record("device", description=info["description"])
    name = f"libonnxruntime_providers_{settings.device}.so"
    library = next((f for f in files if f.name == name), Path(settings.runtime).with_name(name))
    folders = {str(f.parent) for f in files if f.name.startswith(("libcu", "libnvrtc"))}
    Machine(info["uuid"], str(library), sorted(folders)).save(settings)


def holdings(runner: psutil.Process) -> dict[str, float]:
    return {
        "threads": runner.num_threads(),
        "descriptors": runner.num_fds(),
        "MiB": runner.memory_info().rss >> 20,
    }


def sessions(settings: Settings) -> None:
    """Loads, runs and unloads a model over and over, in one runner."""
    repository = Path(settings.scratch, "sessions")
    options = {"instances": SESSIONS_PER_LOAD, "batching": "off", "capture": "on"}
    model = Model(write_folder(repository / "churn", CONVOLUTIONS, options))
    write_folder(repository / "resident", CONVOLUTIONS)
    on_cpu = onnxruntime.InferenceSession(model.file)
    explicit = "--model-control-mode=explicit", "--load-model=resident"
    held = []

    with provider_of(settings).serving(repository, *explicit) as server:
        [runner] = server.runners()
        for load in range(1, settings.sessions // SESSIONS_PER_LOAD + 1):
            inputs = {
                "input0": fp32(np.random.default_rng(load).normal(load % 5, 1, (1, 3, 16, 16)))
            }
            assert (reply := server.post("/v2/repository/models/churn/load")).status == 200, reply
            check_answer(server.infer("churn", inputs).output(), on_cpu.run(None, inputs)[0])
            assert list(server.devices("churn")) == [f"{settings.device}:0"], "it left the GPU"
            assert (reply := server.post("/v2/repository/models/churn/unload")).status == 200, reply
            assert server.restarts() == 0, "the runner died"
            held.append(holdings(runner))
            record("sessions", count=load * SESSIONS_PER_LOAD, first=held[0], last=held[-1])
        logged = len(server.log)
        status = server.stop()
        complaints = [word for word in (" error ", " warning ") if word in server.log[logged:]]
    record("exit", is_clean=status == 0 and not complaints)
    assert status == 0 and not complaints, f"the exit was not clean: status {status}"


def recovery(settings: Settings) -> None:
    """From a signal to the runner until ResNet-50, with default settings, answers on the GPU."""
    provider, model = provider_of(settings), Model(settings.models / "resnet50-fp32")
    (x, y), *_ = model.samples()
    with provider.serving(
        model.folder, f"--max-batch={settings.rows(model.folder.name)}"
    ) as server:
        for number in (signal.SIGKILL, signal.SIGSEGV):
            check_answer(server.infer(model.folder.name, {"x": x}, binary=True).output(), y)
            restarts, started = server.restarts(), time.monotonic()
            for runner in server.runners():
                runner.send_signal(number)
            wait_for(lambda: server.restarts() > restarts, "the restart")  # noqa: B023
            check_answer(server.infer(model.folder.name, {"x": x}, binary=True).output(), y)
            seconds = time.monotonic() - started
            assert list(server.devices(model.folder.name)) == [provider.device], "it left the GPU"
            record("recovery", signal=number.name, seconds=seconds)
