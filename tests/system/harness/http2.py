"""HTTP/2 frame by frame, for what no gRPC library would send. Nothing is checked."""

import socket
import struct
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote

import hpack

from harness.client import HOST, trusting
from harness.process import Server
from harness.rpc import INFERENCE, grpc_port
from harness.waiting import PATIENCE

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, _, RST_STREAM, SETTINGS, _, PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = range(10)
END_STREAM = ACK = 1
END_HEADERS = 4
NO_ERROR, REFUSED_STREAM, CANCEL, ENHANCE_YOUR_CALM = 0, 7, 8, 11
MAX_CONCURRENT_STREAMS, INITIAL_WINDOW_SIZE = 3, 4
LARGEST_FRAME = 16384
LARGEST_WINDOW = 2**31 - 1


def frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def prefixed(message: bytes, flag: int = 0) -> bytes:
    return struct.pack(">BI", flag, len(message)) + message


@dataclass
class Stream:
    headers: dict[str, str] = field(default_factory=dict)  # and trailers
    data: bytearray = field(default_factory=bytearray)
    granted: int = 0
    reset: int | None = None

    @property
    def is_over(self) -> bool:
        return "grpc-status" in self.headers or self.reset is not None

    def messages(self) -> list[bytes]:
        """Those that are whole."""
        found, at = [], 0
        while at + 5 <= len(self.data):
            start, at = at + 5, at + 5 + struct.unpack_from(">I", self.data, at + 1)[0]
            if at <= len(self.data):
                found.append(bytes(self.data[start:at]))
        return found

    def check(self, code: int, *mentions: str) -> None:
        assert self.headers.get("grpc-status") == str(code), self.headers
        for mention in mentions:
            assert mention in unquote(self.headers["grpc-message"], errors="strict")


class Http2:
    """A connection whose settings have been exchanged. `window` is that of each stream."""

    def __init__(self, server: Server, window: int = LARGEST_WINDOW, tls: bool = False) -> None:
        self.socket = socket.create_connection((HOST, grpc_port(server)), PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            context = trusting()
            context.set_alpn_protocols(["h2"])
            self.socket = context.wrap_socket(self.socket)
        self.streams: defaultdict[int, Stream] = defaultdict(Stream)
        self.settings: dict[int, int] = {}
        self.goaways: list[tuple[int, int]] = []  # the last stream, and the code
        self.is_closed = False
        self.last_id = -1
        self._encoder, self._decoder = hpack.Encoder(), hpack.Decoder()
        self._reader = self.socket.makefile("rb")
        self._pongs = 0
        self.send(PREFACE + frame(SETTINGS, 0, 0, struct.pack(">HI", INITIAL_WINDOW_SIZE, window)))
        self.grant(0, LARGEST_WINDOW - 65535)
        self.read_until(lambda: bool(self.settings))

    def __enter__(self) -> "Http2":
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()
        self.socket.close()

    def send(self, data: bytes) -> None:
        """That the server has closed the connection shows when reading."""
        with suppress(ConnectionError):
            self.socket.sendall(data)

    def head(self, method: str, more: Mapping[str, str] | None = None, flags: int = 0) -> bytes:
        """The frames that open the stream `last_id`."""
        self.last_id += 2
        path = method if method.startswith("/") else INFERENCE + method
        usual = {":method": "POST", ":scheme": "http", ":path": path, ":authority": HOST}
        headers = usual | {"content-type": "application/grpc", "te": "trailers", **(more or {})}
        block = self._encoder.encode(list(headers.items()), huffman=False)
        pieces = [block[at : at + LARGEST_FRAME] for at in range(0, len(block), LARGEST_FRAME)]
        return b"".join(
            frame(
                CONTINUATION if n else HEADERS,
                (0 if n else flags) | (END_HEADERS if n == len(pieces) - 1 else 0),
                self.last_id,
                piece,
            )
            for n, piece in enumerate(pieces)
        )

    def open(self, method: str, more: Mapping[str, str] | None = None) -> int:
        self.send(self.head(method, more))
        return self.last_id

    def write(self, stream: int, data: bytes, end: bool = False, step: int = LARGEST_FRAME) -> None:
        frames = [frame(DATA, 0, stream, data[at : at + step]) for at in range(0, len(data), step)]
        self.send(b"".join(frames) + (frame(DATA, END_STREAM, stream) if end else b""))

    def reset(self, stream: int) -> None:
        self.send(frame(RST_STREAM, 0, stream, struct.pack(">I", CANCEL)))

    def grant(self, stream: int, size: int) -> None:
        self.send(frame(WINDOW_UPDATE, 0, stream, struct.pack(">I", size)))

    def begin(self, method: str, data: bytes, more: Mapping[str, str] | None = None) -> int:
        """Sends a whole call. `data` has its prefixes."""
        stream = self.open(method, more)
        self.write(stream, data, end=True)
        return stream

    def finish(self, stream: int) -> Stream:
        self.read_until(lambda: self.streams[stream].is_over)
        return self.streams[stream]

    def call(self, method: str, data: bytes, more: Mapping[str, str] | None = None) -> Stream:
        return self.finish(self.begin(method, data, more))

    def catch_up(self) -> None:
        """Returns once the server has read all that was sent."""
        awaited = self._pongs + 1
        self.send(frame(PING, 0, 0, bytes(8)))
        self.read_until(lambda: self._pongs == awaited)

    def read_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            assert not self.is_closed, f"the server closed the connection after {self.goaways}"
            self._read_frame()

    def read_to_end(self) -> None:
        self.read_until(lambda: self.is_closed)

    def _read(self, size: int) -> bytes:
        data = b""
        with suppress(ConnectionResetError):
            data = self._reader.read(size)
        self.is_closed = len(data) < size
        return data

    def _read_frame(self) -> None:
        head = self._read(9)
        payload = b"" if self.is_closed else self._read(int.from_bytes(head[:3], "big"))
        if self.is_closed:
            return
        kind, flags, number = struct.unpack(">BBI", head[3:])
        stream = self.streams[number]
        if kind == DATA:
            stream.data += payload
        elif kind == HEADERS:
            stream.headers |= dict(self._decoder.decode(payload))
        elif kind == RST_STREAM:
            stream.reset = int.from_bytes(payload, "big")
        elif kind == WINDOW_UPDATE:
            stream.granted += int.from_bytes(payload, "big")
        elif kind == GOAWAY:
            self.goaways.append(struct.unpack_from(">II", payload))
        elif kind == PING:
            self._pongs += 1
        elif kind == SETTINGS and not flags & ACK:
            self.settings |= dict(struct.iter_unpack(">HI", payload))
            self.send(frame(SETTINGS, ACK, 0))
