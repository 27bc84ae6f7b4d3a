"""The results as Markdown, with its tables padded so that it reads well in a terminal too."""

import platform
import re
import textwrap
from importlib.metadata import version
from pathlib import Path

import psutil

from . import BUILD, CORES
from .contest import Contest
from .environments import installed
from .peers import PEERS
from .results import Goal, Section, Table, show
from .triton import TRITONS, is_triton

WIDTH = 100


def processor() -> str:
    found = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def inferd_runtime_version() -> str:
    """Read off the full name of the library that the build found: libonnxruntime.so.1.24.2."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    (library,) = re.findall(r"^ONNXRUNTIME_LIBRARY:\w+=(.+)", cache, re.MULTILINE)
    names = Path(library).resolve().parent.glob("libonnxruntime.so.*.*")
    return next((name.name.partition(".so.")[2] for name in names), "unknown")


def setting(contest: Contest, command: str) -> Section:
    memory = psutil.virtual_memory().total / 2**30
    table = Table(["Server", "Version", "ONNX Runtime", "Tuning"])
    table.rows.append(["inferd", "", inferd_runtime_version(), "Default settings"])
    for peer in contest.entrants(*TRITONS, *PEERS)[1:]:
        if not peer.packages:
            table.rows.append([peer.name, "", "", peer.tuning])
        elif environment := installed(peer.family):
            versions = ", ".join(f"{name} {environment.version(name)}" for name in peer.packages)
            table.rows.append(
                [peer.name, versions, environment.version("onnxruntime"), peer.tuning]
            )
    table.rows += [[guest.name, "", "", "Started by the caller"] for guest in contest.guests]
    limit = "A one-thread caller per core under load; every core for one request"
    table.rows.append(["in process", "", version("onnxruntime"), limit])
    return Section(
        "Setting",
        f"`{command}` on {processor()}, {CORES} cores, {memory:.0f} GiB, Linux "
        f"{platform.release()}, Python {platform.python_version()}. The clients run on the same "
        "cores, over loopback. The servers take turns, after their answers are checked. Figures "
        f"are medians of {contest.rounds} turns of {contest.seconds} s.",
        [table],
    )


def in_order(goals: list[Goal]) -> list[Goal]:
    """Triton leads, since it is the hardest to beat."""
    return sorted(goals, key=lambda goal: not is_triton(goal.rival))


def goals_table(goals: list[Goal]) -> Table:
    table = Table(["Work", "Goal", "inferd", "Against", "Unit", "Ratio", "Verdict"])
    for goal in goals:
        figures = goal.ours, goal.theirs, goal.unit, goal.ratio
        table.rows.append([goal.work, goal.wanted, *figures, goal.verdict])
    return table


def render_table(table: Table) -> str:
    columns = []
    for title, *cells in zip(table.header, *table.rows, strict=True):
        texts = [show(cell) for cell in [title, *cells]]
        # A column of prose is left ragged.
        width = max(map(len, texts)) if max(map(len, texts)) < WIDTH / 2 else len(texts[0])
        numeric = not any(isinstance(cell, str) for cell in cells)
        head, *body = (text.rjust(width) if numeric else text.ljust(width) for text in texts)
        columns.append([head, "-" * (width - 1) + (":" if numeric else "-"), *body])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))


def render(section: Section) -> str:
    parts = [
        f"## {section.title}",
        textwrap.fill(section.summary, WIDTH, break_on_hyphens=False),
        *(render_table(table) for table in section.tables if table.rows),
        *(textwrap.fill(note, WIDTH, break_on_hyphens=False) for note in section.notes),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
