"""A collector of spans, which reads them with OpenTelemetry's own message classes."""

import gzip
import socket
import ssl
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from harness.client import HOST
from harness.waiting import wait_for

PARENT = "00f067aa0ba902b7"
# So that no test waits for a batch.
PROMPTLY = {"OTEL_BSP_SCHEDULE_DELAY": "1"}


def traced(trace_id: str = "", flags: str = "01") -> tuple[str, dict[str, str]]:
    """A trace's id, and the headers of a request in it."""
    trace_id = trace_id or uuid.uuid4().hex
    return trace_id, {"traceparent": f"00-{trace_id}-{PARENT}-{flags}"}


def attributes(owner: Any) -> dict[str, Any]:
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in owner.attributes}


class Trace:
    """The spans of one request."""

    def __init__(self, spans: list[Any]) -> None:
        self.spans = spans
        [self.root] = [span for span in spans if span.kind == span.SPAN_KIND_SERVER]
        assert len({span.span_id for span in spans}) == len(spans)
        by_id = {span.span_id: span for span in spans}
        for span in spans:
            outer = span if span is self.root else by_id[span.parent_span_id]
            assert len(span.span_id) == 8 and any(span.span_id)
            assert outer.start_time_unix_nano <= span.start_time_unix_nano
            assert span.start_time_unix_nano <= span.end_time_unix_nano <= outer.end_time_unix_nano

    def children(self, of: Any = None) -> list[Any]:
        found = [span for span in self.spans if span.parent_span_id == (of or self.root).span_id]
        return sorted(found, key=lambda span: (span.start_time_unix_nano, span.end_time_unix_nano))

    def names(self, of: Any = None) -> list[str]:
        return [span.name for span in self.children(of)]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: "Collector"

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_packed = self.headers["Content-Encoding"] == "gzip"
        export = ExportTraceServiceRequest.FromString(gzip.decompress(body) if is_packed else body)
        self.server.posts.append((self.path, self.headers))
        self.server.awake.wait()
        status, answer = self.server.answers.pop(0) if self.server.answers else (200, b"")
        if status == 200:
            self.server.groups += export.resource_spans
        self.send_response(status)
        self.send_header("Content-Type", "application/x-protobuf")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *args: Any) -> None:
        pass


class Collector(ThreadingHTTPServer):
    """It gives its `answers` first, and holds every post while it is not `awake`."""

    def __init__(self) -> None:
        super().__init__((HOST, 0), Handler)
        self.url = f"http://{HOST}:{self.server_port}"
        self.posts: list[tuple[str, Message]] = []
        self.groups: list[Any] = []
        self.answers: list[tuple[int, bytes]] = []
        self.awake = threading.Event()
        self.awake.set()
        self.tls: ssl.SSLContext | None = None

    def get_request(self) -> tuple[socket.socket, Any]:
        plain, address = super().get_request()
        return self.tls.wrap_socket(plain, server_side=True) if self.tls else plain, address

    def spans(self, trace_id: str = "") -> list[Any]:
        scopes = [scope for group in list(self.groups) for scope in group.scope_spans]
        spans = [span for scope in scopes for span in scope.spans]
        return [span for span in spans if trace_id in ("", span.trace_id.hex())]

    def roots(self, trace_id: str = "") -> list[Any]:
        return [span for span in self.spans(trace_id) if span.kind == span.SPAN_KIND_SERVER]

    def trace(self, trace_id: str) -> Trace:
        """A request's SERVER span comes after all its others."""
        wait_for(lambda: self.roots(trace_id), f"trace {trace_id}")
        return Trace(self.spans(trace_id))


@contextmanager
def collecting() -> Iterator[Collector]:
    with Collector() as collector:
        threading.Thread(target=collector.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield collector
        finally:
            collector.awake.set()
            collector.shutdown()
