"""The command line, the environment and the config file."""

import json
import re
from pathlib import Path

import pytest

from harness.places import MODELS
from harness.process import Serve, Server, run
from harness.protocol import Request

MODEL = MODELS / "identity_fp32"


@pytest.fixture
def config(tmp_path: Path) -> Path:
    return tmp_path / "config.json"


@pytest.mark.parametrize(
    ("flags", "env", "limit"),
    [
        pytest.param([], {}, "1001", id="file"),
        pytest.param([], {"INFERD_MAX_BODY": "1002"}, "1002", id="variable"),
        pytest.param(["--max-body=1003"], {"INFERD_MAX_BODY": "1002"}, "1003", id="flag"),
    ],
)
def test_flag_beats_variable_beats_file(
    serve: Serve, config: Path, flags: list[str], env: dict[str, str], limit: str
) -> None:
    config.write_text(json.dumps({"max-body": 1001}))

    server = serve(MODEL, *flags, "--config", config, env=env)

    server.infer("identity_fp32", Request(bytes(2000))).error(413, limit)


@pytest.mark.parametrize(
    ("args", "mention"),
    [
        ([], "serve"),
        (["serv"], "serve"),
        (["inspect"], "PATH"),
        (["serve", MODEL, "--prot", "0"], "did you mean '--port'"),
        (["model.onnx"], "unknown command 'model.onnx'\n\nUsage"),
        (["serve", MODEL, "-p", "0"], "unknown option '-p'\n"),
        (["serve", MODEL, "--cpu"], "unknown option '--cpu'\n"),
        (["serve", MODEL, "--gpu"], "did you mean '--device cuda'"),
        (["serve", "--model", MODEL], "name the model with no flag"),
        (["serve", MODEL, "--port"], "needs a value"),
        (["serve", MODEL, "--port", "65536"], "65535"),
        (["serve", MODEL, "--port", "0", "--max-body", "lots"], "--max-body"),
        (["serve", MODEL, "--port", "0", "--log-format", "xml"], "plain|json"),
        (["serve", MODEL, "--port", "0", "--json"], "--json"),
    ],
)
def test_wrong_usage_exits_2_with_advice(args: list[object], mention: str) -> None:
    result = run(*args)
    assert (result.returncode, result.stdout) == (2, "")
    assert mention in result.stderr


def test_with_no_command_the_commands_fit_on_a_screen() -> None:
    usage = run().stderr
    [first_model] = re.findall(r"try 'inferd serve (\S+)'", usage)

    assert usage.count("\n") < 24
    assert re.search(rf"^{first_model} (?!.*untried)", run("pull").stdout, re.M)


def test_help_takes_a_command() -> None:
    assert run("help", "pull").stdout == run("pull", "--help").stdout
    assert "A PATH" not in run("help", "pull").stdout


def test_an_unknown_key_suggests_the_nearest(config: Path) -> None:
    config.write_text(json.dumps({"timeuot": 5}))

    result = run("serve", MODEL, "--port", 0, "--config", config)

    assert result.returncode == 2
    assert str(config) in result.stderr
    assert "did you mean 'timeout'" in result.stderr


def test_a_wrong_value_in_a_variable_names_it() -> None:
    result = run("serve", MODEL, "--port", 0, env={"INFERD_TIMEOUT": "soon"})
    assert result.returncode == 2
    assert "INFERD_TIMEOUT" in result.stderr


def test_an_unknown_variable_only_warns(serve: Serve) -> None:
    server = serve(MODEL, env={"INFERD_TIMEUOT": "5"})
    assert "INFERD_TIMEUOT; the nearest is INFERD_TIMEOUT" in server.log


def test_the_variables_of_a_kubernetes_service_are_ignored(serve: Serve) -> None:
    injected = {
        "INFERD_PORT": "tcp://127.0.0.1:8000",
        "INFERD_PORT_8000_TCP": "tcp://127.0.0.1:8000",
        "INFERD_PORT_8000_TCP_PORT": "8000",
        "INFERD_SERVICE_HOST": "127.0.0.1",
        "INFERD_SERVICE_PORT_HTTP": "8000",
    }
    assert "INFERD_" not in serve(MODEL, env=injected).log


@pytest.mark.parametrize(
    ("args", "mentions"),
    [
        (["--help"], ["serve", "inspect"]),
        (["serve", "--help"], ["--port", "--drain-delay", "[256MiB]", "INFERD_"]),
        (["inspect", "-h"], ["--json"]),
    ],
)
def test_help(args: list[str], mentions: list[str]) -> None:
    result = run(*args)
    assert (result.returncode, result.stderr) == (0, "")
    assert [mention for mention in mentions if mention not in result.stdout] == []


def test_version_is_the_one_that_is_served(server: Server) -> None:
    result = run("--version")
    assert result.returncode == 0
    assert result.stdout.split()[:2] == ["inferd", server.get("/v2").json()["version"]]


def test_a_port_in_use_fails_naming_it(server: Server) -> None:
    result = run("serve", MODEL, "--port", server.port)
    assert result.returncode == 1
    assert str(server.port) in result.stderr


def test_an_unknown_device_never_falls_back_to_the_cpu() -> None:
    result = run("serve", MODEL, "--port", 0, "--device", "abacus")
    assert result.returncode in (1, 2)
    assert "abacus" in result.stderr
