"""Triton's command line. Each flag is honoured, ignored with a warning, or refused."""

import os
import re
import socket
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest
import tritonclient.grpc as grpc

from harness.client import model_path
from harness.models import VECTOR, adder, write_model
from harness.places import INFERD
from harness.process import Serve, Server, run
from harness.waiting import PATIENCE, wait_for

# Those of Triton's that change neither answers nor who may ask, each with a value that it takes.
HARMLESS = """
    allow-cpu-metrics=false allow-gpu-metrics=false allow-sagemaker=false allow-vertex-ai=false
    backend-config=onnxruntime,enable-global-threadpool=1 backend-directory=/backends
    buffer-manager-thread-count=2 cache-config=local,size=1048576 cache-directory=/caches
    cuda-memory-pool-byte-size=0:1024 cuda-virtual-address-size=0:1024 enable-peer-access=false
    host-policy=gpu_0,numa-node=0 http-header-forward-pattern=x-.* http-thread-count=16
    log-error=true log-file=/triton.log log-info=true log-warning=true
    metrics-config=summary_latencies=true metrics-interval-ms=500
    min-supported-compute-capability=7.0 model-load-gpu-limit=0:0.8 model-load-retry-count=2
    model-load-thread-count=8 model-namespacing=true pinned-memory-pool-byte-size=1024
    rate-limit=execution_count rate-limit-resource=R1:4 repoagent-directory=/agents
    response-cache-byte-size=1024 reuse-http-port=1 sagemaker-port=8080
    sagemaker-safe-port-range=1-2 sagemaker-thread-count=2 strict-model-config=false
    trace-count=10 trace-file=/trace.json trace-level=TIMESTAMPS trace-log-frequency=5
    trace-rate=100 vertex-ai-default-model=m vertex-ai-port=8080 vertex-ai-thread-count=2
    """.split()  # noqa: SIM905


@pytest.fixture
def root(tmp_path: Path) -> Path:
    for version in (1, 2):
        write_model(tmp_path / f"models/m/{version}/model.onnx", adder(version))
    return tmp_path / "models"


@pytest.fixture
def tritonserver(tmp_path: Path) -> Path:
    """As the images have it."""
    (tmp_path / "tritonserver").symlink_to(INFERD)
    return tmp_path / "tritonserver"


def test_each_harmless_flag_is_named_in_a_warning(serve: Serve, root: Path) -> None:
    apart = [part for flag in HARMLESS[::2] for part in f"--{flag}".split("=", 1)]
    server = serve(
        *apart,
        *(f"--{flag}" for flag in HARMLESS[1::2]),
        *("--disable-auto-complete-config", "--model-store", root),
        *("--log-format", "ISO8601", "--exit-on-error", "0", "--strict-readiness", "on"),
        *("--grpc-use-ssl-mutual=false", "--id", 'a "name"'),
    )

    [ignored] = re.findall("ignoring flags of Triton's that do not apply:(.*)", server.log)
    names = {f"--{flag.split('=')[0]}" for flag in [*HARMLESS, "disable-auto-complete-config"]}
    assert set(ignored.split()) == names
    assert server.get("/v2").json()["name"] == 'a "name"'
    assert server.infer("m", VECTOR).status == 200


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--http-restricted-api=model-repository:admin=secret", "--api-key-file"),
        ("--http-restr=model-repository:admin=secret", "--api-key-file"),
        ("--grpc-restricted-protocol=health:admin=secret", "--api-key-file"),
        ("--grpc-use-ssl-mutual=1", "certificates"),
        ("--model-config-name=../a", "file's name"),
        ("--model-=a", "unknown option"),
    ],
)
def test_what_cannot_be_ignored_is_an_error(tritonserver: Path, flag: str, cause: str) -> None:
    result = run(flag, inferd=tritonserver)
    assert result.returncode == 2
    assert cause in result.stderr and "secret" not in result.stderr


def test_a_named_config_is_taken_where_there_is_one(serve: Serve, root: Path) -> None:
    write_model(root / "other/1/model.onnx", adder())
    for model in ("m", "other"):
        (root / model / "config.pbtxt").write_text("max_batch_size: 4")
    (root / "m/configs").mkdir()
    (root / "m/configs/h100.pbtxt").write_text("version_policy { specific { versions: 1 } }")
    server = serve(root, "--model-config-name=h100", "--poll-interval=50ms")

    assert server.get(model_path("m")).json()["versions"] == ["1"]
    assert server.get(model_path("other", "config")).json()["max_batch_size"] == 4

    (root / "m/configs/.new").write_text("max_batch_size: 7")
    (root / "m/configs/.new").rename(root / "m/configs/h100.pbtxt")
    wait_for(
        lambda: server.get(model_path("m", "config")).json()["max_batch_size"] == 7, "a reload"
    )


def test_metrics_can_be_turned_off(serve: Serve, root: Path) -> None:
    server = serve(root, "--allow-metrics", "0", "--metrics-port", 1)
    server.get("/metrics").error(404, "--allow-metrics")
    assert "metrics are also" not in server.log


def test_as_tritonserver_it_has_tritons_name_and_port_for_metrics(
    serve: Serve, root: Path, tritonserver: Path
) -> None:
    """On an address of its own, which nothing else listens on unless it listens on all."""
    address = f"127.2.{os.getpid() >> 8 & 255}.{os.getpid() & 255}"
    launcher = root.parent / "launcher"
    launcher.write_text(f'#!/bin/sh\nshift\nexec "{tritonserver}" "$@"\n')
    launcher.chmod(0o755)
    flags = f"--model-repo={root}", f"--metrics-address={address}", "--allow-grpc=0"

    first, second = (serve(*flags, inferd=launcher) for _ in range(2))

    assert first.get("/v2").json()["name"] == "triton"
    assert "going on without a port for metrics" in second.log
    if "without a port for metrics" in first.log:
        pytest.skip("something has port 8002 on every address")
    with closing(HTTPConnection(address, 8002, timeout=PATIENCE)) as connection:
        connection.request("GET", "/metrics")
        assert b"nv_inference_count" in connection.getresponse().read()


def test_ipv6_addresses_as_triton_takes_them(root: Path) -> None:
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("there is no IPv6 here")
    flags = ["--http-address", "ipv6:[::1]", "--grpc-address=[::1]", "--grpc-port=0"]
    with closing(Server(INFERD, [root, *flags], None, "")) as server:
        found = server.wait_for_log(r"(?s)http://(\S+).*gRPC is on (\S+).*ready: 1 model")
        assert found[1].startswith("[::1]:") and found[2].startswith("[::1]:")
        with grpc.InferenceServerClient(
            found[2], channel_args=[("grpc.enable_http_proxy", 0)]
        ) as client:
            assert client.is_model_ready("m")
        with closing(HTTPConnection(found[1], timeout=PATIENCE)) as connection:
            connection.request("GET", model_path("m", "ready"))
            assert connection.getresponse().status == 200


def test_http_can_be_turned_off(root: Path) -> None:
    server = Server(INFERD, [root, "--allow-http=false", "--grpc-port=0"], None, "")
    with closing(server):
        address = server.wait_for_log(r"(?s)gRPC is on (\S+).*ready: 1 model")[1]
        with grpc.InferenceServerClient(address) as client:
            assert client.is_model_ready("m")
        assert "listening on" not in server.log

    result = run("serve", root, "--allow-http=false")
    assert result.returncode == 1 and "--grpc-port" in result.stderr
