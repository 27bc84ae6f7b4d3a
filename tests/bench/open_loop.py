"""Sends requests at a steady rate, however slowly they are answered."""

import asyncio
import re
import time
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from .server import Child, Request

MOST_CONNECTIONS = 4000
# Few, because each walks all the server's pages, on the cores that are being measured.
SAMPLES_WHEN_FULL = 6
BROKEN = 0

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Outcome(NamedTuple):
    at: float
    # BROKEN if the connection failed before there was an answer.
    status: int
    latency: float


class Sample(NamedTuple):
    at: float
    pss_mb: float
    cpu_seconds: float


@dataclass
class OpenLoop:
    """Times are in seconds from the first request."""

    server: Child
    request: Request
    rate: float
    outcomes: list[Outcome] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    first_refusal: float | None = None
    idle: list[Connection] = field(default_factory=list)
    started: float = 0

    def now(self) -> float:
        return time.perf_counter() - self.started

    async def exchange(self, message: bytes) -> int:
        address = urlsplit(self.server.url)
        reader, writer = (
            self.idle.pop()
            if self.idle
            else await asyncio.open_connection(address.hostname, address.port)
        )
        reusable = False
        try:
            writer.write(message)
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            (length,) = re.findall(rb"\ncontent-length: *(\d+)", head)
            await reader.readexactly(int(length))
            reusable = b"\nconnection: close" not in head
            return int(head.split()[1])
        finally:
            if reusable:
                self.idle.append((reader, writer))
            else:
                writer.transport.abort()

    async def send(self, message: bytes, due: float) -> None:
        try:
            status = await self.exchange(message)
        except (OSError, asyncio.IncompleteReadError):
            status = BROKEN
        self.outcomes.append(Outcome(self.now(), status, self.now() - due))
        if status != 200 and self.first_refusal is None:
            self.first_refusal = self.now()

    async def watch(self, interval: float) -> None:
        while True:
            self.samples.append(Sample(self.now(), self.server.pss_mb(), self.server.cpu_seconds()))
            await asyncio.sleep(interval)

    async def run(self, seconds_when_full: float, most_seconds: float) -> None:
        """Goes on for `seconds_when_full` after the first refusal."""
        message, self.started = self.request.on_the_wire(), time.perf_counter()
        tasks = {asyncio.create_task(self.watch(seconds_when_full / SAMPLES_WHEN_FULL))}
        for index in range(int(self.rate * most_seconds)):
            due = index / self.rate
            await asyncio.sleep(due - self.now())
            if self.now() > (self.first_refusal or most_seconds) + seconds_when_full:
                break
            if len(tasks) <= MOST_CONNECTIONS:
                tasks.add(task := asyncio.create_task(self.send(message, due)))
                task.add_done_callback(tasks.discard)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for _, writer in self.idle:
            writer.transport.abort()
