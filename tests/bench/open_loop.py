"""Sends requests at a steady rate, however slowly they are answered.

It shares the server's cores, so it does without asyncio.
"""

import re
import socket
import time
from dataclasses import dataclass, field
from selectors import EVENT_READ, EVENT_WRITE, DefaultSelector
from typing import NamedTuple
from urllib.parse import urlsplit

from .server import Child, Request

MOST_CONNECTIONS = 4000
# Few, because each walks all the server's pages, on the cores that are being measured.
SAMPLES_WHEN_FULL = 6
BROKEN = 0
LENGTH = re.compile(rb"\ncontent-length: *(\d+)")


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
class Call:
    peer: socket.socket
    due: float
    unsent: memoryview
    received: bytes = b""

    def read(self) -> bytes | None:
        """The reply's head in lower case, once all of the reply has come."""
        if not (piece := self.peer.recv(1 << 16)):
            raise ConnectionError
        self.received += piece
        head, blank, body = self.received.partition(b"\r\n\r\n")
        length = LENGTH.search(head := head.lower()) if blank else None
        return head if length and len(body) >= int(length[1]) else None


@dataclass
class OpenLoop:
    """Times are in seconds from the first request."""

    server: Child
    request: Request
    rate: float
    outcomes: list[Outcome] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    first_refusal: float | None = None
    idle: list[socket.socket] = field(default_factory=list)
    open_calls: DefaultSelector = field(default_factory=DefaultSelector)
    started: float = 0

    def now(self) -> float:
        return time.perf_counter() - self.started

    def connect(self) -> socket.socket:
        address = urlsplit(self.server.url)
        peer = socket.create_connection((address.hostname, address.port or 80))
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        peer.setblocking(False)
        return peer

    def begin(self, message: bytes, due: float) -> None:
        call = Call(self.idle.pop() if self.idle else self.connect(), due, memoryview(message))
        self.open_calls.register(call.peer, EVENT_READ | EVENT_WRITE, call)
        self.go_on(call, EVENT_WRITE)

    def go_on(self, call: Call, events: int) -> None:
        try:
            if events & EVENT_READ and (head := call.read()):
                keeps = not call.unsent and b"\nconnection: close" not in head
                self.end(call, int(head.split()[1]), keeps_connection=keeps)
            elif events & EVENT_WRITE:
                call.unsent = call.unsent[call.peer.send(call.unsent) :]
                if not call.unsent:
                    self.open_calls.modify(call.peer, EVENT_READ, call)
        except BlockingIOError:
            pass
        except OSError:
            self.end(call, BROKEN, keeps_connection=False)

    def end(self, call: Call, status: int, *, keeps_connection: bool) -> None:
        self.open_calls.unregister(call.peer)
        if keeps_connection:
            self.idle.append(call.peer)
        else:
            call.peer.close()
        self.outcomes.append(Outcome(self.now(), status, self.now() - call.due))
        if status != 200 and self.first_refusal is None:
            self.first_refusal = self.now()

    def run(self, seconds_when_full: float, most_seconds: float) -> None:
        """Goes on for `seconds_when_full` after the first refusal."""
        message, self.started = self.request.on_the_wire(), time.perf_counter()
        for index in range(int(self.rate * most_seconds)):
            due = index / self.rate
            while True:
                for key, events in self.open_calls.select(max(0, due - self.now())):
                    self.go_on(key.data, events)
                if self.now() >= due:
                    break
            if self.now() >= len(self.samples) * seconds_when_full / SAMPLES_WHEN_FULL:
                sample = Sample(self.now(), self.server.pss_mb(), self.server.cpu_seconds())
                self.samples.append(sample)
            if self.now() > (self.first_refusal or most_seconds) + seconds_when_full:
                break
            if len(self.open_calls.get_map()) < MOST_CONNECTIONS:
                self.begin(message, due)
        for peer in [*self.idle, *(key.data.peer for key in self.open_calls.get_map().values())]:
            peer.close()
        self.open_calls.close()
