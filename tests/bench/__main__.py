"""Compares inferd, with its default settings, against a tuned FastAPI server; times recovery."""

import argparse
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from . import BenchError
from .guards import print_health_under_load, print_idle_memory
from .load import Figures, check_answer, measure, medians
from .peers import BUILD, PEERS
from .recovery import print_recovery
from .report import Results, print_results, print_setting
from .server import Server, serving
from .workloads import WORKLOADS, Case, Workload

CONNECTIONS = [1, 32]
WARM_UP_SECONDS = 1


def take_turns(
    servers: list[Server], case: Case, connections: int, rounds: int, seconds: int
) -> dict[str, Figures]:
    """Alternates the servers, so that a slow spell of the machine falls on all of them."""
    turns: dict[str, list[Figures]] = {server.name: [] for server in servers}
    for _ in range(rounds):
        for server in servers:
            turns[server.name].append(measure(server, case, connections, seconds))
    return {name: medians(figures) for name, figures in turns.items()}


def compare(workload: Workload, rounds: int, seconds: int) -> Results:
    with ExitStack() as stack:
        case = workload.prepare(Path(stack.enter_context(TemporaryDirectory())))
        servers = [stack.enter_context(serving(peer, case.model)) for peer in PEERS]
        for server in servers:
            check_answer(server, case)
            measure(server, case, max(CONNECTIONS), WARM_UP_SECONDS)
        return {count: take_turns(servers, case, count, rounds, seconds) for count in CONNECTIONS}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    names = [workload.name for workload in WORKLOADS] + ["json", "recovery", "health", "idle"]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--only", choices=names, help="run one workload")
    parser.add_argument("--rounds", type=positive, default=5, help="turns per server (%(default)s)")
    parser.add_argument("--seconds", type=positive, default=3, help="per turn (%(default)s)")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    # The servers are in process groups of their own, and would outlive an abrupt end.
    for ending in [signal.SIGHUP, signal.SIGINT, signal.SIGTERM]:
        signal.signal(ending, lambda number, _: sys.exit(128 + number))

    print_setting(options.rounds, options.seconds)
    try:
        for workload in WORKLOADS:
            if options.only in (None, workload.name):
                print_results(workload, compare(workload, options.rounds, options.seconds))
        if options.only in (None, "json"):
            sys.stdout.flush()
            subprocess.run([BUILD / "json_speed"], check=True)
        if options.only in (None, "recovery"):
            print_recovery()
        if options.only in (None, "health"):
            print_health_under_load(options.seconds)
        if options.only in (None, "idle"):
            print_idle_memory()
    except BenchError as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
