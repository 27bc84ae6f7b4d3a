"""Clients that would take the front's memory or time from the others, and may not."""

import gzip
import io
import socket
import time
from contextlib import ExitStack, closing

import numpy as np
from numpy.testing import assert_array_equal
from PIL import Image

from harness.client import model_path
from harness.models import ENDLESS_TRIPS
from harness.pictures import encoded
from harness.protocol import Request, inference, int64
from harness.wire import dial, head, read_reply

from .actor import Actor
from .bystanders import check_photo, matrix, smooth_photo

INFER = model_path("identity_matrix", "infer")


def stalled_uploads(actor: Actor) -> None:
    """Together they declare eight times what the server may hold."""
    start = head(
        "POST", INFER, f"Content-Length: {256 << 20}", "Inference-Header-Content-Length: 2"
    )
    with ExitStack() as stack:
        peers = [stack.enter_context(dial(actor.server)) for _ in range(32)]
        for peer in peers:
            peer.sendall(start + b"{}ab")
        for peer in peers:
            read_reply(peer).error(408)


def slow_reader(actor: Actor) -> None:
    """Leaves a large reply unread for a while, and then reads it or leaves."""
    rows = matrix(actor, 2000, 1000)
    request = inference({"input0": rows}, binary=True)
    headers = {**request.headers, "Content-Length": len(request.body)}
    with dial(actor.server) as peer:
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
        peer.sendall(head("POST", INFER, *(f"{n}: {v}" for n, v in headers.items())) + request.body)
        time.sleep(1)
        if actor.either():
            assert_array_equal(read_reply(peer).output(), rows)


def many_rows(actor: Actor) -> None:
    """Enough to run in parts."""
    indices = actor.random.integers(0, 4, actor.number(1000, 200_000))
    reply = actor.post("gather", "infer", inference({"indices": indices}, binary=True))
    assert_array_equal(reply.output(), 2 * indices[:, None] + [0, 1])


def impatient_crowd(actor: Actor) -> None:
    """Enough of them give up for the newest to go first. One who stays is still answered."""
    with ExitStack() as stack:
        for _ in range(8):
            stack.enter_context(closing(actor.server.begin_infer("crowded", ENDLESS_TRIPS)))
        patient = actor.server.begin_infer("crowded", {"trips": int64([3])})
        time.sleep(0.15)
    assert patient.finish().status == 200


def abandoned_photos(actor: Actor) -> None:
    """A few kilobytes that would take a minute to decode."""
    files = np.array([encoded(Image.new("L", (2000, 2000))).body] * 1024, object)
    request = inference({"image": files}, binary=True)
    packed = Request(
        gzip.compress(request.body, 1), {**request.headers, "Content-Encoding": "gzip"}
    )
    with closing(actor.server.begin_infer("gallery", packed)):
        time.sleep(0.1)


def padded_photo(actor: Actor) -> None:
    """With a megabyte of empty comments."""
    jpeg = encoded(smooth_photo(actor), "JPEG").body
    padded = jpeg[:2] + b"\xff\xfe\x00\x02" * (1 << 18) + jpeg[2:]
    check_photo(actor, padded, Image.open(io.BytesIO(jpeg)))
