"""Spans over OTLP: what they say, which requests get them, and collectors that fail."""

import random
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.trace.sampling import TraceIdRatioBased

from harness.bar_text import grid, write_pipeline
from harness.client import HOST, model_path
from harness.collector import PARENT, PROMPTLY, Collector, Trace, attributes, collecting, traced
from harness.ensembles import write_chain
from harness.models import ENDLESS_TRIPS, VECTOR, adder, write_folder
from harness.pictures import encoded
from harness.places import MODELS
from harness.process import Server, run, serving
from harness.protocol import Request, inference
from harness.rpc import GRPC, Channel, Code, infer_request, refused
from harness.waiting import wait_for
from harness.wire import make_certificate

ECHO = "identity_fp32"
INFER = "POST /v2/models/{model}/infer"
PHASES = ["receive", "decode", "queue", "run", "encode"]
SECRET = "hush-5f3a"
# Only requests that ask for it are traced, and so not the harness's own.
IF_ASKED = {"OTEL_TRACES_SAMPLER": "parentbased_always_off"}


@pytest.fixture
def collector() -> Iterator[Collector]:
    with collecting() as own:
        yield own


@pytest.fixture(scope="module")
def sink() -> Iterator[Collector]:
    with collecting() as shared:
        yield shared


@pytest.fixture(scope="module")
def tracing(tmp_path_factory: pytest.TempPathFactory, sink: Collector) -> Iterator[Server]:
    folder = write_pipeline(tmp_path_factory.mktemp("tracing")).parent
    write_folder(folder / "adder", adder(1))
    write_chain(folder / "inner", "adder", ECHO)
    write_chain(folder / "outer", "inner", "adder")
    headers = f"Authorization=Basic%20{SECRET} , x-a=b=c,x-b={SECRET}%0Ax:y"
    variables = PROMPTLY | {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"{sink.url}/under/",
        "OTEL_EXPORTER_OTLP_HEADERS": headers,
        "OTEL_RESOURCE_ATTRIBUTES": "service.name=beaten,place=a%2Cb,odd=%FF%0A",
        "OTEL_SERVICE_NAME": "shop",
    }
    models = [folder, MODELS / ECHO, MODELS / "slow_loop"]
    with serving(*models, *GRPC, "--log-level", "debug", env=variables) as server:
        yield server


def echoing(*options: object, **variables: str) -> AbstractContextManager[Server]:
    return serving(MODELS / ECHO, *options, env=PROMPTLY | variables)


def ask(server: Server, model: str = ECHO, trace_id: str = "", flags: str = "01") -> str:
    trace_id, headers = traced(trace_id, flags)
    assert server.infer(model, Request(inference(VECTOR).body, headers)).status == 200
    return trace_id


def inferences(collector: Collector) -> set[str]:
    return {span.trace_id.hex() for span in collector.roots() if span.name == INFER}


def dropped(server: Server, reason: str) -> float:
    return server.metrics().total("inferd_spans_dropped_total", reason=reason)


def test_a_request_has_a_span_with_its_phases(tracing: Server, sink: Collector) -> None:
    trace_id, headers = traced()
    headers |= {"tracestate": "a=1,b=2", "X-Request-Id": "order-7"}
    tracing.post(
        model_path(ECHO, "infer?secret=1"), Request(inference(VECTOR).body, headers)
    ).json()

    trace = sink.trace(trace_id)

    root = trace.root
    assert (root.name, root.parent_span_id.hex(), root.trace_state) == (INFER, PARENT, "a=1,b=2")
    assert root.start_time_unix_nano / 1e9 == pytest.approx(time.time(), abs=600)
    assert root.status.code == root.status.STATUS_CODE_UNSET
    assert attributes(root) == {
        "http.request.method": "POST",
        "http.route": "/v2/models/{model}/infer",
        "http.response.status_code": 200,
        "url.path": f"/v2/models/{ECHO}/infer",
        "url.scheme": "http",
        "inferd.request_id": "order-7",
        "inferd.model.name": ECHO,
        "inferd.model.version": "1",
    }
    assert trace.names() == PHASES
    assert attributes(trace.children()[3]) == {"inferd.model.name": ECHO, "inferd.batch.jobs": 1}


def test_so_has_a_call_over_grpc_and_each_message_of_a_stream(
    tracing: Server, sink: Collector
) -> None:
    ids, headers = zip(traced(), traced(), traced(), strict=True)
    lone, unknown, stream = ([*one.items(), ("x-request-id", "order-8")] for one in headers)
    with Channel(tracing) as channel:
        channel.ModelInfer(infer_request(ECHO, VECTOR), metadata=lone)
        with refused(Code.NOT_FOUND):
            channel.ModelInfer(infer_request("absent", VECTOR), metadata=unknown)
        list(channel.ModelStreamInfer(iter([infer_request(ECHO, VECTOR)] * 3), metadata=stream))

    trace = sink.trace(ids[0])
    assert trace.root.name == "inference.GRPCInferenceService/ModelInfer"
    assert (trace.root.parent_span_id.hex(), trace.names()) == (PARENT, PHASES)
    expected = {"rpc.system": "grpc", "rpc.grpc.status_code": 0, "inferd.request_id": "order-8"}
    assert expected.items() <= attributes(trace.root).items()
    assert attributes(sink.trace(ids[1]).root)["rpc.grpc.status_code"] == 5
    wait_for(lambda: len(sink.roots(ids[2])) == 3, "a span for each message")


def test_the_variables_are_heeded_and_secrets_kept(tracing: Server, sink: Collector) -> None:
    sink.trace(ask(tracing))
    path, headers = sink.posts[0]
    assert (path, headers["Content-Type"]) == ("/under/v1/traces", "application/x-protobuf")
    sent = [headers[name] for name in ("Authorization", "x-a", "x-b", "x")]
    assert sent == [f"Basic {SECRET}", "b=c", None, None]
    resource = attributes(sink.groups[0].resource)
    assert (resource["service.name"], resource["place"]) == ("shop", "a,b")
    assert resource["odd"] == "\ufffd\n"
    assert "ignoring entry 3 of OTEL_EXPORTER_OTLP_HEADERS" in tracing.log
    assert SECRET not in tracing.log
    assert all(SECRET not in str(runner.environ()) for runner in tracing.runners())
    wait_for(lambda: tracing.metrics().total("inferd_spans_sent_total") >= 6, "the count")


@pytest.mark.parametrize("header", [None, "00-nonsense", f"00-{'0' * 32}-{PARENT}-01"])
def test_without_a_valid_parent_a_trace_begins(
    tracing: Server, sink: Collector, header: str | None
) -> None:
    headers = {"tracestate": "a=1"} | ({"traceparent": header} if header else {})
    mark = tracing.infer(ECHO, Request(inference(VECTOR).body, headers)).headers["X-Request-Id"]
    [root] = wait_for(
        lambda: [s for s in sink.roots() if attributes(s).get("inferd.request_id") == mark], "it"
    )
    assert len(root.trace_id) == 16 and any(root.trace_id)
    assert (root.parent_span_id, root.trace_state) == (b"", "")
    assert sink.trace(root.trace_id.hex()).names() == PHASES


def test_a_parent_that_was_not_sampled_gets_none(tracing: Server, sink: Collector) -> None:
    unsampled = ask(tracing, flags="02")
    sink.trace(ask(tracing, flags="03"))
    assert sink.spans(unsampled) == []


@pytest.mark.parametrize(
    ("method", "path", "name", "status"),
    [
        ("GET", "/v2/health/live", "GET /v2/health/live", 200),
        ("GET", f"/v2/models/{ECHO}/config", "GET /v2/models/{model}/config", 200),
        ("POST", f"/v2/models/{ECHO}/infer", INFER, 400),
        ("POST", "/v2/models/%ff%fe/infer", INFER, 404),
        ("GET", "/nowhere", "GET", 404),
        ("BREW", "/v2", "HTTP", 405),
    ],
)
def test_every_route_and_refusal_has_one(
    tracing: Server, sink: Collector, method: str, path: str, name: str, status: int
) -> None:
    trace_id, headers = traced()
    assert tracing.send(method, path, Request(headers=headers)).finish().status == status
    [span] = sink.trace(trace_id).spans
    assert (span.name, attributes(span)["http.response.status_code"]) == (name, status)
    assert ("inferd.error" in attributes(span)) == (status != 200)
    assert span.status.code == span.status.STATUS_CODE_UNSET


def test_a_deadline_is_an_error_and_a_lost_client_is_not(tracing: Server, sink: Collector) -> None:
    (lost, first), (late, second) = traced(), traced()
    endless = inference(ENDLESS_TRIPS).body
    impatient = inference(ENDLESS_TRIPS, parameters={"timeout": 1000}).body
    running, waiting = tracing.fill_queue("slow_loop", [Request(endless, first), ENDLESS_TRIPS])
    status = tracing.infer("slow_loop", Request(impatient, second)).status
    waiting.close()
    running.close()

    trace = sink.trace(late)
    assert attributes(trace.root)["error.type"] == str(status)
    assert trace.root.status.code == trace.root.status.STATUS_CODE_ERROR
    assert trace.root.status.message == attributes(trace.root)["inferd.error"]
    assert trace.names() == PHASES[:3]
    root = sink.trace(lost).root
    assert (attributes(root)["http.response.status_code"], root.status.code) == (499, 0)


def test_an_ensembles_steps_nest(tracing: Server, sink: Collector) -> None:
    trace = sink.trace(ask(tracing, "outer"))
    assert trace.names() == ["receive", "decode", "step inner", "step adder", "encode"]
    inner = trace.children()[2]
    assert trace.names(inner) == ["step adder", f"step {ECHO}"]
    assert [trace.names(step) for step in trace.children(inner)] == [["queue", "run"]] * 2


def read_page(server: Server, sink: Collector, columns: int, rows: int) -> Trace:
    trace_id, headers = traced()
    photo = Request(encoded(grid(columns, rows)[0]).body, headers)
    assert len(server.post(model_path("ocr", "ocr"), photo).json()["lines"]) == columns * rows
    return sink.trace(trace_id)


def test_so_do_those_of_ocr_up_to_a_limit(tracing: Server, sink: Collector) -> None:
    few, many = read_page(tracing, sink, 1, 2), read_page(tracing, sink, 5, 20)
    assert few.names()[:4] == PHASES[:4]
    assert attributes(few.children()[3])["inferd.model.name"] == "det"
    assert few.names().count("step rec") >= 2
    assert "inferd.left_out" not in attributes(few.root)
    assert 250 < len(many.spans) <= 254
    assert attributes(many.root)["inferd.left_out"] > 0
    assert "encode" in many.names()


def test_a_ratio_picks_what_opentelemetrys_own_sampler_does(collector: Collector) -> None:
    ids = [random.Random(seed).randbytes(16).hex() for seed in range(40)]
    sampler = TraceIdRatioBased(0.3)
    with echoing(
        OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=f"{collector.url}/as/it/is",
        OTEL_TRACES_SAMPLER="traceidratio",
        OTEL_TRACES_SAMPLER_ARG="0.3",
        OTEL_BSP_SCHEDULE_DELAY="600000",
    ) as server:
        for trace_id in ids:
            ask(server, trace_id=trace_id, flags="00")
        assert collector.posts == []
    chosen = {i for i in ids if sampler.should_sample(None, int(i, 16), "").decision.is_sampled()}
    wait_for(lambda: inferences(collector) == chosen != set(), "the batch that is sent at the exit")
    assert collector.posts[0][0] == "/as/it/is"
    assert attributes(collector.groups[0].resource)["service.name"] == "inferd"


@pytest.mark.parametrize(("setting", "expected"), [("rate=4", 3), ("rate=0", 0)])
def test_tritons_flag(collector: Collector, setting: str, expected: int) -> None:
    url, service = f"url={collector.url}/v1/traces", "resource=service.name=old"
    settings = ["mode=opentelemetry", f"opentelemetry,{url}", f"opentelemetry,{service}"]
    settings += ["level=TIMESTAMPS", setting, "triton,file=trace.json"]
    with echoing(*(f"--trace-config={one}" for one in settings)) as server:
        for _ in range(12):
            server.infer(ECHO, VECTOR).json()
        collector.trace(ask(server))
        assert len(inferences(collector)) == expected + 1
        assert attributes(collector.groups[0].resource)["service.name"] == "old"
        assert "ignoring --trace-config file" in server.log


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("OTEL_SDK_DISABLED", "TRUE", "OTEL_SDK_DISABLED"),
        ("OTEL_TRACES_EXPORTER", "zipkin", "the only exporter is otlp"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "is grpc, but spans go out over HTTP only"),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", f"ftp://{SECRET}", "must be a URL"),
    ],
)
def test_what_turns_it_off_says_so(
    collector: Collector, name: str, value: str, message: str
) -> None:
    with echoing(OTEL_EXPORTER_OTLP_ENDPOINT=collector.url, **{name: value}) as server:
        ask(server)
        server.wait_for_log(f"tracing is off: .*{message}")
        assert SECRET not in server.log
        assert server.metrics().values("inferd_spans_sent_total") == []
    assert collector.posts == []


def test_a_wrong_flag_is_an_error() -> None:
    result = run("serve", MODELS / ECHO, "--port", 0, "--otlp-endpoint", "no url")
    assert result.returncode == 1
    assert "--otlp-endpoint: the collector's address must be a URL" in result.stderr


def test_https_with_certificates_on_both_sides(collector: Collector, tmp_path: Path) -> None:
    make_certificate(tmp_path)
    certificate, key = str(tmp_path / "cert.pem"), str(tmp_path / "key.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    context.load_cert_chain(certificate, key)
    context.verify_mode = ssl.CERT_REQUIRED
    collector.tls = context
    flag = ["--otlp-endpoint", collector.url.replace("http", "https")]
    with echoing(*flag) as server:
        server.wait_for_log("name its authority in OTEL_EXPORTER_OTLP_CERTIFICATE")
    with echoing(
        *flag,
        OTEL_EXPORTER_OTLP_CERTIFICATE=certificate,
        OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE=certificate,
        OTEL_EXPORTER_OTLP_CLIENT_KEY=key,
    ) as server:
        assert collector.trace(ask(server)).names() == PHASES


def test_only_what_may_pass_is_tried_again(collector: Collector) -> None:
    partly = ExportTraceServiceResponse(partial_success={"rejected_spans": 2})
    collector.answers = [(401, SECRET.encode()), (503, b""), (200, partly.SerializeToString())]
    variables = {"OTEL_EXPORTER_OTLP_PROTOCOL": "http/json", "OTEL_PROPAGATORS": "b3,baggage"}
    with echoing(
        "--otlp-endpoint", f"{collector.url}/v1/traces", **IF_ASKED, **variables
    ) as server:
        lost = ask(server)
        wait_for(lambda: dropped(server, "collector") == 6, "the refusal")
        collector.trace(ask(server))
        wait_for(lambda: dropped(server, "collector") == 8, "those that it rejected")
        assert [path for path, _ in collector.posts] == ["/v1/traces"] * 3
        assert collector.spans(lost) == []
        for words in ("status 401; check OTEL", "again", "sent as http/protobuf", "ignoring 'b3'"):
            assert words in server.log
        assert SECRET not in server.log


def test_a_stalled_collector_holds_up_no_request_and_no_exit(collector: Collector) -> None:
    collector.awake.clear()
    limits = {"OTEL_BSP_MAX_QUEUE_SIZE": "20", "OTEL_EXPORTER_OTLP_TIMEOUT": "600000"}
    with echoing("--otlp-endpoint", collector.url, **IF_ASKED, **limits) as server:
        ask(server)
        wait_for(lambda: collector.posts, "a post")
        queued = [ask(server) for _ in range(10)]
        wait_for(lambda: dropped(server, "queue_full") == 7 * 6, "seven traces to be dropped")

        collector.awake.set()
        assert [collector.trace(one).names() for one in queued[:3]] == [PHASES] * 3
        server.wait_for_log("42 for a full queue")

        collector.awake.clear()
        posts = len(collector.posts)
        ask(server)
        wait_for(lambda: len(collector.posts) > posts, "another post")
        assert server.stop() == 0
        assert "the collector of spans does not answer" in server.log


def test_nor_does_a_dead_one() -> None:
    with socket.socket() as unheard:
        unheard.bind((HOST, 0))
        address = f"{HOST}:{unheard.getsockname()[1]}"
        with echoing("--otlp-endpoint", f"http://user:{SECRET}@{address}", **IF_ASKED) as server:
            ask(server)
            server.wait_for_log(f"cannot send spans to {address}")
            ask(server)
            assert server.stop() == 0
            assert server.log.count("cannot send spans") == 1
            assert SECRET not in server.log
