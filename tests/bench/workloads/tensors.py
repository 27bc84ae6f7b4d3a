"""Tensors in, tensors out: throughput and latency against the other servers and the limit."""

import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from .. import CORES, models, triton
from ..cases import Case, make_case, noise
from ..contest import Contest, excusing
from ..in_process import best_callers
from ..load import Figures, medians, perf_analyzer, wrk
from ..peers import BARE, FASTAPI, INFERD, MLSERVER, Peer, bare_socket
from ..results import FIGURE_COLUMNS, Bound, Goal, Section, Table, figure_cells
from ..server import Child, Server, serving
from ..servers.protocol import Tensors
from ..triton import TRITONS, is_triton

LIMIT = "in process"
WARM_UP_SECONDS = 1
# Enough to keep every core busy, and few enough that little is unfinished when a turn ends.
FEW = 4 * CORES


@dataclass
class Trial:
    """One load. `figures` is filled in by `compare`."""

    connections: int
    peers: list[Peer]
    client: Callable[[Server, Case, int, int], Figures] = wrk
    with_limit: bool = False
    figures: dict[str, Figures] = field(default_factory=dict)

    def of(self, name: str) -> Figures:
        return self.figures.get(name, Figures())

    def best(self, is_rival: Callable[[str], bool], nobody: str) -> str:
        rivals = [name for name in self.figures if is_rival(name)]
        return max(rivals, key=lambda name: self.of(name).per_second, default=nobody)

    def best_peer(self) -> str:
        return self.best(lambda name: name not in (INFERD.name, LIMIT), "the best peer")

    def triton_goal(self, work: str, target: float) -> Goal:
        """Against the quickest Triton that took part."""
        return self.throughput_goal(work, target, self.best(is_triton, triton.NAME))

    def throughput_goal(self, work: str, target: float, rival: str) -> Goal:
        ours, theirs = self.of(INFERD.name).per_second, self.of(rival).per_second
        return Goal(work, "requests/s", Bound.AT_LEAST, target, rival, ours, theirs)

    def latency_goal(self, work: str, target: float, rival: str) -> Goal:
        ours, theirs = self.of(INFERD.name).p50_ms, self.of(rival).p50_ms
        return Goal(work, "ms at p50", Bound.AT_MOST, target, rival, ours, theirs)


def warm_up(server: Server, case: Case, connections: int) -> None:
    """Checks every answer while the server is busy, so that batched answers are checked too."""
    case.exchanges[0].verify(server)
    wrk(server, case, connections, WARM_UP_SECONDS)
    exchanges = case.exchanges * max(1, connections // len(case.exchanges))
    with ThreadPoolExecutor(connections) as pool:
        list(pool.map(lambda exchange: exchange.verify(server), exchanges))


def admits(trial: Trial, guest: Server) -> bool:
    """perf_analyzer needs Triton's extensions."""
    return bool(trial.peers) and (trial.client is wrk or is_triton(guest.name))


def compare(contest: Contest, section: Section, case: Case, *trials: Trial) -> None:
    peers = list(dict.fromkeys(peer for trial in trials for peer in trial.peers))
    busiest = max(trials, key=lambda trial: trial.connections)
    table = Table(["Client", "Connections", "Server", *FIGURE_COLUMNS])
    with contest.serving(case.model, peers, section) as started:
        servers = []
        for server in started + contest.guests:
            with excusing(server.name, section):
                warm_up(server, case, busiest.connections)
                servers.append(server)

        for trial in trials:
            client = trial.client.__name__
            if not shutil.which(client):
                section.notes.append(f"{client} is not installed.")
                continue
            invited = {peer.name for peer in [INFERD, *trial.peers]}
            turns: dict[str, Callable[[], Figures]] = {
                server.name: partial(trial.client, server, case, trial.connections, contest.seconds)
                for server in servers
                if server.name in invited or (server in contest.guests and admits(trial, server))
            }
            if trial.with_limit:
                callers = best_callers(case, trial.connections)
                turns[LIMIT] = partial(callers.measure, contest.seconds)
            if trial.client is perf_analyzer and not any(map(is_triton, turns)):
                continue
            for name, rounds in contest.take_turns(turns, section).items():
                trial.figures[name] = medians(rounds)
                row = [client, trial.connections, name, *figure_cells(trial.figures[name])]
                table.rows.append(row)
    section.tables.append(table)


def serving_bare(case: Case) -> AbstractContextManager[Child]:
    with serving(INFERD, case.model) as server:
        reply = server.ask(case.exchanges[0].request)
    return serving(bare_socket(reply.on_the_wire()), case.model)


def note_the_best_possible(section: Section, case: Case, *trials: Trial) -> None:
    """No server can spare a request its run, or the client and the kernel their copies."""
    with serving_bare(case) as server:
        for trial in trials:
            bare, limit = wrk(server, case, trial.connections, 1), trial.of(LIMIT)
            if trial.connections == 1:
                cost, most = f"{bare.p50_ms:.3f} ms", f"{limit.p50_ms + bare.p50_ms:.3g} ms"
            else:
                cpu_ms = bare.cpu_ms + bare.client_cpu_ms
                rate = 1e3 / (1e3 / limit.per_second + cpu_ms / CORES)
                cost, most = f"{cpu_ms:.3f} ms of CPU time", f"{rate:.0f} requests/s"
            section.notes.append(
                f"At {trial.connections}, a {BARE} and its client take {cost} a request, so no "
                f"server could do better than {most}."
            )


def tiny_case() -> Case:
    return make_case(models.tiny(), {"x": noise(1, 4)})


def tiny(contest: Contest) -> Section:
    section = Section("Tiny MLP", "A 4-16-3 perceptron, sent one row as JSON.")
    peers = [FASTAPI, *TRITONS, MLSERVER]
    lone, busy = Trial(1, peers), Trial(32, peers)
    compare(contest, section, case := tiny_case(), lone, busy)
    with serving_bare(case) as server:
        rate = wrk(server, case, busy.connections, contest.seconds).per_second
    section.notes.append(f"A {BARE} answers {rate:,.0f} requests/s.")
    section.goals = [
        busy.triton_goal("Tiny MLP, 32 connections", 3),
        busy.throughput_goal("Tiny MLP, 32 connections", 4, FASTAPI.name),
        lone.latency_goal("Tiny MLP, one connection", 0.6, lone.best_peer()),
    ]
    return section


def wide(contest: Contest) -> Section:
    section = Section(
        "Wide MLP",
        "A 768-3072-768 x4 perceptron with 75 MB of weights, sent one row as JSON. In process, "
        "the 32 rows are shared out as one batch for each core.",
    )
    by_wrk = Trial(32, [FASTAPI, *TRITONS, MLSERVER], with_limit=True)
    by_analyzer = Trial(32, TRITONS, perf_analyzer)
    compare(contest, section, make_case(models.wide(), {"x": noise(1, 768)}), by_wrk, by_analyzer)
    section.goals = [
        by_wrk.throughput_goal("Wide MLP, 32 connections", 6, FASTAPI.name),
        by_wrk.triton_goal("Wide MLP, 32 connections", 1),
        by_analyzer.triton_goal("Wide MLP, perf_analyzer", 1),
    ]
    return section


def against_the_limit(contest: Contest, section: Section, case: Case, *peers: Peer) -> Section:
    lone, busy = Trial(1, [], with_limit=True), Trial(FEW, list(peers), with_limit=True)
    compare(contest, section, case, lone, busy)
    note_the_best_possible(section, case, lone, busy)
    section.goals = [
        busy.triton_goal(f"{section.title}, {FEW} connections", 1),
        busy.throughput_goal(f"{section.title}, {FEW} connections", 0.92, LIMIT),
        lone.latency_goal(f"{section.title}, one connection", 1.05, LIMIT),
    ]
    return section


def squeezenet_case() -> Case:
    image = (noise(1, 3, 224, 224) * 255 - 117).astype(np.float16)
    return make_case(models.squeezenet(), {"data_0": image}, binary=True)


def squeezenet(contest: Contest) -> Section:
    section = Section("SqueezeNet", "Float16, sent one 224x224 image as a binary tensor.")
    return against_the_limit(contest, section, squeezenet_case(), FASTAPI, *TRITONS)


def resnet50(contest: Contest) -> Section:
    section = Section(
        "ResNet-50",
        "Random weights, sent one 224x224 image as a binary tensor. Turns are twice as long, so "
        "that the requests cut off at the end of one count for less.",
    )
    case = make_case(models.resnet50(), {"x": noise(1, 3, 224, 224)}, binary=True)
    return against_the_limit(replace(contest, seconds=2 * contest.seconds), section, case, *TRITONS)


def selfie_json(contest: Contest) -> Section:
    section = Section(
        "Selfie model as JSON",
        "196,608 floats in and 65,536 out, as flat JSON; the request is as Python writes it.",
    )
    trial = Trial(FEW, [FASTAPI, *TRITONS], with_limit=True)
    case = make_case(models.selfie(), {"input_1:0": noise(1, 256, 256, 3)})
    compare(contest, section, case, trial)
    note_the_best_possible(section, case, trial)
    section.goals = [
        trial.triton_goal("Selfie model, flat JSON", 1),
        trial.throughput_goal("Selfie model, flat JSON", 3, FASTAPI.name),
    ]
    return section


def texts(count: int, shortest: int, longest: int) -> list[Tensors]:
    random = np.random.default_rng(0)
    lengths = random.permutation(np.geomspace(shortest, longest, count).round().astype(int))
    tokens = [random.integers(1000, 30000, (1, length)) for length in lengths]
    return [
        dict(zip(models.TOKEN_INPUTS, [ids, np.ones_like(ids), np.zeros_like(ids)], strict=True))
        for ids in tokens
    ]


def minilm(contest: Contest) -> Section:
    section = Section(
        "MiniLM",
        "all-MiniLM-L6-v2, sent 64 texts of 8 to 128 tokens (log-uniform, median 32) as binary "
        "tensors. inferd has padded batching on, and each answer is checked against a lone run. "
        "In process, every text runs in a batch of four of its own length.",
    )
    trial = Trial(32, [FASTAPI], with_limit=True)
    compare(contest, section, make_case(models.minilm(), *texts(64, 8, 128), binary=True), trial)
    section.goals = [trial.throughput_goal("MiniLM, mixed lengths", 1.5, FASTAPI.name)]
    return section
