"""The log on standard error: one line for each event, in plain text or JSON."""

import re
from datetime import datetime, timezone
from pathlib import Path

import pytest

from harness.models import VECTOR, adder, write_folder
from harness.places import DATA, MODELS
from harness.process import Serve, run
from harness.protocol import strict_json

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
