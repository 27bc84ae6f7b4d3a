"""A 12-megapixel JPEG in, a PNG cut-out back, one request at a time."""

import json
import math
import time
from functools import cache, partial
from statistics import median
from typing import NamedTuple
from urllib.parse import urlencode

from onnxruntime import InferenceSession

from .. import models
from ..contest import Contest, excusing
from ..models import Model
from ..peers import INFERD, PILLOW, REMBG, Peer
from ..photos import Expectation, portrait
from ..results import Bound, Goal, Section, Table
from ..server import Request, Server


class Cutout(NamedTuple):
    ms: float = math.nan
    cpu_ms: float = math.nan
    megabytes: float = math.nan


@cache
def photo() -> bytes:
    return portrait(4000, 3000)


def request_for(server: Server, model: Model) -> Request:
    if server.name != REMBG.name:
        return Request(f"/v2/models/{model.name}/cutout", photo(), {"Content-Type": "image/jpeg"})
    boundary = "the-boundary-between-parts"
    field = f"--{boundary}\r\nContent-Disposition: form-data; name="
    head = f'{field}"model"\r\n\r\nu2net_custom\r\n{field}"file"; filename="photo.jpg"\r\n\r\n'
    return Request(
        "/api/remove?" + urlencode({"extras": json.dumps({"model_path": str(model.file)})}),
        head.encode() + photo() + f"\r\n--{boundary}--\r\n".encode(),
        {"Content-Type": f"multipart/form-data; boundary={boundary}"},
    )


def take_turn(server: Server, request: Request, seconds: float) -> list[Cutout]:
    cutouts: list[Cutout] = []
    while sum(cutout.ms for cutout in cutouts) < 1e3 * seconds:
        cpu, started = server.cpu_seconds(), time.perf_counter()
        size = len(server.ask(request).body)
        taken = time.perf_counter() - started
        cutouts.append(Cutout(1e3 * taken, 1e3 * (server.cpu_seconds() - cpu), size / 1e6))
    return cutouts


def compare(contest: Contest, section: Section, model: Model, *peers: Peer) -> dict[str, Cutout]:
    expectation, turns = Expectation(InferenceSession(model.file), photo()), {}
    with contest.serving(model, list(peers), section) as servers:
        for server in servers:
            with excusing(server.name, section):
                request = request_for(server, model)
                expectation.check(server.ask(request).body, server.name)
                # Half a turn, since the last request runs over and may take a second or two.
                turns[server.name] = partial(take_turn, server, request, contest.seconds / 2)
        results = contest.take_turns(turns, section)

    table = Table(["Server", "Requests/s", "p50 ms", "Worst ms", "CPU ms/request", "PNG MB"])
    typical = {}
    for name, rounds in results.items():
        cutouts = [cutout for turn in rounds for cutout in turn]
        ms, cpu_ms, megabytes = typical[name] = Cutout(*map(median, zip(*cutouts, strict=True)))
        table.rows.append([name, 1e3 / ms, ms, max(cutouts).ms, cpu_ms, megabytes])
    section.tables.append(table)
    return typical


def selfie(contest: Contest) -> Section:
    section = Section(
        "Cut-out",
        f"A 4000x3000 JPEG of {len(photo()) / 1e6:.1f} MB to a PNG, with the selfie model, one "
        "request at a time. inferd resizes bilinearly here, as it does by default.",
    )
    found = compare(contest, section, models.selfie(), PILLOW)
    ours, theirs, rival = found[INFERD.name], found.get(PILLOW.name, Cutout()), PILLOW.name
    section.goals = [
        Goal("12 MP cut-out, time", "ms", Bound.SOONER, 10, rival, ours.ms, theirs.ms),
        Goal(
            "12 MP cut-out, file",
            "MB",
            Bound.AT_MOST,
            1.15,
            rival,
            ours.megabytes,
            theirs.megabytes,
        ),
    ]
    return section


def as_rembg(contest: Contest) -> Section:
    section = Section(
        "Cut-out as rembg makes it",
        "The same photo. Both servers get one file, the selfie model behind U2-Net's 320x320 input "
        "and output, and both resize with Lanczos.",
    )
    compare(contest, section, models.remover(large=False), REMBG)
    return section


def large(contest: Contest) -> Section:
    section = Section(
        "Cut-out with a large model",
        "The same again with a generated stand-in for U2-Net, not U2-Net itself: the selfie model "
        "gives the mask, beside random convolutions of 44 million weights and 58 billion "
        "multiply-adds.",
    )
    compare(contest, section, models.remover(large=True), PILLOW)
    return section
