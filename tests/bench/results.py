"""What a workload finds: tables, and goals that are met or missed."""

import math
from dataclasses import dataclass, field
from enum import Enum

from .load import Figures
from .triton import is_triton

Cell = str | int | float


class Bound(Enum):
    AT_LEAST = "at least {}x"
    AT_MOST = "at most {}x"
    SOONER = "{}x sooner than"


@dataclass(frozen=True)
class Goal:
    """inferd's figure against a rival's. One that could not be measured is NaN."""

    work: str
    unit: str
    bound: Bound
    target: float
    rival: str
    ours: float
    theirs: float

    @property
    def ratio(self) -> float:
        above, below = self.ours, self.theirs
        if self.bound is Bound.SOONER:
            above, below = below, above
        return above / below if below else math.inf

    @property
    def wanted(self) -> str:
        """Of Triton's settings, the best has been chosen."""
        rival = self.rival.partition(",")[0] if is_triton(self.rival) else self.rival
        return f"{self.bound.value.format(f'{self.target:g}')} {rival}"

    @property
    def verdict(self) -> str:
        if math.isnan(self.ratio):
            return "not measured"
        met = (
            self.ratio <= self.target if self.bound is Bound.AT_MOST else self.ratio >= self.target
        )
        return "met" if met else "MISSED"


@dataclass
class Table:
    header: list[str]
    rows: list[list[Cell]] = field(default_factory=list)


@dataclass
class Section:
    title: str
    summary: str
    tables: list[Table] = field(default_factory=list)
    goals: list[Goal] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Whether its tables say more than its goals, and so belong in the written report too.
    has_detail: bool = False


FIGURE_COLUMNS = ["Requests/s", "p50 ms", "p99 ms", "CPU ms/request"]


def figure_cells(figures: Figures) -> list[Cell]:
    return [figures.per_second, figures.p50_ms, figures.p99_ms, figures.cpu_ms]


def show(cell: Cell) -> str:
    """A measured number has three significant digits, or all of those before the point."""
    if isinstance(cell, str):
        return cell
    if math.isnan(cell):
        return ""
    if isinstance(cell, int) or not 0 < abs(cell) < 100:
        return f"{cell:,.0f}"
    return f"{cell:.{2 - math.floor(math.log10(abs(cell)))}f}"
