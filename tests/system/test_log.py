"""The log on standard error: one line for each event, in plain text or JSON."""

import os
import re
import resource
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path

import psutil
import pytest

from harness.client import Client
from harness.models import VECTOR, adder, write_folder
from harness.places import DATA, INFERD, MODELS
from harness.process import Serve, check_for_sanitizer_report, environment, run
from harness.protocol import strict_json
from harness.waiting import PATIENCE, wait_for
from harness.wire import LIVE, ask, dial, head

GOOD = MODELS / "identity_fp32"
BROKEN = DATA / "broken-models/unknown_op"
PLAIN_LINE = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]{12}Z (debug|info|warning|error) +\S.*")


def test_no_name_can_break_a_plain_line(serve: Serve, tmp_path: Path) -> None:
    server = serve(BROKEN, write_folder(tmp_path / "new\nline \x1b[31m", adder()))

    assert server.stop() == 0

    assert all(PLAIN_LINE.fullmatch(line) for line in server.log.splitlines())
    assert "model 'new\\nline" in server.log
    assert "\x1b" not in server.log


def test_every_line_of_front_and_runner_is_json(serve: Serve) -> None:
    options = ("--log-format", "json", "--log-level", "debug")
    server = serve(GOOD, BROKEN, *options, env={"INFERD_UNKNOWN": "1"})

    assert server.stop() == 0

    events = [strict_json(line) for line in server.log.splitlines()]
    for event in events:
        time = datetime.strptime(event["time"], "%Y-%m-%dT%H:%M:%S.%f%z")
        assert (datetime.now(timezone.utc) - time).total_seconds() == pytest.approx(0, abs=120)
        assert event["message"]
    assert {event["level"] for event in events} == {"debug", "info", "warning", "error"}
    assert {e.get("model") for e in events if e["level"] == "error"} == {"unknown_op"}


def test_a_level_hides_those_below_it() -> None:
    log = run("serve", "--port", 0, BROKEN, "--log-level", "error").stderr
    assert {line.split()[1] for line in log.splitlines()} == {"error"}


def test_a_successful_request_logs_nothing(serve: Serve) -> None:
    server = serve(GOOD)
    server.catch_up()
    before = server.log

    assert server.infer("identity_fp32", VECTOR).status == 200

    assert server.log == before


@pytest.mark.parametrize("form", ["plain", "json"])
def test_every_control_character_is_escaped(serve: Serve, form: str) -> None:
    server = serve(GOOD, "--access-log", "--log-level", "debug", "--log-format", form)
    controls = "\x01\x1b\x7f\x80\x85\x9b\x9f\u2028\u2029"

    with dial(server) as peer:
        assert ask(peer, head("GET", f"/é{controls}", f"User-Agent: é{controls}")).status == 404

    assert server.stop() == 0
    assert not set(controls) & set(server.log)
    # The path and the error of the failure, and the path and the agent of the request.
    assert server.log.count("é" + "".join(f"\\u{ord(c):04x}" for c in controls)) == 4


@contextmanager
def logging_to(
    stderr: int | None, *args: object, redirections: str = ""
) -> Iterator[tuple[Client, subprocess.Popen[bytes]]]:
    """A server whose log cannot tell its port. It is left the only writer of `stderr`."""
    command = ["sh", "-c", f'exec "$@" {redirections}', "sh", INFERD, "serve", GOOD, "--port", 0]
    process = subprocess.Popen([*map(str, [*command, *args])], env=environment({}), stderr=stderr)
    if stderr is not None:
        os.close(stderr)

    def ports() -> list[int]:
        assert process.poll() is None
        sockets = [s for s in psutil.net_connections("tcp") if s.pid == process.pid]
        return [s.laddr.port for s in sockets if s.status == psutil.CONN_LISTEN]

    try:
        client = Client()
        [client.port] = wait_for(ports, "a port")
        wait_for(client.is_ready, "the model")
        yield client, process
    finally:
        process.kill()
        process.wait()


def channel(kind: str) -> tuple[int, int]:
    """The ends for reading and for writing."""
    if kind == "socket":
        near, far = socket.socketpair()
        return near.detach(), far.detach()
    return os.openpty() if kind == "terminal" else os.pipe()


def read_all(reader: int, pause: float = 0) -> str:
    log = b""
    with open(reader, "rb", 0) as file, suppress(OSError):  # a terminal ends in EIO
        while piece := file.read(16_384):
            log += piece
            time.sleep(pause)
    check_for_sanitizer_report(log.decode())
    return log.decode()


def log_much(client: Client, lines: int) -> None:
    """Of 1.2 kB each."""
    with dial(client) as peer:
        for _ in range(lines):
            assert ask(peer, head("GET", "/" * 512, "User-Agent: " + "a" * 512)).status == 404
    assert client.get(LIVE).status == 200


@pytest.mark.parametrize("kind", ["pipe", "socket", "terminal"])
def test_lines_that_nobody_reads_are_dropped_and_counted(kind: str) -> None:
    reader, writer = channel(kind)
    shared = os.dup(writer)
    with ThreadPoolExecutor() as pool, logging_to(writer, "--access-log") as (client, process):
        log_much(client, 2000)
        assert os.get_blocking(shared)
        os.close(shared)
        assert client.infer("identity_fp32", VECTOR).status == 200
        dropped = client.metrics().total("inferd_log_lines_dropped_total")

        reading = pool.submit(read_all, reader)
        time.sleep(0.3)  # a reader that has stalled is not waited for at the exit
        process.terminate()
        assert process.wait(PATIENCE) == 0

    log = reading.result()
    assert all(PLAIN_LINE.fullmatch(line) for line in log.splitlines())
    reported = sum(map(int, re.findall(r"warning dropped (\d+) log lines?", log)))
    assert 0 < 2000 - log.count("status=404") <= dropped <= reported <= dropped + 3


def test_a_full_pipe_holds_up_no_runner_and_no_exit() -> None:
    reader, writer = os.pipe()
    with logging_to(writer, "--log-level", "debug") as (client, process):
        log_much(client, 200)

        [runner] = psutil.Process(process.pid).children()
        runner.kill()  # the next one has much to say as it loads the model

        assert client.infer("identity_fp32", VECTOR).status == 200
        process.terminate()
        assert process.wait(PATIENCE) == 0
    os.close(reader)


def test_a_reader_that_has_gone_costs_only_the_log() -> None:
    reader, writer = os.pipe()
    os.close(reader)
    with logging_to(writer, "--access-log") as (client, process):
        wait_for(lambda: client.metrics().total("inferd_log_lines_dropped_total"), "a count")
        process.terminate()
        assert process.wait(PATIENCE) == 0


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGABRT])
def test_a_slow_reader_gets_every_line_before_the_end(ending: signal.Signals) -> None:
    reader, writer = os.pipe()
    with ThreadPoolExecutor() as pool, logging_to(writer, "--access-log") as (client, process):
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
        reading = pool.submit(read_all, reader, 0.03)
        log_much(client, 700)
        process.send_signal(ending)
        assert process.wait(PATIENCE) == (0 if ending == signal.SIGTERM else -ending)

    assert reading.result().count("status=404") == 700


@pytest.mark.parametrize("closed", ["0", "1", "2", "01", "02", "12", "012"])
def test_it_serves_with_standard_descriptors_closed(closed: str) -> None:
    redirections = " ".join(f"{number}>&-" for number in closed)
    with logging_to(None, "--access-log", redirections=redirections) as (client, process):
        assert client.infer("identity_fp32", VECTOR).output().tolist() == [1.5, -2]
        process.terminate()
        assert process.wait(PATIENCE) == 0
