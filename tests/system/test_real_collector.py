"""Spans through Rotel, an OpenTelemetry collector, which reads them and sends them on."""

import importlib.resources
from pathlib import Path

import pytest

from harness.client import HOST
from harness.collector import PROMPTLY, attributes, collecting, traced
from harness.ensembles import write_chain
from harness.models import VECTOR, adder, write_folder
from harness.process import Serve
from harness.protocol import Request, inference
from harness.tools import free_port, running
from harness.waiting import wait_for

pytestmark = pytest.mark.clients


def test_it_takes_them_whole(serve: Serve, tmp_path: Path) -> None:
    write_folder(tmp_path / "adder", adder())
    write_chain(tmp_path / "chain", "adder", "adder")
    agent, address = importlib.resources.files("rotel") / "rotel-agent", f"{HOST}:{free_port()}"
    ports = ["--otlp-http-endpoint", address, "--otlp-grpc-endpoint", f"{HOST}:0"]
    with collecting() as sink:
        onwards = ["--otlp-exporter-protocol", "http", "--otlp-exporter-endpoint", sink.url]
        with running(str(agent), "start", *ports, *onwards):
            server = serve(tmp_path, "--otlp-endpoint", f"http://{address}", env=PROMPTLY)
            (good, first), (bad, second) = traced(), traced()
            server.infer("chain", Request(inference(VECTOR).body, first)).json()
            server.post("/v2/models/%ff/infer", Request(headers=second)).error(404)

            trace = sink.trace(good)
            assert trace.names() == ["receive", "decode", "step adder", "step adder", "encode"]
            assert attributes(sink.trace(bad).root)["http.response.status_code"] == 404
            assert attributes(sink.groups[0].resource)["service.name"] == "inferd"
            wait_for(lambda: server.metrics().total("inferd_spans_sent_total") >= 11, "the count")
            assert server.metrics().total("inferd_spans_dropped_total") == 0
            assert server.stop() == 0
