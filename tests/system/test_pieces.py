"""However a request is cut into TCP segments and HTTP chunks, the reply is the same."""

import gzip
import itertools
import random
import socket
import time

import pytest

from harness.places import IMAGES
from harness.process import Server
from harness.protocol import HEADER_LENGTH, Reply, Request, fp32, inference, multipart
from harness.wire import dial, head, read_reply

INFER = "/v2/models/identity_fp32/infer"
CUTOUT = "/v2/models/luma_nchw/cutout"
VALUES = {"input0": fp32([n / 7 for n in range(20)])}
FORM = multipart((IMAGES / "lossy.webp").read_bytes())
CUTS = [0, 1, 1, 2, 3, 5, 8, 13, 60]


def zipped(request: Request) -> Request:
    return Request(gzip.compress(request.body), request.headers | {"Content-Encoding": "gzip"})


REQUESTS = {
    "JSON": (INFER, inference(VALUES), 200),
    "binary": (INFER, inference(VALUES, binary=True), 200),
    "raw": (INFER, Request(VALUES["input0"].tobytes(), {HEADER_LENGTH: "0"}), 200),
    "multipart": (CUTOUT, FORM, 200),
    "gzipped binary": (INFER, zipped(inference(VALUES, binary=True)), 200),
    "gzipped multipart": (CUTOUT, zipped(FORM), 200),
    "broken JSON": (INFER, Request(inference(VALUES).body[:-9]), 400),
}


def cut(data: bytes, chance: random.Random, count: int) -> list[bytes]:
    places = sorted(chance.sample(range(1, len(data)), count))
    return [data[start:end] for start, end in itertools.pairwise([0, *places, len(data)])]


def on_the_wire(path: str, request: Request, chunks: list[bytes] | None = None) -> bytes:
    headers = [f"{name}: {value}" for name, value in request.headers.items()]
    if chunks is None:
        return head("POST", path, *headers, f"Content-Length: {len(request.body)}") + request.body
    body = b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])
    return head("POST", path, *headers, "Transfer-Encoding: chunked") + body


def send_apart(peer: socket.socket, segments: list[bytes]) -> Reply:
    for segment in segments:
        peer.sendall(segment)
        time.sleep(0.0002)  # or the server would read several at once
    return read_reply(peer)


def meaning(reply: Reply) -> tuple[object, ...]:
    return reply.status, reply.headers["Content-Type"], reply.headers[HEADER_LENGTH], reply.body


@pytest.mark.parametrize("chunked", [False, True], ids=["with a length", "chunked"])
@pytest.mark.parametrize("name", REQUESTS)
def test_any_pieces_get_the_reply_of_the_whole(server: Server, name: str, chunked: bool) -> None:
    path, request, status = REQUESTS[name]
    chance = random.Random(name)
    with dial(server) as peer:
        whole = send_apart(peer, [on_the_wire(path, request)])
        assert whole.status == status

        for cuts in CUTS:
            chunks = cut(request.body, chance, cuts) if chunked else None
            segments = cut(on_the_wire(path, request, chunks), chance, cuts)
            assert meaning(send_apart(peer, segments)) == meaning(whole), segments


def test_a_request_may_come_a_byte_at_a_time(server: Server) -> None:
    request = inference({"input0": fp32([1.5, -2])}, binary=True)
    for chunks in [None, [request.body[:-3], request.body[-3:]]]:
        with dial(server) as peer:
            reply = send_apart(peer, [bytes([b]) for b in on_the_wire(INFER, request, chunks)])
        assert reply.output().tolist() == [1.5, -2]
