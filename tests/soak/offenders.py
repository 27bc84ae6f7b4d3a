"""Clients that send what must be refused, or leave early. Only they may suffer for it."""

import gzip
import socket
import struct
import time
from contextlib import closing

from numpy.testing import assert_array_equal

from harness.client import model_path
from harness.models import ENDLESS_LOOP, ENDLESS_TRIPS, FATAL_DIVISION
from harness.pictures import encoded
from harness.places import IMAGES
from harness.protocol import Request, inference, int64
from harness.wire import ask, dial, head, read_reply, read_to_end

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


def odd_http(actor: Actor) -> None:
    """Is answered or refused at once, and then stays idle for a while."""
    rows = matrix(actor, 2, 3)
    body = gzip.compress(inference({"input0": rows}).body)
    parameters = actor.one_of(0, 500, 2500)
    target = actor.one_of("", actor.server.url) + model_path("identity_matrix", "infer")
    headers = [
        f"Content-Length: {len(body)}",
        "Content-Encoding: gzip" + actor.one_of("", " ", "\t"),
        "User-Agent: \x7f\x85\x9b",
    ]
    blank_lines = b"\r\n" * actor.one_of(0, 1, 2048, 4096)
    start = head("POST", f"{target}?{'&'.join('a' * parameters)}", *headers)
    with dial(actor.server) as peer:
        reply = ask(peer, blank_lines + start + body)
        time.sleep(0.1)
    if parameters > 512:
        reply.error(414)
    else:
        assert_array_equal(reply.output(), rows)


def half_close(actor: Actor) -> None:
    """Gets its answer if it has sent all, and in either case the end of the connection."""
    rows = matrix(actor, actor.number(1, 200), 10)
    body = inference({"input0": rows}).body
    whole = head("POST", model_path("identity_matrix", "infer"), f"Content-Length: {len(body)}")
    whole += body
    sent = whole if actor.either() else cut_short(actor, whole)
    with dial(actor.server) as peer:
        peer.sendall(sent)
        peer.shutdown(socket.SHUT_WR)
        if sent == whole:
            assert_array_equal(read_reply(peer).output(), rows)
        assert read_to_end(peer) == b""


def foreign_page(actor: Actor) -> None:
    headers = actor.one_of({"Origin": "http://other.example"}, {"Host": "other.example"})
    path = actor.one_of("/v2/repository/models/identity_matrix/unload", "/v2/doctor")
    actor.server.post(path, Request(b"{}", headers)).error(403)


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
