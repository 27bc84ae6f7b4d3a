"""Clients of the gRPC port: some that must get their own right answers, and some that misbehave."""

import struct
import time

from numpy.testing import assert_array_equal

from harness.http2 import Http2, prefixed
from harness.protocol import fp32, int64
from harness.rpc import SERVING, Channel, grpc, infer_request, output_of

from .actor import Actor
from .bystanders import matrix
from .repository import CHANGING


def calls(actor: Actor) -> None:
    """Several at once on one connection, beside a watch on the server's health."""
    sent = [matrix(actor, actor.one_of(1, 4, 200), 250) for _ in range(8)]
    how = actor.one_of(None, None, grpc.Compression.Gzip)
    with Channel(actor.server) as rpc:
        watch = rpc.watch_health()
        requests = [infer_request("identity_matrix", {"input0": x}, actor.either()) for x in sent]
        futures = [rpc.ModelInfer.future(request, compression=how) for request in requests]
        for future, rows in zip(futures, sent, strict=True):
            assert_array_equal(output_of(future.result()), rows)
        assert next(watch) == SERVING


def stream_across_reloads(actor: Actor) -> None:
    """Every seventh request is bad."""
    numbers = actor.random.integers(0, 10**6, actor.number(1, 100)).tolist()
    requests = [
        infer_request(CHANGING, {"input0": fp32([n]) if n % 7 else int64([n])}) for n in numbers
    ]
    with Channel(actor.server) as rpc:
        for n, reply in zip(numbers, rpc.ModelStreamInfer(iter(requests)), strict=True):
            response = reply.infer_response
            assert bool(reply.error_message) == (n % 7 == 0), reply.error_message
            assert n % 7 == 0 or output_of(response).tolist() == [n + int(response.model_version)]


def abandon(actor: Actor) -> None:
    """Leaves calls at every stage, with their replies unread: by resets, or by closing."""
    request = infer_request("identity_matrix", {"input0": matrix(actor, actor.number(1, 50), 500)})
    message = prefixed(request.SerializeToString())
    with Http2(actor.server, window=actor.one_of(0, 1000, 10**6)) as peer:
        streams = [peer.open(actor.one_of("ModelInfer", "ModelStreamInfer")) for _ in range(6)]
        for stream in streams:
            whole = message * actor.one_of(1, 1, 20)
            peer.write(stream, whole[: actor.one_of(7, -9, len(whole))], end=actor.either())
        time.sleep(actor.random.uniform(0, 0.01))
        for stream in streams[: actor.number(0, 6)]:
            peer.reset(stream)


def stall(actor: Actor) -> None:
    """Together its calls declare eight times what the server may hold."""
    with Http2(actor.server) as peer:
        streams = [peer.open("ModelInfer") for _ in range(32)]
        for stream in streams:
            peer.write(stream, struct.pack(">BI", 0, 256 << 20) + b"ab")
        for stream in streams:
            peer.finish(stream).check(4, "--client-timeout")
