"""A folder of photos through `inferd cutout` and `rembg p`, from the command's start to its end."""

import json
import math
import resource
import shutil
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from onnxruntime import InferenceSession

from .. import BUILD, BenchError, models
from ..contest import Contest, excusing
from ..models import Model
from ..peers import INFERD, REMBG, Command, Peer, rembg_command
from ..photos import Expectation, portrait
from ..results import Bound, Goal, Section, Table
from ..server import running

PHOTOS, DIFFERENT_PHOTOS = 200, 10
WIDTH, HEIGHT = 1152, 864
LIMIT_SECONDS = 600


def command(peer: Peer, model: Model, photos: Path, results: Path) -> Command:
    if peer is INFERD:
        return Command([BUILD / "inferd", "cutout", photos, "--model", model.folder, "-o", results])
    extras = json.dumps({"model_path": str(model.file)})
    return rembg_command(model, "p", "-m", "u2net_custom", "-x", extras, photos, results)


def fill(folder: Path, jpegs: list[bytes], count: int) -> Path:
    folder.mkdir()
    for index in range(count):
        (folder / f"{index:03}.jpg").write_bytes(jpegs[index % len(jpegs)])
    return folder


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_command(command: Command, log: Path) -> tuple[float, float]:
    """Seconds on the clock, and of CPU time."""
    cpu, started = children_cpu_seconds(), time.perf_counter()
    with running(command, log) as process:
        try:
            if process.wait(LIMIT_SECONDS) != 0:
                raise BenchError(f"the command failed: {log.read_text()[-400:]}")
        except subprocess.TimeoutExpired as error:
            raise BenchError(f"the command did not finish in {LIMIT_SECONDS} s") from error
        return time.perf_counter() - started, children_cpu_seconds() - cpu


def folder(contest: Contest) -> Section:
    section = Section(
        "A folder of photos",
        f"{PHOTOS} JPEGs of {WIDTH}x{HEIGHT} to PNG cut-outs, by `inferd cutout` and `rembg p`, "
        "with the selfie model behind U2-Net's input and output. Each runs once, start included.",
    )
    model = models.remover(large=False)
    jpegs = [portrait(WIDTH, HEIGHT, seed) for seed in range(DIFFERENT_PHOTOS)]
    expectation = Expectation(InferenceSession(model.file), jpegs[0])
    table = Table(["Program", "Seconds", "Photos/s", "CPU ms/photo", "MB/photo"])
    rates = {REMBG.name: math.nan}
    with TemporaryDirectory() as scratch:
        sample = fill(Path(scratch, "sample"), jpegs, 1)
        photos = fill(Path(scratch, "photos"), jpegs, PHOTOS)
        for peer in contest.entrants(REMBG):
            with excusing(peer.name, section):
                results, log = Path(scratch, peer.name), Path(scratch, "log")
                # This also lets rembg compile and cache its Numba functions, once and for all.
                time_command(command(peer, model, sample, results), log)
                expectation.check(next(results.iterdir()).read_bytes(), peer.name)
                shutil.rmtree(results)

                seconds, cpu = time_command(command(peer, model, photos, results), log)
                files = list(results.glob("*.png"))
                if len(files) != PHOTOS:
                    raise BenchError(f"{peer.name} made {len(files)} of {PHOTOS} cut-outs")
                megabytes = sum(file.stat().st_size for file in files) / 1e6
                rate = rates[peer.name] = PHOTOS / seconds
                table.rows.append(
                    [peer.name, seconds, rate, 1e3 * cpu / PHOTOS, megabytes / PHOTOS]
                )

    ours, theirs = rates[INFERD.name], rates[REMBG.name]
    section.tables = [table]
    section.goals = [
        Goal(f"A folder of {PHOTOS} photos", "photos/s", Bound.AT_LEAST, 6, "rembg p", ours, theirs)
    ]
    return section
