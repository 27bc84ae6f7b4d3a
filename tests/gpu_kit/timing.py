"""Times inferd under wrk, and ONNX Runtime in process. No figure counts without a right answer."""

import json
import subprocess
import time
from pathlib import Path

import numpy as np

from harness.client import model_path
from harness.paths import path_of, runs
from harness.pictures import png_of
from harness.places import EXAMPLES
from harness.process import Server
from harness.protocol import Request, inference

from . import KIT, PATH_FLAGS, PROGRAMS, Settings, record
from .machine import Machine, Utilisation, provider_of
from .models import Model, check_answer

# One thread of wrk sends fewer ResNet-50 requests than an H100 can take.
LOAD_THREADS = 4
WARM_UP_SECONDS = 1


def check_answers(server: Server, model: Model) -> None:
    for x, y in model.samples():
        check_answer(server.infer(model.folder.name, {"x": x}, binary=True).output(), y)


def write_requests(server: Server, model: Model, folder: str) -> list[Path]:
    """Each as it goes on the wire. The U-Net is sent a photo to cut out."""
    if model.folder.name == "unet":
        route, requests = "cutout", [Request((EXAMPLES / "product.jpg").read_bytes())]
        png_of(server.post(model_path("unet", route), requests[0]), "RGBA")
    else:
        route, requests = "infer", [inference({"x": x}, binary=True) for x, _ in model.samples()]
    files = [Path(folder, f"request-{index}") for index in range(len(requests))]
    for file, request in zip(files, requests, strict=True):
        headers = {"Host": server.address, "Content-Length": len(request.body), **request.headers}
        lines = [f"POST {model_path(model.folder.name, route)} HTTP/1.1"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        file.write_bytes("\r\n".join([*lines, "", ""]).encode() + request.body)
    return files


def start_load(
    server: Server, requests: list[Path], connections: int, seconds: int
) -> subprocess.Popen[str]:
    load = [f"--threads={min(connections, LOAD_THREADS)}", f"--connections={connections}"]
    options = [f"--duration={seconds}s", "--timeout=30s", f"--script={KIT}/tests/bench/wrk.lua"]
    command = [str(PROGRAMS / "wrk"), *load, *options, server.url, "--", *map(str, requests)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def finish_load(wrk: subprocess.Popen[str]) -> dict[str, int]:
    printed, _ = wrk.communicate()
    assert wrk.returncode == 0, printed
    totals: dict[str, int] = json.loads(printed.splitlines()[-1])
    assert not totals["error_statuses"] + totals["socket_errors"], f"requests failed: {totals}"
    return totals


def counters(server: Server, name: str) -> dict[str, float]:
    """With the copies to and from the device, which inferd_run_duration_seconds may leave out."""
    batches = server.stats(name)["batch_stats"]
    parts = [b[f"compute_{part}"] for b in batches for part in ("input", "infer", "output")]
    count = sum(batch["compute_infer"]["count"] for batch in batches)
    return runs(server, name) | {"count": count, "ns": sum(part["ns"] for part in parts)}


def served(settings: Settings, name: str, path: str) -> None:
    model, gpu = Model(settings.models / name), Utilisation(Machine.load(settings).uuid)
    provider, started = provider_of(settings), time.monotonic()
    flags = *PATH_FLAGS[path], "--batching=on", f"--max-batch={settings.rows(name)}"
    with provider.serving(model.folder, *flags) as server:
        assert list(server.devices(name)) == [provider.device], "it did not load on the GPU"
        best, why = path_of(server, name)
        record(
            "load", model=name, asked=path, path=best, why=why, seconds=time.monotonic() - started
        )
        requests = write_requests(server, model, settings.scratch)

        # A graph's first requests are also run plain. These answers come out of full batches.
        warm_up = start_load(server, requests, settings.connections, WARM_UP_SECONDS)
        while warm_up.poll() is None:
            check_answers(server, model)
        finish_load(warm_up)

        for connections in (1, settings.connections):
            # This also waits out the requests that wrk left behind.
            check_answers(server, model)
            before = counters(server, name)
            totals = finish_load(start_load(server, requests, connections, settings.seconds))
            utilisation = gpu.over_the_last(settings.seconds)
            change = {key: value - before[key] for key, value in counters(server, name).items()}
            check_answers(server, model)
            assert server.restarts() == 0, "the runner died"
            finished = totals["requests"] > 0 and change["count"] > 0
            record(
                "timing",
                model=name,
                by="inferd",
                path=path,
                load=connections,
                per_second=totals["requests"] / totals["duration_us"] * 1e6,
                p50_ms=totals["p50_us"] / 1e3 if finished else None,
                p99_ms=totals["p99_us"] / 1e3 if finished else None,
                run_ms=change["ns"] / change["count"] / 1e6 if finished else None,
                utilisation=utilisation,
                runs={each: int(change[each]) for each in PATH_FLAGS if change[each]},
            )


def in_process(settings: Settings, name: str) -> None:
    model, machine = Model(settings.models / name), Machine.load(settings)
    gpu, (x, y), seconds = Utilisation(machine.uuid), model.samples()[0], settings.seconds / 2
    files = Path(settings.scratch, "x"), Path(settings.scratch, "y")
    x.tofile(files[0])
    failures = []
    full = [(settings.rows(name), path) for path in ("captured", "bound")]
    for rows, path in [*((1, path) for path in PATH_FLAGS), *full]:
        arguments = settings.runtime, machine.provider_library, model.file, path, rows, seconds
        command = list(map(str, [PROGRAMS / "in_process", *arguments, *files]))
        result = subprocess.run(command, env=machine.environment(), stdout=subprocess.PIPE)
        utilisation = gpu.over_the_last(seconds)
        if result.returncode:
            failures.append(f"{path} with {rows} rows")
            continue
        answer = np.fromfile(files[1], np.float16 if x.dtype == np.float16 else np.float32)
        check_answer(answer.reshape(rows, *y.shape[1:]), y)
        record_runs(name, "ONNX Runtime", path, rows, float(result.stdout), utilisation)
    assert not failures, f"ONNX Runtime by itself fails: {', '.join(failures)}"


def record_runs(
    model: str, by: str, path: str, rows: int, run_ms: float, utilisation: float | None
) -> None:
    figures = {"per_second": rows * 1e3 / run_ms, "run_ms": run_ms, "utilisation": utilisation}
    record("timing", model=model, by=by, path=path, load=rows, **figures)
