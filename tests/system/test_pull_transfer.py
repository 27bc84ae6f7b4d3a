"""`inferd pull` on bad networks and full disks, with tokens and proxies, and when interrupted."""

import os
import pty
import random
import re
import signal
import socket
import ssl
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pytest

from harness.hub import Answer, Fault, Hub, Seen, files_in, running_hub, site
from harness.places import INFERD, program
from harness.process import check_for_sanitizer_report, environment
from harness.waiting import PATIENCE, wait_for

CONTENT = random.Random(0).randbytes(300_000)
NET = "hf:acme/net"
TOKEN = "hf_madeUpForTests"


@pytest.fixture
def hub(tmp_path: Path) -> Iterator[Hub]:
    with running_hub(tmp_path) as running:
        running.repos["acme/net"] = {"model.onnx": CONTENT}
        yield running


def arrived(hub: Hub) -> bool:
    return (hub.repository / "net/1/model.onnx").read_bytes() == CONTENT and not hub.partials()


def cut(at: int, stall: threading.Event | None = None) -> Fault:
    return lambda answer: replace(answer, cut_at=at, stall=stall)


def status(code: int, headers: dict[str, str] | None = None) -> Fault:
    return lambda _: Answer(code, headers or {}, b"an error page")


@contextmanager
def pulling(
    hub: Hub, stderr: int = subprocess.PIPE, ulimit: str = ""
) -> Iterator[subprocess.Popen[str]]:
    limiter = ["sh", "-c", f'ulimit {ulimit} && exec "$@"', "sh"] if ulimit else []
    command = [*limiter, str(INFERD), "pull", NET]
    env = environment({**hub.env, "TERM": "xterm"})
    with subprocess.Popen(command, env=env, stderr=stderr, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process: subprocess.Popen[str], expected: int) -> str:
    log = process.communicate(timeout=PATIENCE)[1] or ""
    check_for_sanitizer_report(log)
    assert process.returncode == expected, log
    return log


def wait_for_partial(hub: Hub, size: int) -> None:
    wait_for(lambda: [path.stat().st_size for path in hub.partials()] == [size], "a partial file")


@pytest.mark.parametrize("variable", ["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"])
def test_the_token_goes_to_the_hub_and_nowhere_else(hub: Hub, variable: str) -> None:
    hub.gate = TOKEN
    hub.repos["acme/net"]["config.json"] = b"{}"
    hub.add_entry("direct", CONTENT)

    result = hub.pull(NET, "direct", "--log-level=debug", **{variable: TOKEN + "\r\n"})

    assert result.returncode == 0, result.stderr
    assert {seen.headers.get("Authorization") for seen in hub.front.seen} == {f"Bearer {TOKEN}"}
    assert len(hub.store.seen) == 2
    assert TOKEN not in f"{hub.store.seen} {result} {files_in(hub.repository)}"


def test_a_gated_repository_says_what_to_do(hub: Hub) -> None:
    hub.gate = TOKEN
    hub.refuses(NET, "gated", "accept its terms", "set HF_TOKEN")
    assert "hf_wrong" not in hub.refuses(NET, "HF_TOKEN is valid", HF_TOKEN="hf_wrong")
    assert "hf_a" not in hub.refuses(NET, "copy it again", HF_TOKEN="hf_a\nX-More: b")


def test_offline_asks_nobody(hub: Hub) -> None:
    hub.refuses(NET, "HF_HUB_OFFLINE", HF_HUB_OFFLINE="1")
    assert hub.front.seen == []
    hub.pulls(NET, HF_HUB_OFFLINE="0", HF_ENDPOINT=hub.front.url + "/")


def test_an_endpoint_that_is_no_hub(hub: Hub) -> None:
    hub.refuses(NET, "HF_ENDPOINT must start", HF_ENDPOINT="127.0.0.1")
    with site(lambda _: Answer(200, body=b"<html>Sign in</html>")) as portal:
        hub.refuses(NET, "did not answer as a model hub", HF_ENDPOINT=portal.url)


def test_a_mirror_that_only_redirects_is_still_checked(hub: Hub) -> None:
    hub.faults = [lambda answer: replace(answer, body=CONTENT[::-1])]
    with site(lambda seen: Answer(308, {"Location": hub.front.url + seen.target})) as mirror:
        hub.refuses(NET, "SHA-256 is", HF_ENDPOINT=mirror.url, HF_TOKEN=TOKEN)
    assert TOKEN not in str(hub.front.seen)


def test_a_file_that_is_listed_but_missing(hub: Hub) -> None:
    missing = Answer(404, {"X-Error-Code": "EntryNotFound"})
    hub.front.respond = lambda seen: missing if seen.method == "HEAD" else hub.answer_at_front(seen)
    hub.refuses(NET, "lists model.onnx but does not have it")


def test_a_proxy_is_used(hub: Hub) -> None:
    def forward(seen: Seen) -> Answer:
        at_front = seen.target.startswith(hub.front.url + "/")
        return hub.answer_at_front(seen) if at_front else hub.answer_at_store(seen)

    with site(forward) as proxy:
        hub.pulls(NET, http_proxy=proxy.url)
    assert arrived(hub)
    assert hub.front.seen == hub.store.seen == []


def test_a_proxy_that_refuses_is_not_asked_again(hub: Hub) -> None:
    endpoint = hub.front.url.replace("http:", "https:")
    with site(lambda _: Answer(407)) as proxy:
        hub.refuses(NET, "407", "https_proxy", https_proxy=proxy.url, HF_ENDPOINT=endpoint)
    assert [seen.method for seen in proxy.seen] == ["CONNECT"]


def test_tls_is_verified_and_never_dropped(hub: Hub, tmp_path: Path) -> None:
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=hub"
    request += " -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), f"-keyout={key}", f"-out={certificate}"]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    with site(hub.answer_at_front, tls) as front, site(hub.answer_at_store, tls) as store:
        hub.refuses(NET, "cannot trust", "CURL_CA_BUNDLE", HF_ENDPOINT=front.url)
        env = {"HF_ENDPOINT": front.url, "CURL_CA_BUNDLE": str(certificate)}
        hub.refuses(NET, "from HTTPS to plain HTTP", **env)
        hub.store = store
        hub.pulls(NET, **env)


@pytest.mark.parametrize("silent", [False, True], ids=["refused", "silent"])
def test_an_unreachable_hub_is_given_up_soon(hub: Hub, silent: bool) -> None:
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        if silent:
            nobody.listen()
        started = time.monotonic()
        log = hub.refuses(
            NET, "cannot reach", HF_ENDPOINT=f"https://127.0.0.1:{nobody.getsockname()[1]}"
        )
    assert time.monotonic() - started < 10
    assert "trying again" not in log


def test_redirects_that_lead_nowhere(hub: Hub) -> None:
    hub.faults = [status(302, {"Location": hub.catalogue.as_uri()})]
    hub.refuses(NET, "not HTTP")
    hub.store.respond = lambda seen: Answer(302, {"Location": seen.target})
    hub.refuses(NET, "redirects too many times")


def test_cut_connections_resume_for_as_long_as_the_file_grows(hub: Hub) -> None:
    hub.faults = [cut(1000)] * 6
    hub.pulls(NET)
    assert arrived(hub)
    assert hub.ranges == [None, *[f"bytes={1000 * n}-" for n in range(1, 7)]]


def test_a_server_without_ranges_starts_over(hub: Hub) -> None:
    hub.honours_ranges = False
    hub.faults = [cut(1000)]
    hub.pulls(NET)
    assert arrived(hub)
    assert hub.ranges == [None, "bytes=1000-"]


@pytest.mark.parametrize("fault", [status(416), status(206, {"Content-Range": "bytes 7-19/20"})])
def test_a_range_gone_wrong_starts_over(hub: Hub, fault: Fault) -> None:
    hub.faults = [cut(1000), fault]
    hub.pulls(NET)
    assert arrived(hub)
    assert hub.ranges == [None, "bytes=1000-", None]


def test_a_busy_server_is_waited_for(hub: Hub) -> None:
    hub.faults = [status(429, {"Retry-After": "1"}), status(503)]
    started = time.monotonic()
    hub.pulls(NET)
    assert time.monotonic() - started >= 2
    assert arrived(hub)


@pytest.mark.parametrize(("code", "tries"), [(500, 5), (404, 1)])
def test_a_failing_server_is_given_up(hub: Hub, code: int, tries: int) -> None:
    hub.faults = [status(code)] * 10
    hub.refuses(NET, f"status {code}")
    assert len(hub.store.seen) == tries


@pytest.mark.parametrize(
    ("body", "mention"),
    [(CONTENT[::-1], "SHA-256"), (CONTENT + b"!", "more than")],
    ids=["other", "longer"],
)
def test_wrong_content_is_discarded(hub: Hub, body: bytes, mention: str) -> None:
    hub.faults = [lambda answer: replace(answer, body=body)]
    hub.refuses(NET, mention)
    assert hub.partials() == []


@pytest.mark.parametrize(
    ("number", "exit_status", "damaged"),
    [(signal.SIGINT, 1, False), (signal.SIGKILL, -9, False), (signal.SIGTERM, 1, True)],
)
def test_an_interrupted_pull_resumes(
    hub: Hub, number: signal.Signals, exit_status: int, damaged: bool
) -> None:
    hub.faults = [cut(100_000, threading.Event())]
    with pulling(hub) as process:
        wait_for_partial(hub, 100_000)
        process.send_signal(number)
        log = finish(process, exit_status)
    assert "resume" in log or number == signal.SIGKILL
    assert hub.models() == []
    if damaged:
        hub.partials()[0].write_bytes(bytes(100_000))

    hub.pulls(NET)

    assert arrived(hub)
    assert hub.ranges == [None, "bytes=100000-", *[None] * damaged]


@pytest.mark.parametrize("headers", [{"Retry-After": "200"}, {"RateLimit": '"api";r=0;t=200'}])
def test_ctrl_c_ends_the_wait_for_a_retry(hub: Hub, headers: dict[str, str]) -> None:
    hub.faults = [status(429, headers)]
    with pulling(hub) as process:
        assert process.stderr
        next(line for line in process.stderr if "trying again in 200 s" in line)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in finish(process, 1)


def test_two_pulls_at_once_download_once(hub: Hub) -> None:
    go_on = threading.Event()
    hub.faults = [cut(1000, go_on)]
    with pulling(hub) as first:
        wait_for_partial(hub, 1000)
        with pulling(hub) as second:
            assert second.stderr
            assert "waiting for another process" in second.stderr.readline()
            go_on.set()
            finish(first, 0)
            finish(second, 0)
    assert arrived(hub)
    assert hub.ranges == [None]


def test_a_limit_on_file_size_is_an_error_that_can_be_resumed(hub: Hub) -> None:
    with pulling(hub, ulimit="-f 100") as process:
        assert "ulimit -f" in finish(process, 1)
    assert hub.models() == []
    hub.pulls(NET)
    assert arrived(hub)
    assert hub.ranges[1] is not None


def test_a_model_larger_than_the_disk_is_not_begun(hub: Hub) -> None:
    hub.add_entry("huge", CONTENT, size=10**18)
    hub.refuses("huge", "disk is too full", "--repository")
    assert hub.store.seen == []


def test_a_repository_that_cannot_be_made(hub: Hub) -> None:
    hub.refuses(NET, "cannot write", INFERD_REPOSITORY=str(hub.catalogue / "models"))


def test_progress_is_a_few_plain_lines_in_a_log(hub: Hub) -> None:
    log = hub.pull(NET).stderr
    assert re.fullmatch(r"Pulling net .*\nmodel.onnx: 300 kB of 300 kB, .*B/s, in 0:\d\d\n", log)


def test_progress_is_a_bar_on_a_terminal(hub: Hub) -> None:
    hub.faults = [cut(150_000), cut(1000)]
    screen, terminal = pty.openpty()
    shown = b""
    with pulling(hub, stderr=terminal) as process:
        os.close(terminal)
        with suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
        os.close(screen)
        finish(process, 0)
    assert re.search(rb"\[#+-+\] +50% 151 kB of 300 kB, [\d.]+ .?B/s, 0:\d\d left", shown)
