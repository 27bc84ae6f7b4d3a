"""Request ids, traceparent, the access log and Server-Timing."""

import re
import time
from collections.abc import Iterator
from uuid import uuid4

import pytest

from harness.models import VECTOR
from harness.places import MODELS
from harness.process import Serve, Server, serving
from harness.protocol import Json, Reply, Request, inference, strict_json
from harness.wire import ask, dial, head

MODEL = MODELS / "identity_fp32"
INFER = "/v2/models/identity_fp32/infer"
TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
TRACEPARENT = f"00-{TRACE}-{PARENT}-01"


@pytest.fixture(scope="module")
def logged() -> Iterator[Server]:
    options = ("--access-log", "--log-format=json", "--log-level=debug", "--cors=*")
    with serving(MODEL, *options) as server:
        yield server


def event(server: Server, reply: Reply, message: str = "request") -> Json:
    pattern = rf'(?m)^.*"message":"{message}".*"{reply.headers["X-Request-Id"]}".*$'
    return dict(strict_json(server.wait_for_log(pattern)[0]))


def timings(reply: Reply) -> dict[str, float]:
    spans = re.findall(r"(\w+);dur=(\d+\.\d{3})(?:, |$)", reply.headers["Server-Timing"])
    return {name: float(milliseconds) for name, milliseconds in spans}


def test_every_reply_has_an_id_of_its_own(server: Server, logged: Server) -> None:
    replies = [s.get(path) for s in (server, logged) for path in ["/v2", "/no", "/" + "a" * 9000]]
    ids = {reply.headers["X-Request-Id"] for reply in replies}
    assert len(ids) == len(replies)
    assert all(re.fullmatch("[0-9a-f]{16}", made) for made in ids)


def test_only_a_sane_id_is_echoed(server: Server) -> None:
    def is_echoed(given: str) -> bool:
        reply = server.send("GET", "/v2", Request(headers={"x-request-id": given})).finish()
        return reply.headers["X-Request-Id"] == given

    assert all(map(is_echoed, [str(uuid4()), "Root=1-a/b+c", "a" * 128]))
    assert not any(map(is_echoed, ["", "a" * 129, "two words", '"quoted"', "<b>", "é"]))


def test_the_access_log_has_a_field_for_each_fact(logged: Server) -> None:
    body = inference(VECTOR).body
    headers = {"traceparent": TRACEPARENT, "X-Request-Id": "12345", "User-Agent": "true"}

    reply = logged.post(f"{INFER}?token=s3cret", Request(body, headers))

    line = event(logged, reply)
    assert line.pop("duration_ms") >= sum(timings(reply).values())
    assert {name: line[name] for name in line.keys() - {"time", "pid", "level", "message"}} == {
        "client": "127.0.0.1",
        "method": "POST",
        "path": INFER,
        "status": 200,
        "bytes_in": len(body),
        "bytes_out": len(reply.body),
        "request_id": "12345",
        "trace_id": TRACE,
        "parent_id": PARENT,
        "user_agent": "true",
    }


@pytest.mark.parametrize(
    ("header", "valid"),
    [
        (TRACEPARENT, True),
        (f"01-{TRACE}-{PARENT}-01-more", True),
        (f"01-{TRACE}-{PARENT}-01more", False),
        (f"{TRACEPARENT}-more", False),
        (TRACEPARENT[:-1], False),
        (TRACEPARENT.upper(), False),
        (f"ff-{TRACE}-{PARENT}-01", False),
        (f"00-{'0' * 32}-{PARENT}-01", False),
        (f"00-{TRACE}-{'0' * 16}-01", False),
    ],
)
def test_only_a_valid_traceparent_reaches_the_logs(
    logged: Server, header: str, valid: bool
) -> None:
    reply = logged.post(INFER, Request(b"{", {"traceparent": header}))
    for message in ["request", "request failed"]:
        assert event(logged, reply, message).get("trace_id") == (TRACE if valid else None)


def test_a_client_cannot_forge_a_plain_field(serve: Serve) -> None:
    server = serve(MODEL, "--access-log")
    with dial(server) as peer:
        ask(peer, head("GET", "/status=200", 'User-Agent: a" status=200 \x1b[31m'))

    line = server.wait_for_log(r"request client=127\.0\.0\.1 method=GET .* user_agent=.*")[0]

    assert ' path="/status=200" status=404 ' in line
    assert line.endswith(r' user_agent="a\" status=200 \u001b[31m"')


def test_server_timing_tells_waiting_from_running(serve: Serve) -> None:
    server = serve(MODEL)
    began = time.monotonic()
    with server.paused():
        calls = server.fill_queue("identity_fp32", [VECTOR] * 2)
        time.sleep(0.05)

    running, waiting = [timings(call.finish()) for call in calls]

    assert list(running) == ["decode", "queue", "run", "encode"]
    assert min(running["run"], waiting["queue"]) >= 50
    assert sum(waiting.values()) <= 1000 * (time.monotonic() - began)
    assert "Server-Timing" not in server.post(INFER, Request(b"{")).headers


def test_browsers_may_read_the_headers(logged: Server) -> None:
    headers = logged.infer("identity_fp32", VECTOR).headers
    exposed = headers["Access-Control-Expose-Headers"].split(", ")
    assert {"X-Request-Id", "Server-Timing"} <= set(exposed)
    assert headers["Timing-Allow-Origin"] == "*"
