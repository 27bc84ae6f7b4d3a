"""What a request costs the threads that all requests share, and the rate at which they fill."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from .. import graphs
from ..cases import Case, make_case, noise
from ..contest import Contest
from ..load import wrk
from ..models import Model, store
from ..peers import INFERD, Peer, inferd
from ..results import Bound, Goal, Section, Table
from ..server import Child, serving
from .tensors import tiny_case

MOST_MICROSECONDS = 50
CONNECTIONS = 32
SHARED = MAIN, RUNNER = "Main thread", "Runner's main thread"
SPREAD = IO, POOL, WORKERS = "I/O threads", "Pool", "Workers"
RATE = "Requests/s"


@dataclass(frozen=True)
class Load:
    label: str
    case: Case
    io_threads: int = 2

    @property
    def peer(self) -> Peer:
        return Peer(INFERD.name, partial(inferd, flags=["--io-threads", self.io_threads]))


def nanoseconds_by_role(server: Child) -> Counter[str]:
    spent: Counter[str] = Counter()
    for process in server.processes():
        is_front = process.pid == server.process.pid
        for task in Path(f"/proc/{process.pid}/task").iterdir():
            if task.name == str(process.pid):
                role = MAIN if is_front else RUNNER
            elif (task / "comm").read_text().strip() == "inferd-io":
                role = IO
            else:
                role = POOL if is_front else WORKERS
            spent[role] += int((task / "schedstat").read_text().split()[0])
    return spent


def measure(server: Child, case: Case, seconds: int) -> dict[str, float]:
    """In microseconds a request."""
    before = nanoseconds_by_role(server)
    figures = wrk(server, case, CONNECTIONS, seconds)
    spent = nanoseconds_by_role(server) - before
    costs = {role: spent[role] / 1e3 / figures.count for role in [*SHARED, *SPREAD]}
    return costs | {RATE: figures.per_second}


def stub_case(*shape: int, binary: bool) -> Case:
    """A classifier's input and output, with next to no work between them."""
    name = "stub-" + "x".join(map(str, shape))
    model = Model(store(name, graphs.first_values(list(shape), 1000)))
    return make_case(model, {"x": noise(1, *shape)}, binary=binary)


def shared_threads(contest: Contest) -> Section:
    image = stub_case(3, 224, 224, binary=True)
    loads = [
        Load("600 KB, binary", image),
        Load("600 KB, binary", image, io_threads=1),
        Load("600 KB of JSON", stub_case(30_000, binary=False)),
        Load("20 KB of JSON", stub_case(1000, binary=False)),
        Load("Tiny MLP", tiny_case()),
    ]
    table = Table(["Request", "`--io-threads`", RATE, *SHARED, *SPREAD, "Ceiling/s"])
    section = Section(
        "Shared threads",
        f"Microseconds of CPU time a request, at {CONNECTIONS} connections. But for the MLP, the "
        "model only gives back 1,000 of its input's values. The ceiling is the rate that would "
        "fill the busier main thread.",
        [table],
        has_detail=True,
    )
    for load in loads:
        with serving(load.peer, load.case.model) as server:
            wrk(server, load.case, CONNECTIONS, 1)
            turns = [measure(server, load.case, contest.seconds) for _ in range(contest.rounds)]
        found = {key: median(turn[key] for turn in turns) for key in turns[0]}
        most = max(found[role] for role in SHARED)
        costs = [found[role] for role in [*SHARED, *SPREAD]]
        table.rows.append([load.label, load.io_threads, found[RATE], *costs, 1e6 / most])
        if load is loads[0]:
            work, limit = "600 KB on a shared thread", f"{MOST_MICROSECONDS} µs"
            section.goals.append(Goal(work, "µs", Bound.AT_MOST, 1, limit, most, MOST_MICROSECONDS))
    return section
