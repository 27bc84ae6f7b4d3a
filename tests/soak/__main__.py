"""Checks every answer of a server under mixed traffic and disasters, and that nothing leaks."""

import argparse
import io
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.client import HOST
from harness.places import BUILD
from harness.process import serving
from harness.rpc import GRPC

from .actor import Actor, Stage
from .cast import CAST
from .levels import FRONT, RUNNER, Level, Look, levels, look_at
from .repository import Repository

ROUNDS = 20
# Until then any runner is killed. From then on the shared one lives, and can be seen to leak.
FIRST_SPARING_ROUND = ROUNDS // 4
# A model keeps the instances that it got for a backlog, and their sockets, until 30 s after it.
LAST_REST_SECONDS = 35
LOG = BUILD / "soak.log"
# A hung batch holds its bystanders for a part of --timeout, and the clients must outwait that.
OPTIONS = ("--batching", "on", "--client-timeout", 3, "--timeout", 20, "--allowed-hosts", HOST)


@contextmanager
def set_stage() -> Iterator[Stage]:
    with TemporaryDirectory() as folder, TemporaryDirectory() as snapshots, ExitStack() as stack:
        repository = Repository(Path(folder))
        paths = repository.folder, repository.volume
        server = stack.enter_context(serving(*paths, "--snapshot-dir", snapshots, *OPTIONS, *GRPC))
        try:
            yield Stage(server, repository, Path(snapshots))
        finally:
            LOG.write_text(server.log)
            with redirect_stdout(io.StringIO()):  # the harness prints the log
                stack.close()


def play_round(actors: Sequence[Actor], seconds: float) -> None:
    over = threading.Event()
    with ThreadPoolExecutor(len(actors)) as pool:
        for actor in actors:
            pool.submit(actor.play, over)
        try:
            time.sleep(seconds)
        finally:
            over.set()


def play(stage: Stage, actors: Sequence[Actor], minutes: float) -> list[Look]:
    looks: list[Look] = []
    start = time.monotonic()
    for number in range(1, ROUNDS + 1):
        stage.sparing = number > FIRST_SPARING_ROUND
        play_round(actors, max(start + 60 * minutes * number / ROUNDS - time.monotonic(), 0))
        if number == ROUNDS:
            time.sleep(LAST_REST_SECONDS)
        looks.append(look_at(stage))
        sizes = ", ".join(f"{looks[-1][name]:,.0f} {name}" for name in (FRONT, RUNNER, "processes"))
        print(f"Round {number} of {ROUNDS}: {sizes}", flush=True)
    return looks


def print_summary(stage: Stage, actors: Sequence[Actor], held: Sequence[Level]) -> None:
    print(f"\n{'':36}{'Right':>9}{'Wrong':>9}")
    for actor in actors:
        print(f"{actor.role.name:36}{actor.done:9,}{actor.failed:9,}")
    print(f"\n{'':36}{'Early':>9}{'Late':>9}")
    for level in held:
        verdict = "" if level.is_flat else "  not flat"
        print(f"{level.name:36}{level.early:9,.0f}{level.late:9,.0f}{verdict}")

    server = stage.server
    causes = ", ".join(f"{server.restarts(cause=c):.0f} {c}" for c in ("crash", "hang", "killed"))
    bursts = server.stats("gather")
    batched, runs = bursts["inference_stats"]["success"]["count"], bursts["execution_count"]
    print(f"\nRequests: {server.metrics().total('inferd_http_responses_total'):,.0f}")
    print(f"Bursts: {batched:,} requests in {runs:,} runs")
    print(f"Restarts: {causes}")


def soak(minutes: float, seed: int) -> bool:
    with set_stage() as stage:
        actors = [Actor(stage, role, seed * len(CAST) + i) for i, role in enumerate(CAST)]
        held = levels(play(stage, actors, minutes))
        print_summary(stage, actors, held)
    return all(level.is_flat for level in held) and not any(actor.failed for actor in actors)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="how long (%(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="of the requests (%(default)s)")
    options = parser.parse_args()
    passed = soak(options.minutes, options.seed)
    print(f"The soak {'passed' if passed else 'FAILED'}. The server's log is {LOG}")
    sys.exit(not passed)


main()
