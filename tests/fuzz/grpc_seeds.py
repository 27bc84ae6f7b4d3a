"""The first inputs of fuzz_grpc.c and fuzz_http2.c."""

import gzip
import struct
import zlib
from collections.abc import Iterator

DATA, HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY, WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
CONTINUATION = 9
END_STREAM, END_HEADERS, PADDED = 1, 4, 8


def varint(number: int) -> bytes:
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    content = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(content)) + content


def parameter(number: int, name: str, choice: int, value: int | str) -> bytes:
    return field(number, field(1, name) + field(2, field(choice, value)))


def tensor(datatype: str, count: int, more: bytes = b"") -> bytes:
    return field(5, field(1, f"in_{datatype}") + field(2, datatype) + field(3, count) + more)


def message_seeds() -> Iterator[bytes]:
    start = field(1, "m") + field(3, "7") + parameter(4, "priority", 5, 1)
    typed = [("BOOL", 1), ("INT8", 2), ("INT64", 3), ("UINT16", 4), ("UINT64", 5)]
    messages = [tensor(name, 2, field(5, field(number, b"\1\0"))) for name, number in typed]
    scores = tensor("FP32", 2, field(5, field(6, struct.pack("2f", 1, 2))))
    region = parameter(4, "shared_memory_region", 3, "r")
    messages += [
        scores + field(6, field(1, "in_FP32") + parameter(2, "classification", 2, 1)),
        tensor("BYTES", 1, parameter(4, "content_type", 3, "base64") + field(5, field(8, "aGk="))),
        tensor("BYTES", 1) + tensor("FP64", 1) + field(7, b"\1\0\0\0a") + field(7, bytes(8)),
        tensor("INT8", 1, region + parameter(4, "shared_memory_byte_size", 2, 1)),
        parameter(4, "sequence_id", 3, "s") + parameter(4, "sequence_start", 1, 1),
    ]
    yield from (b"\n0\n" + start + message for message in messages)
    two = tensor("INT8", 1) + tensor("FP64", 2500) + field(7, b"a")
    for message in tensor("FP32", 5000), two:
        yield b"\n20000\n" + start + message + b"\x3a" + varint(20_000)
    yield b"gzip\n0\n" + gzip.compress(scores, mtime=0)
    yield b"deflate\n0\n" + zlib.compress(scores)


def frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def block(method: str, *more: tuple[str, str]) -> bytes:
    """As literals, in which a mutation changes one header."""
    path = f"/inference.GRPCInferenceService/{method}"
    usual = [(":path", path), (":authority", "h"), ("content-type", "application/grpc")]
    return b"\x83\x86" + b"".join(
        bytes([0, len(name), *name.encode(), len(value), *value.encode()])
        for name, value in [*usual, *more]
    )


def connection_seeds() -> Iterator[bytes]:
    message = b"\0\0\0\0\3abc"
    extras = [("grpc-timeout", "1S"), ("grpc-encoding", "gzip"), ("x-request-id", "a")]
    extras += [("traceparent", "00-")] * 2
    unary, stream = block("ModelInfer", *extras), block("ModelStreamInfer")
    narrow = frame(SETTINGS, 0, 0, struct.pack(">HI", 4, 5))
    talks = [
        frame(HEADERS, END_HEADERS, 1, unary) + frame(DATA, END_STREAM, 1, message),
        frame(HEADERS, 0, 1, unary[:9])
        + frame(CONTINUATION, END_HEADERS, 1, unary[9:])
        + frame(DATA, PADDED, 1, b"\2" + message[:6] + bytes(2))
        + frame(HEADERS, END_HEADERS | END_STREAM, 3, block("Other")),
        narrow
        + frame(HEADERS, END_HEADERS, 1, stream)
        + frame(DATA, 0, 1, message * 9)
        + frame(WINDOW_UPDATE, 0, 1, struct.pack(">I", 20))
        + frame(PING, 0, 0, bytes(8)),
        frame(HEADERS, END_HEADERS, 1, stream)
        + frame(DATA, 0, 1, message + b"\0\0\0\x70\0")
        + frame(RST_STREAM, 0, 1, struct.pack(">I", 8))
        + frame(GOAWAY, 0, 0, bytes(8)),
    ]
    yield from (bytes([step]) + talk for talk in talks for step in (0, 41, 82, 255))
