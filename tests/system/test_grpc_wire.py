"""What no gRPC library would send is refused quickly, and harms nobody else."""

import gzip
import socket
import struct
import zlib
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
import pytest

from harness import http2
from harness.client import HOST
from harness.http2 import Http2, frame, prefixed
from harness.ledger import MIB, charged, wait_until_nothing_is_charged
from harness.models import ENDLESS_TRIPS, VECTOR
from harness.places import MODELS
from harness.process import Server, serving
from harness.rpc import GRPC, grpc_port, infer_request, output_of, pb
from harness.waiting import PATIENCE, wait_for
from harness.wire import LIVE, ask, head, read_to_end

ECHO = infer_request("identity_fp32", VECTOR).SerializeToString()
ENDLESS = prefixed(infer_request("slow_loop", ENDLESS_TRIPS).SerializeToString())
EMPTY = prefixed(b"")
GZIP = {"grpc-encoding": "gzip"}


def field(number: int, content: bytes) -> bytes:
    """With a length of three bytes, which is wider than it need be."""
    size = len(content)
    return bytes([number << 3 | 2, size & 127 | 128, size >> 7 & 127 | 128, size >> 14]) + content


@pytest.fixture(scope="module")
def served() -> Iterator[Server]:
    limits = ("--max-body", "2MiB", "--queue-bytes", "64MiB")
    with serving(MODELS / "identity_fp32", MODELS / "slow_loop", *limits, *GRPC) as server:
        yield server
        wait_until_nothing_is_charged(server)
        wait_for(lambda: not server.metrics().total("inferd_arena_bytes"), "empty arenas")


@pytest.fixture
def peer(served: Server) -> Iterator[Http2]:
    with Http2(served) as connection:
        yield connection


def check_echo(stream: http2.Stream) -> None:
    stream.check(0)
    [message] = stream.messages()
    assert output_of(pb.ModelInferResponse.FromString(message)).tolist() == [1.5, -2]


REFUSALS = {
    "no method": ("Other", EMPTY, {}, 12, "no method"),
    "no message": ("ModelInfer", b"", {}, 12, "none"),
    "two messages": ("ModelInfer", prefixed(ECHO) * 2, {}, 12, "more"),
    "half a prefix": ("ModelInfer", b"\0\0", {}, 13, "inside a message"),
    "half a message": ("ModelInfer", prefixed(ECHO)[:-1], {}, 13, "inside a message"),
    "flag": ("ModelInfer", prefixed(ECHO, 2), {}, 13, "0 or 1"),
    "garbled": ("ModelInfer", prefixed(ECHO[:-1]), {}, 13, "ModelInferRequest"),
    "wire type": ("ModelInfer", prefixed(ECHO + b"\x28\1"), {}, 13, "ModelInferRequest"),
    "garbled input": ("ModelInfer", prefixed(ECHO + field(5, b"\xff")), {}, 13, "InferTensor"),
    "garbled name": ("ModelReady", prefixed(b"\x0a\x7f"), {}, 13, "ModelReadyRequest"),
    "not UTF-8": ("ModelInfer", prefixed(field(1, b"%41\xff\n")), {}, 5, "%41\ufffd"),
    "id not UTF-8": ("ModelInfer", prefixed(ECHO + field(3, b"\xff")), {}, 3, "UTF-8"),
    "long id": ("ModelInfer", prefixed(ECHO + field(3, bytes(9000))), {}, 8, "'id'"),
    "no value": ("ModelInfer", prefixed(ECHO + field(4, field(1, b"timeout"))), {}, 3, "empty"),
    "many fields": ("ModelInfer", prefixed(ECHO + b"\x22\0" * 20_000), {}, 8, "16384"),
    "merging": (
        "ModelInfer",
        prefixed(ECHO + field(5, b"\x2a\2\x18\1" * 100_000)),
        {},
        8,
        "each field once",
    ),
    "no encoding": ("ModelInfer", prefixed(gzip.compress(ECHO), 1), {}, 13, "no grpc-encoding"),
    "not gzip": ("ModelInfer", prefixed(ECHO, 1), GZIP, 13, "gzip"),
    "empty gzip": ("ModelInfer", prefixed(b"", 1), GZIP, 13, "gzip"),
    "bomb": ("ModelInfer", prefixed(gzip.compress(bytes(3 * MIB)), 1), GZIP, 8, "decompressed"),
    "snappy": ("ModelInfer", prefixed(ECHO), {"grpc-encoding": "snappy"}, 12, "snappy"),
    "timeout": ("ServerLive", EMPTY, {"grpc-timeout": "123456789S"}, 3, "grpc-timeout"),
    "no unit": ("ServerLive", EMPTY, {"grpc-timeout": "5"}, 3, "grpc-timeout"),
    "no time": ("ModelInfer", prefixed(ECHO), {"grpc-timeout": "0n"}, 4, "grpc-timeout"),
    "deadline": ("ModelInfer", ENDLESS, {"grpc-timeout": "30m"}, 4, "grpc-timeout"),
    "metadata": ("ServerLive", EMPTY, {"a": "a" * 20_000, "b": "b" * 20_000}, 8, "32768"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_bad_call_is_refused_and_its_connection_goes_on(peer: Http2, name: str) -> None:
    method, data, headers, code, cause = REFUSALS[name]

    stream = peer.call(method, data, headers)

    stream.check(code, cause)
    assert stream.headers[":status"] == "200" and not stream.data
    assert "gzip" in stream.headers["grpc-accept-encoding"]
    check_echo(peer.call("ModelInfer", prefixed(ECHO)))


@pytest.mark.parametrize(
    "headers, status",
    [
        ({"content-type": "application/json"}, "415"),
        ({"content-type": "application/grpc-web"}, "415"),
        ({":method": "PUT"}, "405"),
    ],
)
def test_what_is_not_grpc_gets_an_http_error(peer: Http2, headers: dict, status: str) -> None:
    assert peer.call("ServerLive", EMPTY, headers).headers[":status"] == status


def test_a_rest_client_is_told_that_it_has_the_wrong_port(served: Server) -> None:
    with socket.create_connection((HOST, grpc_port(served)), PATIENCE) as rest:
        ask(rest, head("GET", LIVE)).error(400, "gRPC", "--port")


def test_unusual_but_legal_calls(peer: Http2) -> None:
    raw_first = field(7, VECTOR["input0"].tobytes()) + ECHO[: -2 - 8] + field(15, b"unknown")
    check_echo(peer.call("ModelInfer", prefixed(raw_first), {"grpc-timeout": "99999999H"}))
    check_echo(peer.call("ModelInfer", prefixed(ECHO), GZIP))
    deflated = prefixed(zlib.compress(ECHO), 1)
    check_echo(peer.call("ModelInfer", deflated, {"grpc-encoding": "deflate"}))

    bytewise = peer.open("ModelInfer", {"content-type": "application/grpc+proto"})
    peer.write(bytewise, prefixed(ECHO), end=True, step=1)
    check_echo(peer.finish(bytewise))


def test_large_frames_that_split_messages_anywhere(peer: Http2) -> None:
    sent = [np.arange(n, n + 100_000, dtype=np.float32) for n in range(3)]
    requests = [infer_request("identity_fp32", {"input0": values}) for values in sent]
    data = b"".join(prefixed(request.SerializeToString()) for request in requests)
    for step in 250_001, len(data):
        number = peer.open("ModelStreamInfer")
        peer.write(number, data, end=True, step=step)
        replies = map(pb.ModelStreamInferResponse.FromString, peer.finish(number).messages())
        for reply, values in zip(replies, sent, strict=True):
            assert (output_of(reply.infer_response) == values).all()


def test_a_call_is_answered_while_another_pauses_in_its_message(peer: Http2) -> None:
    peer.write(peer.open("ModelInfer"), prefixed(bytes(MIB))[:100_000])
    peer.catch_up()
    check_echo(peer.call("ModelInfer", prefixed(ECHO)))


def test_the_status_follows_a_reply_that_just_fills_the_window(served: Server, peer: Http2) -> None:
    size = len(peer.call("ModelInfer", prefixed(ECHO)).data)
    with Http2(served, window=size) as narrow:
        check_echo(narrow.call("ModelInfer", prefixed(ECHO)))


def test_a_reader_that_pauses_gets_all_of_its_replies(peer: Http2, served: Server) -> None:
    values = np.arange(500_000, dtype=np.float32)
    request = prefixed(infer_request("identity_fp32", {"input0": values}).SerializeToString())
    with served.paused():
        calls = [peer.begin("ModelInfer", request) for _ in range(8)]
        peer.catch_up()
    wait_for(lambda: not served.metrics().total("inferd_arena_bytes", arena="inputs"), "the runs")

    for call in calls:
        [message] = peer.finish(call).messages()
        assert (output_of(pb.ModelInferResponse.FromString(message)) == values).all()


@pytest.mark.parametrize("method, size", [("ModelInfer", 2 * MIB + 1), ("ModelReady", MIB)])
def test_a_large_message_is_refused_by_its_prefix(peer: Http2, method: str, size: int) -> None:
    number = peer.open(method)
    peer.write(number, struct.pack(">BI", 0, size))

    peer.finish(number).check(8, "over the limit")
    peer.read_until(lambda: peer.streams[number].reset == http2.NO_ERROR)


def test_only_what_has_arrived_is_charged(served: Server, peer: Http2) -> None:
    wait_until_nothing_is_charged(served)
    for _ in range(3):
        peer.write(peer.open("ModelInfer"), struct.pack(">BI", 0, 2 * MIB) + bytes(50_000))
    peer.catch_up()
    assert charged(served, "queue-bytes") == 150_000


def test_small_messages_are_charged_once_there_are_many(served: Server, peer: Http2) -> None:
    for _ in range(200):
        peer.write(peer.open("ModelInfer"), prefixed(bytes(16_000))[:-1])
    peer.catch_up()
    assert charged(served, "queue-bytes") > 200 * 16_000


def test_uploads_that_fill_the_ledger_shut_out_only_other_large_ones(served: Server) -> None:
    stalled = prefixed(bytes(2 * MIB))[:-1]
    with ExitStack() as stack:
        peers = [stack.enter_context(Http2(served)) for _ in range(2)]
        for peer in peers:
            for _ in range(20):
                peer.write(peer.open("ModelInfer"), stalled)
            peer.catch_up()
        peer.finish(peer.last_id).check(14, "--queue-bytes")
        assert charged(served, "queue-bytes") <= 66 * MIB
        with Http2(served) as other:
            check_echo(other.call("ModelInfer", prefixed(ECHO)))


def test_streams_beyond_the_limit_end_the_connection(peer: Http2) -> None:
    most = peer.settings[http2.MAX_CONCURRENT_STREAMS]
    peer.send(b"".join(peer.head("ModelInfer") for _ in range(most)))
    peer.catch_up()
    number = peer.open("ModelInfer")
    peer.read_until(lambda: bool(peer.goaways) or peer.streams[number].is_over)
    assert most == 256 and not peer.streams[number].headers


def test_a_flood_of_resets_ends_the_connection_but_not_its_open_call(peer: Http2) -> None:
    def resets(count: int) -> bytes:
        cancel = struct.pack(">I", http2.CANCEL)
        return b"".join(
            peer.head("ServerLive") + frame(http2.RST_STREAM, 0, peer.last_id, cancel)
            for _ in range(count)
        )

    kept = peer.open("ModelInfer")
    peer.send(resets(1500))
    peer.catch_up()
    assert not peer.goaways

    while not peer.goaways:
        peer.send(resets(1000))
        peer.catch_up()
    assert peer.goaways[0][1] == http2.ENHANCE_YOUR_CALM
    peer.write(kept, prefixed(ECHO), end=True)
    check_echo(peer.finish(kept))
    peer.read_to_end()


def test_endless_headers_end_the_connection(peer: Http2) -> None:
    peer.send(frame(http2.HEADERS, 0, 1, b"\x83") + frame(http2.CONTINUATION, 0, 1) * 100)
    peer.read_to_end()
    assert peer.goaways == [(1, http2.ENHANCE_YOUR_CALM)]


def test_only_data_may_come_in_large_frames(peer: Http2) -> None:
    peer.send(frame(http2.GOAWAY, 0, 0, bytes(MIB))[:100])
    peer.read_to_end()
    assert peer.goaways == [(0, http2.ENHANCE_YOUR_CALM)]


def test_a_header_repeated_by_its_index_ends_the_connection(peer: Http2) -> None:
    stored = b"\x40\1a\x7f\xa1\x1e" + b"a" * 4000
    peer.send(frame(http2.HEADERS, http2.END_HEADERS, 1, stored + b"\xbe" * 10_000))
    peer.read_to_end()


def test_garbage_after_the_preface_ends_the_connection(served: Server) -> None:
    with socket.create_connection((HOST, grpc_port(served)), PATIENCE) as other:
        other.sendall(http2.PREFACE + b"\xff" * 100)
        assert bytes([http2.GOAWAY]) in read_to_end(other)
