"""Eight clients stay busy through a hundred deaths of runners. None notices, and nothing leaks."""

import itertools
import random
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil

from harness.client import model_path
from harness.holdings import holdings, settled_holdings
from harness.models import (
    ENDLESS_LOOP,
    FATAL_DIVISION,
    STALLING,
    division,
    division_traps,
    write_folder,
)
from harness.places import FATAL_MODELS, MODELS, is_sanitized
from harness.process import Serve, Server
from harness.protocol import Tensors, fp32, inference, int64
from harness.waiting import wait_for

CLIENTS = 8
# The sanitizers make each restart several times as slow.
DISASTERS = 20 if is_sanitized() else 100
TIMEOUT_SECONDS = 8 if is_sanitized() else 4

# For each model, a request to which the answer is [n].
REQUESTS: dict[str, Callable[[int], Tensors]] = {
    "int_div": lambda n: division(7 * n, 7),
    "stalling": lambda n: {"a": int64([n])},
    "identity_fp32": lambda n: {"input0": fp32([n])},
}


class Bystanders:
    """They use the models that crash and hang too, so they share batches with the offenders."""

    def __init__(self, server: Server, pool: ThreadPoolExecutor) -> None:
        self._server = server
        self._over = threading.Event()
        self._rounds = [0] * CLIENTS
        self._clients: list[Future[None]] = [pool.submit(self._work, n) for n in range(CLIENTS)]

    def _work(self, client: int) -> None:
        numbers = itertools.cycle(range(client, 1000, CLIENTS))
        with closing(self._server.connect()) as connection:
            while not self._over.is_set():
                for (model, inputs), n in zip(REQUESTS.items(), numbers, strict=False):
                    request = inference(inputs(n), binary=client % 2 == 0)
                    connection.begin("POST", model_path(model, "infer"), request)
                    assert connection.reply().output().tolist() == [n]
                self._rounds[client] += 1

    def wait_for_a_round(self) -> None:
        """Until each has been answered by every model, to requests sent after this call."""
        goals = [count + 2 for count in self._rounds]

        def done() -> bool:
            for client in self._clients:
                if client.done():
                    client.result()
            return all(count >= goal for count, goal in zip(self._rounds, goals, strict=True))

        wait_for(done, "every client to be answered")

    def close(self) -> None:
        self._over.set()
        for client in self._clients:
            client.result()


def crash(server: Server) -> None:
    """In a large batch it may fall to a vector instruction, which wraps and does not trap."""
    while (reply := server.infer("int_div", FATAL_DIVISION)).status == 200:
        assert reply.output().tolist() == [-(2**31)]
    reply.error(500, "int_div", "SIGFPE")


def hang_until_the_deadline(server: Server) -> None:
    hangs = server.restarts(cause="hang")
    server.infer("stalling", ENDLESS_LOOP).error(504)
    wait_for(lambda: server.restarts(cause="hang") > hangs, "the hung runner to be killed")


def hang_and_leave(server: Server) -> None:
    """A client that leaves before its run starts hangs nothing, so this goes on until one has."""
    hangs = server.restarts(cause="hang")

    def try_once() -> bool:
        with closing(server.begin_infer("stalling", ENDLESS_LOOP)):
            time.sleep(0.05)
        with suppress(AssertionError):
            return wait_for(lambda: server.restarts(cause="hang") > hangs, "", TIMEOUT_SECONDS / 2)
        return False

    wait_for(try_once, "the hung runner to be killed")


def kill(server: Server) -> None:
    """The front may be about to end this runner for an earlier hang, so any cause will do."""
    deaths = server.restarts()
    with suppress(psutil.NoSuchProcess):
        random.choice(server.runners()).kill()
    wait_for(lambda: server.restarts() > deaths, "the kill to be noticed")


def endure(server: Server, disasters: Sequence[Callable[[Server], None]]) -> None:
    with ThreadPoolExecutor(CLIENTS) as pool, closing(Bystanders(server, pool)) as bystanders:
        for disaster in disasters:
            bystanders.wait_for_a_round()
            disaster(server)
        bystanders.wait_for_a_round()


@division_traps
def test_no_bystander_fails_and_nothing_leaks(serve: Serve, tmp_path: Path) -> None:
    stalling = write_folder(tmp_path / "stalling", STALLING, {"batching": "on"})
    models = FATAL_MODELS / "int_div", stalling, MODELS / "identity_fp32"
    server = serve(*models, "--device", "cpu", "--batching", "on", "--timeout", TIMEOUT_SECONDS)
    # After these, each offender has a runner of its own, so the server is as large as it gets.
    endure(server, [crash, hang_and_leave])
    before = settled_holdings(server, len(REQUESTS))
    disasters = [crash, kill, hang_and_leave, kill, crash] * (DISASTERS // 5)
    disasters[2::50] = [hang_until_the_deadline] * len(disasters[2::50])

    endure(server, disasters)

    def excess() -> dict[str, float]:
        return {name: n - before[name] for name, n in holdings(server).items() if n > before[name]}

    # A runner may still be releasing a spare instance.
    with suppress(AssertionError):
        wait_for(lambda: not excess(), "")
    assert excess() == {}
    assert before["arena bytes"] == 0
    assert server.restarts() >= DISASTERS
    assert server.is_ready()
