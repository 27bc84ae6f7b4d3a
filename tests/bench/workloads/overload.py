"""Twice the load that inferd can carry."""

import time

import numpy as np

from .. import CORES, BenchError
from ..contest import Contest
from ..load import medians, wrk
from ..open_loop import BROKEN, OpenLoop
from ..peers import INFERD
from ..results import Bound, Goal, Section, Table
from ..server import serving
from .tensors import FEW, squeezenet_case, warm_up

MOST_SECONDS = 40


def overload(contest: Contest) -> Section:
    case = squeezenet_case()
    (exchange,) = case.exchanges
    with serving(INFERD, case.model) as server:
        warm_up(server, case, FEW)
        peak = medians([wrk(server, case, FEW, contest.seconds) for _ in range(contest.rounds)])
        peak_mb = server.pss_mb()
        load, client_cpu = (
            OpenLoop(server, exchange.request, 2 * peak.per_second),
            time.process_time(),
        )
        load.run(contest.rounds * contest.seconds, MOST_SECONDS)
        client_share = (time.process_time() - client_cpu) / load.now() / CORES
        exchange.verify(server)

    # With no refusal, the whole run counts, and memory is seen to grow throughout.
    samples = [sample for sample in load.samples if sample.at >= (load.first_refusal or 0)]
    first, last = samples[0], samples[-1]
    outcomes = [outcome for outcome in load.outcomes if first.at <= outcome.at < last.at]
    latencies = [outcome.latency for outcome in outcomes if outcome.status == 200]
    if not latencies:
        raise BenchError("inferd answered nothing under twice its load")
    statuses, seconds = [outcome.status for outcome in outcomes], last.at - first.at
    answered, refused = len(latencies) / seconds, statuses.count(503) / seconds
    p50, p99 = np.percentile(latencies, [50, 99]) * 1e3
    cpu_ms = 1e3 * (last.cpu_seconds - first.cpu_seconds) / len(latencies)
    early, late = (
        float(max(half)) for half in np.array_split([each.pss_mb for each in samples], 2)
    )

    header = ["Load", "Answered/s", "Refused/s", "p50 ms", "p99 ms", "CPU ms/answer", "PSS MB"]
    table = Table(header)
    table.rows = [
        [f"{FEW} connections", peak.per_second, 0, peak.p50_ms, peak.p99_ms, peak.cpu_ms, peak_mb],
        [f"{load.rate:,.0f} requests/s", answered, refused, p50, p99, cpu_ms, max(early, late)],
    ]
    section = Section(
        "Overload",
        "SqueezeNet, offered twice its peak rate by an open-loop client, which took "
        f"{client_share:.0%} of the cores. The figures are for the {seconds:.0f} s after the queue "
        "filled, and memory counts as bounded if its peak in the second half of them is within 10% "
        "of that in the first.",
        [table],
        [
            Goal(
                "Twice the load, throughput",
                "requests/s",
                Bound.AT_LEAST,
                0.9,
                "its peak",
                answered,
                peak.per_second,
            ),
            Goal(
                "Twice the load, memory", "MB of PSS", Bound.AT_MOST, 1.1, "first half", late, early
            ),
        ],
    )
    if load.first_refusal is None:
        section.notes.append("The queue never filled, so the figures are for the whole run.")
    if others := [status for status in statuses if status not in (200, 503)]:
        broken = others.count(BROKEN)
        section.notes.append(f"{broken} connections broke; {len(others) - broken} other errors.")
    return section
