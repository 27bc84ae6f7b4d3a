"""What supervisors rely on: `inferd health`, and messages to systemd."""

import socket
from pathlib import Path

import pytest

from harness.client import HOST
from harness.places import DATA, MODELS
from harness.process import Serve, Server, run
from harness.waiting import PATIENCE
from harness.wire import make_certificate

MODEL = MODELS / "identity_fp32"


def test_health_is_silent_when_the_server_is_ready(server: Server) -> None:
    result = run("health", env={"INFERD_HOST": "0.0.0.0", "INFERD_PORT": str(server.port)})
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_health_tells_ready_from_live(serve: Serve) -> None:
    server = serve(MODEL, DATA / "broken-models/unknown_op")

    result = run("health", "--port", server.port)

    assert result.returncode == 1
    assert "503" in result.stderr
    assert run("health", "--port", server.port, "--live").returncode == 0


def test_health_speaks_tls_if_the_server_does(serve: Serve, tmp_path: Path) -> None:
    tls = make_certificate(tmp_path)
    server = serve(MODEL, *tls)

    assert run("health", "--port", server.port, *tls).returncode == 0
    result = run("health", "--port", server.port)
    assert result.returncode == 1
    assert "--tls-cert" in result.stderr


def test_health_goes_through_no_proxy(server: Server) -> None:
    with socket.socket() as taken:
        taken.bind((HOST, 0))
        proxy = {"http_proxy": f"http://{HOST}:{taken.getsockname()[1]}", "no_proxy": ""}
        assert run("health", "--port", server.port, env=proxy).returncode == 0


def test_health_fails_when_nothing_listens() -> None:
    with socket.socket() as taken:
        taken.bind((HOST, 0))
        result = run("health", "--port", taken.getsockname()[1])
    assert result.returncode == 1
    assert "refused" in result.stderr


@pytest.mark.parametrize("abstract", [False, True], ids=["path", "abstract"])
def test_systemd_hears_of_ready_and_stopping(serve: Serve, tmp_path: Path, abstract: bool) -> None:
    path = str(tmp_path / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" * abstract + path)
        systemd.settimeout(PATIENCE)
        server = serve(MODEL, env={"NOTIFY_SOCKET": "@" * abstract + path}, settle=False)

        assert systemd.recv(100) == b"READY=1"
        assert server.is_ready()
        assert server.stop() == 0
        assert systemd.recv(100) == b"STOPPING=1"
