"""Clients that send what must be refused, or leave early. Only they may suffer for it."""

import socket
import struct
import time
from contextlib import closing

from harness.client import model_path
from harness.models import ENDLESS_LOOP, ENDLESS_TRIPS, FATAL_DIVISION
from harness.pictures import encoded
from harness.places import IMAGES
from harness.protocol import Request, inference, int64
from harness.wire import dial, head, read_reply

from .actor import Actor
from .bystanders import matrix, smooth_photo


def cut_short(actor: Actor, body: bytes) -> bytes:
    return body[: actor.number(1, len(body) // 2)]


def bad_tensor(actor: Actor) -> None:
    good = inference({"input0": matrix(actor, actor.number(1, 300), 10)}, actor.either())
    model, request, status = actor.one_of(
        ("identity_matrix", Request(cut_short(actor, good.body), good.headers), 400),
        ("identity_matrix", Request(actor.random.bytes(100)), 400),
        ("identity_matrix", Request(good.body, {"Content-Encoding": "gzip"}), 400),
        ("identity_bytes", good, 400),
        ("gather", inference({"indices": int64([99])}), 400),
        (f"absent{actor.number(0, 10**9)}", good, 404),
    )
    actor.server.infer(model, request).error(status)


def bad_photo(actor: Actor) -> None:
    whole = encoded(smooth_photo(actor), actor.one_of("JPEG", "PNG", "WEBP", "BMP", "GIF")).body
    file, status = actor.one_of(
        (whole[: len(whole) // 2], 400),
        (b"no photo", 400),
        ((IMAGES / "60000x60000.png").read_bytes(), 413),
    )
    actor.server.post(model_path("luma_nchw", "cutout"), Request(file)).error(status)


def disconnect(actor: Actor) -> None:
    """Leaves during its request or after it, by closing or with a reset."""
    if actor.either():
        path = model_path("identity_matrix", "infer")
        request = inference({"input0": matrix(actor, actor.number(1, 200), 1000)}, binary=True)
    else:
        path = model_path("luma_nchw", "cutout")
        request = encoded(smooth_photo(actor), actor.one_of("JPEG", "BMP"))
    headers = {**request.headers, "Content-Length": len(request.body)}
    whole = head("POST", path, *(f"{name}: {value}" for name, value in headers.items()))
    whole += request.body
    with dial(actor.server) as peer:
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", actor.either(), 0))
        peer.sendall(whole if actor.either() else cut_short(actor, whole))
        time.sleep(actor.random.uniform(0, 0.005))


def stall(actor: Actor) -> None:
    """Falls silent in its headers or its body."""
    start = head("POST", model_path("identity_matrix", "infer"), "Content-Length: 1000")
    with dial(actor.server) as peer:
        peer.sendall(actor.one_of(start[:-4], start + b"{"))
        read_reply(peer).error(408)


def endless_run(actor: Actor) -> None:
    """One of the two can be cancelled. The other costs its runner's life."""
    model, inputs = actor.one_of(("slow_loop", ENDLESS_TRIPS), ("stalling", ENDLESS_LOOP))
    with closing(actor.server.begin_infer(model, inputs)) as call:
        if actor.number(1, 50) == 1:  # rarely, since it takes a core until the deadline
            reply = call.reply()
            if reply.status != 504:  # it lasts long enough to be blamed for four killed runners
                reply.error(500, model, "SIGKILL")
        else:
            time.sleep(0.05)


def fatal_request(actor: Actor) -> None:
    """The division wraps, and does not trap, on arm64 and in a vector instruction."""
    reply = actor.server.infer("int_div", FATAL_DIVISION)
    if reply.status == 200:
        assert reply.output().tolist() == [-(2**31)]
    else:
        reply.error(500, "int_div", "SIGFPE")
