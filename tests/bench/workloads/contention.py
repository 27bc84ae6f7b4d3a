"""Clients that compete: for one model, for the front's memory, and for the cores."""

import asyncio
import gzip
import itertools
import re
import socket
import statistics
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from .. import ROOT, models
from ..cases import infer_request, noise
from ..contest import Contest
from ..models import Model, store
from ..peers import HOST, INFERD, Command, Peer
from ..photos import portrait
from ..results import Bound, Goal, Section, Table
from ..server import Child, Request, serving

PATIENCE = 3
SECONDS = 20
BURST = 250
GAVE_UP = 0
RETRY_AFTER = 1
# The defaults in a cgroup of 1 GiB, and what the manual allows beside them.
BUDGET_MIB, CONSTANT_MIB = 128, 192
IDENTITY = ROOT / "tests/data/models/identity_fp32/1/model.onnx"


def inferd_with(*more: object) -> Peer:
    def command(model: Model, port: int, folder: Path) -> Command:
        return Command([*INFERD.command(model, port, folder).arguments, *more])

    return replace(INFERD, command=command)


async def read_status(peer: socket.socket) -> int:
    loop, piece = asyncio.get_running_loop(), bytearray(1 << 18)
    size = await loop.sock_recv_into(peer, piece)
    head = bytes(piece[:size]).partition(b"\r\n\r\n")[0]
    if not (length := re.search(rb"(?i)\ncontent-length: *(\d+)", head)):
        return GAVE_UP
    left = len(head) + 4 + int(length[1]) - size
    while left > 0 and (size := await loop.sock_recv_into(peer, piece)):
        left -= size
    return GAVE_UP if left else int(head.split()[1])


async def ask(server: Child, message: bytes, patience: float = 120, pause: float = 0) -> int:
    """On a connection of its own. It reads nothing for `pause`, and leaves after `patience`."""
    loop = asyncio.get_running_loop()

    async def exchange(peer: socket.socket) -> int:
        await loop.sock_connect(peer, (HOST, urlsplit(server.url).port))
        sending = asyncio.create_task(loop.sock_sendall(peer, memoryview(message)))
        try:
            await asyncio.sleep(pause)
            return await read_status(peer)
        finally:
            sending.cancel()
            await asyncio.gather(sending, return_exceptions=True)

    with socket.socket() as peer:
        peer.setblocking(False)
        try:
            return await asyncio.wait_for(exchange(peer), patience)
        except (asyncio.TimeoutError, OSError):
            return GAVE_UP


async def keep_asking(
    server: Child, message: bytes, clients: int, seconds: float, **manner: float
) -> Counter[int]:
    """The statuses of the replies that came within `seconds`."""
    statuses: Counter[int] = Counter()

    async def client() -> None:
        while True:
            status = await ask(server, message, **manner)
            statuses[status] += 1
            await asyncio.sleep(0 if status == 200 else RETRY_AFTER)

    with suppress(asyncio.TimeoutError):
        await asyncio.wait_for(asyncio.gather(*(client() for _ in range(clients))), seconds)
    return statuses


async def offer(server: Child, message: bytes, rate: float) -> float:
    """Answers a second that came in time, to the requests of the second half."""
    started, calls = time.perf_counter(), []
    for index in range(int(rate * (SECONDS + PATIENCE))):
        await asyncio.sleep(started + index / rate - time.perf_counter())
        calls.append(asyncio.create_task(ask(server, message, PATIENCE)))
    statuses = await asyncio.gather(*calls)
    return statuses[int(rate * SECONDS / 2) : int(rate * SECONDS)].count(200) / (SECONDS / 2)


async def burst(server: Child, message: bytes) -> tuple[int, float]:
    started = time.perf_counter()
    statuses = await asyncio.gather(*(ask(server, message) for _ in range(BURST)))
    return statuses.count(200), time.perf_counter() - started


def photo_request(model: Model, task: str, width: int, height: int) -> bytes:
    return Request(f"/v2/models/{model.name}/{task}", portrait(width, height)).on_the_wire()


def impatient(_: Contest) -> Section:
    resnet, selfie = models.resnet50(), models.selfie()
    tensor = infer_request(resnet.name, {"x": noise(1, 3, 224, 224)}, binary=True).on_the_wire()
    table = Table(["Work", "Capacity/s", "Offered/s", "In time/s", "Burst answered", "Burst s"])
    summary = (
        f"Twice the capacity is offered for {SECONDS} s, by clients that leave after {PATIENCE} s; "
        f"the figure is for the second half. Then {BURST} patient clients come at once."
    )
    section = Section("Impatient clients", summary, [table])
    for work, model, message in [
        ("ResNet-50, tensors", resnet, tensor),
        ("Cut-outs of 3 megapixels", selfie, photo_request(selfie, "cutout", 2000, 1500)),
    ]:
        with serving(INFERD, model) as server:
            asyncio.run(keep_asking(server, message, 8, 2))
            capacity = asyncio.run(keep_asking(server, message, 8, SECONDS / 2))[200] / SECONDS * 2
            in_time = asyncio.run(offer(server, message, 2 * capacity))
            answered, seconds = asyncio.run(burst(server, message))
        table.rows.append([work, capacity, 2 * capacity, in_time, answered, seconds])
        section.goals += [
            Goal(f"{work}, in time", "/s", Bound.AT_LEAST, 0.8, "capacity", in_time, capacity),
            Goal(f"{work}, a burst", "answers", Bound.AT_LEAST, 1, "its size", answered, BURST),
        ]
    return section


def peak_mib(server: Child) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def memory(_: Contest) -> Section:
    identity, selfie = Model(store("identity", IDENTITY)), models.selfie()
    binary = infer_request("identity", {"input0": noise(4 << 20)}, binary=True)
    text = infer_request("identity", {"input0": noise(1 << 19)}, binary=False)
    zeros = infer_request("identity", {"input0": 0 * noise(8 << 20)}, binary=True)
    packed = Request(
        zeros.route, gzip.compress(zeros.body), zeros.headers | {"Content-Encoding": "gzip"}
    )
    photo = photo_request(selfie, "cutout", 4000, 3000)
    loads = {
        "16 MiB tensors": (binary.on_the_wire(), 16, {}),
        "10 MiB of JSON": (text.on_the_wire(), 8, {}),
        "32 MiB, gzipped": (packed.on_the_wire(), 8, {}),
        "12-megapixel cut-outs": (photo, 16, {}),
        "Slow readers of tensors": (binary.on_the_wire(), 16, {"pause": 2}),
        "Slow readers of cut-outs": (photo, 8, {"pause": 2}),
        "Uploads that stall": (binary.on_the_wire()[: 1 << 20], 32, {"patience": 2}),
    }

    async def mix(server: Child) -> list[Counter[int]]:
        return await asyncio.gather(
            *(keep_asking(server, m, n, SECONDS, **manner) for m, n, manner in loads.values())
        )

    budgets = ("--queue-bytes", f"{BUDGET_MIB}MiB", "--image-memory", f"{BUDGET_MIB}MiB")
    with serving(inferd_with(selfie.folder, *budgets), identity) as server:
        statuses = asyncio.run(mix(server))
        peak = peak_mib(server)
    table = Table(["Clients", "At once", "Answered", "Refused"])
    table.rows = [[n, loads[n][1], s[200], s[503]] for n, s in zip(loads, statuses, strict=True)]
    allowed = 2 * BUDGET_MIB + CONSTANT_MIB
    return Section(
        "Memory under a mix",
        f"All of these at once for {SECONDS} s, with both budgets at {BUDGET_MIB} MiB, as in a "
        f"cgroup of 1 GiB. The front's resident memory, arenas included, peaks at {peak:.0f} MiB.",
        [table],
        [Goal("Memory under a mix", "MiB", Bound.AT_MOST, 1, "its stated bound", peak, allowed)],
    )


def neighbour(_: Contest) -> Section:
    slow, quick = models.remover(large=True), models.selfie()
    heavy = photo_request(slow, "cutout", 4000, 3000)
    light = photo_request(quick, "cutout", 640, 480)

    async def times(server: Child, message: bytes, seconds: float) -> list[float]:
        marks = [time.perf_counter()]
        while marks[-1] < marks[0] + seconds:
            assert await ask(server, message) == 200
            marks.append(time.perf_counter())
        return [1e3 * (later - earlier) for earlier, later in itertools.pairwise(marks)]

    async def beside(server: Child) -> list[float]:
        backlog = asyncio.create_task(keep_asking(server, heavy, 40, SECONDS))
        await asyncio.sleep(2)
        measured = await times(server, light, SECONDS - 4)
        await backlog
        return measured

    with serving(inferd_with(quick.folder), slow) as server:
        step = statistics.median(asyncio.run(times(server, heavy, 4)))
        alone, crowded = asyncio.run(times(server, light, 2)), asyncio.run(beside(server))
    table = Table(["The quick model", "p50 ms", "Worst ms"])
    table.rows = [
        [name, statistics.median(each), max(each)]
        for name, each in [("alone", alone), ("beside the slow one", crowded)]
    ]
    goal = Goal(
        "A quick model beside a saturated one",
        "ms at worst",
        Bound.AT_MOST,
        1,
        "one slow request",
        max(crowded),
        step,
    )
    return Section(
        "A quick model beside a saturated one",
        "Cut-outs of 640x480 with the selfie model, while 40 clients keep the large model busy "
        f"with 12-megapixel ones, each of which takes {step:.0f} ms alone.",
        [table],
        [goal],
    )
