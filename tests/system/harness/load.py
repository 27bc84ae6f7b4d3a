"""Several clients that keep a server busy while a test does something to it."""

import itertools
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from harness.client import Client, model_path
from harness.protocol import fp32, inference
from harness.waiting import wait_for

MOST_REQUESTS = 100_000


class Load:
    """Each request to identity_matrix is unique, and a 200 must hold that request's own numbers."""

    def __init__(self, server: Client) -> None:
        self.answered: list[int] = []
        self.refused: list[int] = []  # with 503
        self.dropped: list[int] = []  # the connection failed, which ends that client
        self.over = threading.Event()
        self._server = server
        self._numbers = itertools.count()

    def be_a_client(self) -> None:
        with closing(self._server.connect()) as connection:
            while not self.over.is_set() and (number := next(self._numbers)) < MOST_REQUESTS:
                rows = [[number, row] for row in range(1 + number % 3)]
                request = inference({"input0": fp32(rows)}, binary=number % 2 == 0)
                try:
                    connection.begin("POST", model_path("identity_matrix", "infer"), request)
                    reply = connection.reply()
                except ConnectionError:
                    self.dropped.append(number)
                    return
                if reply.status == 503:
                    self.refused.append(number)
                else:
                    assert reply.output().tolist() == rows
                    self.answered.append(number)

    def wait_for_answers(self, count: int) -> None:
        goal = len(self.answered) + count
        wait_for(lambda: len(self.answered) >= goal, f"{count} more answers")


@contextmanager
def under_load(server: Client, clients: int = 8) -> Iterator[Load]:
    load = Load(server)
    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(load.be_a_client) for _ in range(clients)]
        try:
            load.wait_for_answers(10 * clients)
            yield load
        finally:
            load.over.set()
            for client in running:
                client.result()
