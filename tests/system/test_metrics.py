"""GET /metrics."""

import re
import subprocess
from collections.abc import Iterator

import pytest

from harness.client import Metrics
from harness.models import VECTOR, adder, write_folder
from harness.pictures import send_photo
from harness.places import DATA, IMAGES, MODELS, ROOT, program
from harness.process import Serve, Server, serving
from harness.protocol import fp32
from harness.waiting import PATIENCE

ROWS = {"model": "rows_independent", "version": "1"}


@pytest.fixture(scope="module")
def metrics(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Metrics]:
    """After a few requests of each kind, with a broken and an oddly named model among the rest."""
    odd = write_folder(tmp_path_factory.mktemp("models") / 'a "b"\\c\nd', adder())
    models = MODELS / "rows_independent", MODELS / "luma_nchw", DATA / "broken-models/empty", odd
    with serving(*models) as server:
        for rows in (1, 2, 5):
            server.infer("rows_independent", {"input0": fp32([[1, 2, 3]] * rows)}).json()
        server.infer("rows_independent", VECTOR).error(400)
        server.infer("absent", VECTOR).error(404)
        send_photo(server, "luma_nchw", "mask", IMAGES / "reference.png")
        yield server.metrics()


def promtool_complaints(metrics: Metrics) -> list[str]:
    command = [program("promtool"), "check", "metrics"]
    result = subprocess.run(
        command, input=metrics.text, capture_output=True, text=True, timeout=PATIENCE
    )
    return (result.stdout + result.stderr).splitlines()


def test_promtool_objects_only_to_tritons_names(metrics: Metrics, serve: Serve) -> None:
    assert {line.partition("_")[0] for line in promtool_complaints(metrics)} == {"nv"}
    assert promtool_complaints(serve(MODELS, "--triton-metrics=false").metrics()) == []


def test_the_manual_names_every_metric(metrics: Metrics) -> None:
    names = re.findall(r"^# TYPE (inferd_\w+)", metrics.text, re.MULTILINE)
    manual = (ROOT / "docs/operating.md").read_text()
    assert names and [name for name in names if f"`{name}`" not in manual] == []


def test_content_type_is_the_text_format(server: Server) -> None:
    assert server.get("/metrics").headers["Content-Type"].startswith("text/plain; version=0.0.4")


def test_requests_and_errors_are_counted_by_model(metrics: Metrics) -> None:
    assert metrics.values("inferd_requests_total", **ROWS) == [4]
    assert metrics.values("inferd_requests_total", model="luma_nchw") == [1]
    [error] = [s for s in metrics.samples if s.name == "inferd_request_errors_total" and s.value]
    assert (error.value, set(error.labels)) == (1, {"model", "version", "reason"})


def test_a_client_cannot_create_series_by_naming_models(metrics: Metrics) -> None:
    assert "absent" not in metrics.text


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("inferd_request_duration_seconds", 4),
        ("inferd_queue_duration_seconds", 3),
        ("inferd_run_duration_seconds", 3),
        ("inferd_batch_rows", 3),
    ],
)
def test_histograms_are_cumulative(metrics: Metrics, name: str, count: int) -> None:
    buckets = metrics.values(f"{name}_bucket", **ROWS)

    assert buckets == sorted(buckets)
    assert metrics.values(f"{name}_bucket", le="+Inf", **ROWS) == [count]
    assert metrics.values(f"{name}_count", **ROWS) == [count]
    assert 0 < metrics.total(f"{name}_sum", **ROWS) < PATIENCE


def test_batch_sizes_are_in_rows(metrics: Metrics) -> None:
    assert metrics.values("inferd_batch_rows_sum", **ROWS) == [8]
    assert metrics.values("inferd_batch_rows_bucket", **ROWS)[:2] == [1, 2]


def test_gauges_of_a_model(metrics: Metrics) -> None:
    assert metrics.values("inferd_queue_length", **ROWS) == [0]
    assert metrics.values("inferd_model_ready", **ROWS) == [1]
    assert metrics.values("inferd_model_ready", model="empty") == [0]


def test_series_of_the_whole_server(metrics: Metrics) -> None:
    assert metrics.values("inferd_build_info") == [1]
    assert metrics.values("inferd_http_responses_total", code="400") == [1]
    assert metrics.values("inferd_http_responses_total", code="404") == [1]
    for cause in ("crash", "hang", "killed"):
        assert metrics.values("inferd_runner_restarts_total", device="cpu", cause=cause) == [0]
    for arena in ("inputs", "outputs"):
        assert len(metrics.values("inferd_arena_bytes", arena=arena)) == 1
