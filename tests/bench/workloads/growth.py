"""How inferd's cost grows at ten times the body size, the connections and the models."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from .. import graphs
from ..cases import Case, make_case, noise
from ..contest import Contest
from ..load import medians, wrk
from ..models import REPOSITORY, Model, store
from ..peers import INFERD
from ..results import FIGURE_COLUMNS, Section, Table, figure_cells
from ..server import serving
from .tensors import FEW, tiny_case


@dataclass(frozen=True)
class Step:
    label: str
    case: Case
    connections: int


def body(floats: int, *, binary: bool) -> Step:
    """One multiply-add for each float, so that the cost is the body's."""
    model = Model(store(f"dot-{floats}", graphs.perceptron([floats, 1])))
    case = make_case(model, {"x": noise(1, floats)}, binary=binary)
    return Step(f"{floats:,} floats, {'binary' if binary else 'JSON'}", case, FEW)


def connections(count: int) -> Step:
    return Step(f"Tiny MLP, {count} connections", tiny_case(), count)


def repository(count: int) -> Step:
    name, graph = f"repository-of-{count}", graphs.perceptron([4, 16, 3])
    members = [Model(store(f"{name}/tiny-{index}", graph)) for index in range(count)]
    exchanges = [make_case(member, {"x": noise(1, 4)}).exchanges[0] for member in members]
    case = Case(Model(REPOSITORY / name), exchanges, binary=False)
    return Step(f"{count} tiny MLPs in rotation", case, 32)


def growth(contest: Contest) -> Section:
    table = Table(["Work", *FIGURE_COLUMNS, "PSS MB", "CPU growth"])
    section = Section(
        "Growth",
        "inferd alone, in turns of one second. The second row of each pair has ten times the body, "
        "the connections or the models of the first.",
        [table],
    )
    for pair in [
        [body(count, binary=False) for count in (10_000, 100_000)],
        [body(count, binary=True) for count in (100_000, 1_000_000)],
        [connections(count) for count in (32, 320)],
        [repository(count) for count in (5, 50)],
    ]:
        with ExitStack() as stack:
            servers, turns = {}, {}
            for step in pair:
                server = servers[step.label] = stack.enter_context(serving(INFERD, step.case.model))
                for exchange in step.case.exchanges:
                    exchange.verify(server)
                turns[step.label] = partial(wrk, server, step.case, step.connections, 1)
            found = {
                label: medians(each) for label, each in contest.take_turns(turns, section).items()
            }
            for label, figures in found.items():
                factor = figures.cpu_ms / next(iter(found.values())).cpu_ms
                rest = servers[label].pss_mb(), factor
                table.rows.append([label, *figure_cells(figures), *rest])
    return section
