"""ModelStreamInfer: its order, its failures and its back-pressure."""

import gzip
from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any

import numpy as np
import pytest

from harness.http2 import INITIAL_WINDOW_SIZE, LARGEST_WINDOW, Http2, prefixed
from harness.ledger import wait_until_nothing_is_charged
from harness.models import ENDLESS_TRIPS, FEW_TRIPS, VECTOR
from harness.places import MODELS
from harness.process import Server, serving
from harness.protocol import fp32, int64
from harness.rpc import GRPC, Channel, Code, infer_request, output_of, pb, refused
from harness.sequences import marks, write_tally
from harness.waiting import wait_for

STREAM = "ModelStreamInfer"
LIMITS = ("--queue-limit", 20, "--queue-bytes", "16MiB", "--max-body", "1MiB")


@pytest.fixture(scope="module")
def served(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    tally = write_tally(tmp_path_factory.mktemp("streams") / "tally")
    with serving(MODELS / "identity_fp32", MODELS / "slow_loop", tally, *LIMITS, *GRPC) as server:
        yield server
        wait_until_nothing_is_charged(server)


@pytest.fixture(scope="module")
def rpc(served: Server) -> Iterator[Channel]:
    with Channel(served) as channel:
        yield channel


def echo(n: int, count: int = 1) -> Any:
    return infer_request("identity_fp32", {"input0": np.full(count, n, np.float32)}, id=str(n))


def echoes(server: Server) -> float:
    return server.metrics().total("inferd_requests_total", model="identity_fp32")


def test_replies_come_in_order_while_the_stream_is_open(rpc: Channel) -> None:
    requests: SimpleQueue[Any] = SimpleQueue()
    replies = rpc.ModelStreamInfer(iter(requests.get, None))
    for request in infer_request("slow_loop", {"trips": int64([2000])}, id="slow"), echo(1):
        requests.put(request)

    slow, quick = next(replies).infer_response, next(replies).infer_response
    requests.put(None)

    assert (slow.id, slow.model_name, quick.id) == ("slow", "slow_loop", "1")
    assert quick.parameters["triton_final_response"].bool_param
    assert list(replies) == [] and replies.code() == Code.OK


def test_a_flood_is_slowed_down_and_never_refused(rpc: Channel) -> None:
    counts = [(1, 1, 1, 5000, 60_000)[n % 5] for n in range(500)]
    replies = list(rpc.ModelStreamInfer(echo(n, count) for n, count in enumerate(counts)))

    assert [reply.error_message for reply in replies] == [""] * len(counts)
    for n, reply in enumerate(replies):
        values = output_of(reply.infer_response)
        assert (values.size, values.min(), values.max()) == (counts[n], n, n)


def test_a_stream_may_be_empty(rpc: Channel) -> None:
    assert list(rpc.ModelStreamInfer(iter([]))) == []


def test_a_failed_request_is_a_reply_unless_the_client_asks_otherwise(rpc: Channel) -> None:
    requests = [echo(1), infer_request("absent" + "\u00e9" * 99, VECTOR, id="bad"), echo(3)]

    replies = list(rpc.ModelStreamInfer(iter(requests)))
    assert [reply.infer_response.id for reply in replies] == ["1", "bad", "3"]
    assert [bool(reply.error_message) for reply in replies] == [False, True, False]
    assert replies[1].error_message.startswith("Request for unknown model")

    strict = rpc.ModelStreamInfer(iter(requests), metadata=[("triton_grpc_error", "true")])
    assert next(strict).infer_response.id == "1"
    with refused(Code.NOT_FOUND, "absent"):
        next(strict)


@pytest.mark.parametrize(
    "last, code, cause",
    [
        (prefixed(b"\xff"), 13, "not a valid"),
        (prefixed(b"abc")[:-1], 13, "inside a message"),
        (b"\0\0\x20\0\0", 8, "--max-body"),
    ],
    ids=["garbled", "cut", "too large"],
)
def test_what_is_no_request_ends_the_stream_after_earlier_replies(
    served: Server, last: bytes, code: int, cause: str
) -> None:
    with Http2(served) as peer:
        stream = peer.call(STREAM, prefixed(echo(1).SerializeToString()) * 2 + last)
    stream.check(code, cause)
    assert len(stream.messages()) == 2


def test_compressed_and_plain_messages_keep_their_order(served: Server) -> None:
    plain = [echo(n, 1 if n % 2 else 100_000).SerializeToString() for n in range(8)]
    sent = [prefixed(m) if n % 2 else prefixed(gzip.compress(m, 1), 1) for n, m in enumerate(plain)]
    with Http2(served) as peer:
        stream = peer.call(STREAM, b"".join(sent), {"grpc-encoding": "gzip"})
    replies = [pb.ModelStreamInferResponse.FromString(m).infer_response for m in stream.messages()]
    assert [output_of(reply)[0] for reply in replies] == list(range(8))


def test_the_steps_of_sequences_apply_in_the_order_of_the_stream(served: Server) -> None:
    """Those that are compressed, or have much to unpack, take longer to read."""
    steps = [(name, value) for value in range(1, 10) for name in (7, "seven")]
    sent = b""
    for n, (name, value) in enumerate(steps):
        said = marks(name, {1: "start", 9: "end"}.get(value, "")) | {"note": "x" * 40_000 * (n % 2)}
        message = infer_request("tally", {"digit": int64([[value]])}, **said).SerializeToString()
        sent += prefixed(message) if n % 3 else prefixed(gzip.compress(message, 1), 1)

    with Http2(served) as peer:
        stream = peer.call(STREAM, sent, {"grpc-encoding": "gzip"})

    replies = map(pb.ModelStreamInferResponse.FromString, stream.messages())
    totals = [output_of(reply.infer_response).item() for reply in replies]
    assert totals == [int("123456789"[:value]) for _, value in steps]


def test_a_stream_whose_replies_go_unread_is_not_read(served: Server) -> None:
    message = prefixed(
        infer_request("identity_fp32", {"input0": fp32([1] * 250)}).SerializeToString()
    )
    before = echoes(served)
    with Http2(served, window=0) as peer:
        count = peer.settings[INITIAL_WINDOW_SIZE] // len(message)
        number = peer.open(STREAM)
        peer.write(number, message * count, end=True)
        peer.catch_up()
        wait_for(lambda: echoes(served) == before + 16, "the first requests")
        peer.catch_up()
        assert echoes(served) == before + 16 and peer.streams[number].granted == 0

        peer.grant(number, LARGEST_WINDOW)
        stream = peer.finish(number)
    stream.check(0)
    assert len(stream.messages()) == count


def test_cancelling_a_stream_stops_all_its_requests(served: Server, rpc: Channel) -> None:
    replies = rpc.ModelStreamInfer(iter([infer_request("slow_loop", ENDLESS_TRIPS)] * 10))
    wait_for(lambda: served.metrics().total("inferd_queue_length") > 0, "a queue")
    replies.cancel()
    assert rpc.ModelInfer(infer_request("slow_loop", FEW_TRIPS)).outputs
    served.wait_for_queue("slow_loop", 0)
