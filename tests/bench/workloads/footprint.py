"""How soon a server first answers, and how much memory it then holds."""

import math
import time
from functools import partial
from statistics import median
from typing import NamedTuple

from ..cases import Case
from ..contest import Contest
from ..peers import INFERD, LONE_FASTAPI, Peer
from ..results import Bound, Goal, Section, Table
from ..server import starting
from .tensors import tiny_case

SETTLE_SECONDS = 0.3


class Footprint(NamedTuple):
    start_ms: float = math.nan
    pss_mb: float = math.nan
    rss_mb: float = math.nan


def start(peer: Peer, case: Case) -> Footprint:
    (exchange,) = case.exchanges
    with starting(peer, case.model) as server:
        reply = server.wait_for_answer(exchange.request)
        taken = time.perf_counter() - server.started
        exchange.check(reply, peer.name)
        time.sleep(SETTLE_SECONDS)
        return Footprint(1e3 * taken, server.pss_mb(), server.rss_mb())


def footprint(contest: Contest) -> Section:
    section = Section(
        "Start and idle memory",
        "From starting the program until the tiny MLP has answered a request, and then the memory "
        "of all its processes. The goal is judged by PSS, which counts a shared page once.",
    )
    case, peers = tiny_case(), contest.entrants(LONE_FASTAPI)
    results = contest.take_turns({peer.name: partial(start, peer, case) for peer in peers}, section)
    found = {
        name: Footprint(*map(median, zip(*each, strict=True))) for name, each in results.items()
    }
    header = ["Server", "First answer ms", "PSS MB", "RSS MB"]
    section.tables = [Table(header, [[name, *each] for name, each in found.items()])]

    rival = LONE_FASTAPI.name
    ours, theirs = found[INFERD.name], found.get(rival, Footprint())
    section.goals = [
        Goal(
            "Start to first answer", "ms", Bound.SOONER, 10, rival, ours.start_ms, theirs.start_ms
        ),
        Goal("Idle memory", "MB of PSS", Bound.AT_MOST, 0.5, rival, ours.pss_mb, theirs.pss_mb),
    ]
    return section
