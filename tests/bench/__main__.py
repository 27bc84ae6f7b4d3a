"""Compares inferd, with its default settings, against other servers and against its goals."""

import argparse
import resource
import shlex
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import onnxruntime
import psutil

from . import CORES, BenchError, Unavailable
from .chart import draw
from .contest import Contest
from .peers import PEERS
from .report import goals_table, in_order, render, setting
from .results import Section
from .server import Server
from .triton import TRITONS, is_triton
from .workloads import WORKLOADS

FAMILIES = list(dict.fromkeys(peer.family for peer in [*TRITONS, *PEERS]))
ERRORS_ONLY = 3
NOTABLE_THEFT = 0.03


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def families(text: str) -> list[str]:
    names = [] if text == "none" else text.split(",")
    if not set(names) <= set(FAMILIES):
        raise argparse.ArgumentTypeError(f"choose from {','.join(FAMILIES)}, or none")
    return names


def guest(text: str) -> Server:
    name, _, url = text.partition("=")
    parts = urlsplit(url)
    if parts.scheme != "http" or parts.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise argparse.ArgumentTypeError("it takes NAME=http://127.0.0.1:PORT, on this machine")
    if name in ["", "inferd", *(peer.name for peer in [*TRITONS, *PEERS])]:
        raise argparse.ArgumentTypeError("give it a name of its own")
    if is_triton(name) and "(" not in name:
        raise argparse.ArgumentTypeError("name its backend too, as in 'Triton (ONNX Runtime)'")
    return Server(name, f"http://{parts.netloc}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("--only", action="append", choices=WORKLOADS, metavar="NAME", help="any of: %(choices)s")
    add("--peers", type=families, default=",".join(FAMILIES), help="or none (%(default)s)")
    add(
        "--peer",
        type=guest,
        action="append",
        default=[],
        metavar="NAME=URL",
        help="another server, which serves the models that a run leaves in build/bench/models",
    )
    add("--rounds", type=positive, default=3, help="turns per server (%(default)s)")
    add("--seconds", type=positive, default=2, help="per turn (%(default)s)")
    add("--markdown", type=Path, metavar="FILE", help="write the goals, and a chart beside them")
    return parser.parse_args()


def run(name: str, contest: Contest) -> tuple[Section, bool]:
    """Also tells whether inferd did its part."""
    try:
        return WORKLOADS[name](contest), True
    except Unavailable as error:
        return Section(name, f"Skipped: {error}."), True
    except BenchError as error:
        return Section(name, f"FAILED: {error}"), False


def note_theft(section: Section, seconds: float, stolen: float) -> None:
    if (share := stolen / CORES / seconds) >= NOTABLE_THEFT:
        section.notes.append(f"The hypervisor withheld {share:.0%} of the cores' time.")


def main() -> None:
    options = parse_options()
    contest = Contest(options.rounds, options.seconds, options.peers, options.peer)
    # The servers are in process groups of their own, and would outlive an abrupt end.
    for ending in [signal.SIGHUP, signal.SIGINT, signal.SIGTERM]:
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    onnxruntime.set_default_logger_severity(ERRORS_ONLY)

    sections, sound = [], True
    for name in options.only or WORKLOADS:
        started, stolen = time.monotonic(), psutil.cpu_times().steal
        section, worked = run(name, contest)
        note_theft(section, time.monotonic() - started, psutil.cpu_times().steal - stolen)
        print(render(section), flush=True)
        sections.append(section)
        sound &= worked

    goals = in_order([goal for section in sections for goal in section.goals])
    method = setting(contest, shlex.join(["./dev", "bench", *sys.argv[1:]]))
    verdicts = Section("Goals", "", [goals_table(goals)])
    print("\n".join(render(each) for each in [method, verdicts] if each.tables[0].rows))
    if options.markdown:
        chart = options.markdown.with_suffix(".svg")
        chart.write_text(draw(goals))
        verdicts.summary = f"![inferd against its peers]({chart.name})"
        rest = [replace(s, tables=[]) if s.goals and not s.has_detail else s for s in sections]
        options.markdown.write_text("\n".join(map(render, [verdicts, method, *rest])))
    sys.exit(0 if sound else "bench: a workload FAILED")


if __name__ == "__main__":
    main()
