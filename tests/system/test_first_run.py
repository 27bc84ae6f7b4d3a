"""`inferd serve NAME` pulls a model, serves it, and prints a request that works."""

import json
import os
import pty
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import onnx
import pytest
from PIL import Image

from harness.hub import Hub, files_in, running_hub
from harness.ocr_models import mirror_built_in_pipeline
from harness.places import BUILD, EXAMPLES, INFERD, MODELS, ROOT
from harness.process import Serve, Server, environment, run, serving
from harness.protocol import Json
from harness.text_models import encoder, from_hub, write_one_for_each_task, write_text_model
from harness.tools import once, output_of
from harness.wire import make_certificate

ECHO = MODELS / "identity_fp32/1/model.onnx"
TOKEN = "hf_saved"


@pytest.fixture
def hub(tmp_path: Path) -> Iterator[Hub]:
    with running_hub(tmp_path) as running:
        running.repos["acme/echo"] = {"onnx/model.onnx": ECHO.read_bytes()}
        yield running


def printed_requests(server: Server) -> list[str]:
    printed = server.wait_for_log(r"(?s)\nOpen \S+, or try.*?:\n\n(.*)\n\n")[1]
    return printed.split("\n\n")


def answer_to(request: str, folder: Path, **env: str) -> str:
    (folder / ".curlrc").write_text("fail-with-body\n")
    return output_of("sh", "-c", request, cwd=folder, env=os.environ | env | {"CURL_HOME": folder})


def only_answer(server: Server, folder: Path, **env: str) -> Json:
    [request] = printed_requests(server)
    return dict(json.loads(answer_to(request, folder, **env)))


def test_a_model_of_the_hub_is_pulled_once_and_served(hub: Hub, tmp_path: Path) -> None:
    write_text_model(tmp_path / "source", encoder(), place="onnx/model.onnx")
    hub.repos["acme/vectors"] = files_in(tmp_path / "source")

    with serving("hf:acme/vectors", env=hub.env) as server:
        first = only_answer(server, tmp_path)["embedding"]
        assert re.search(r"(?s)Pulling vectors from .*\d k?B of .* listening", server.log)
    hub.front.seen.clear()
    with serving("hf:acme/vectors", env=hub.env) as server:
        assert only_answer(server, tmp_path)["embedding"] == first
        assert (hub.front.seen, "Pulling" in server.log) == ([], False)


def test_each_kind_of_text_model_gets_its_request(serve: Serve, hub: Hub, tmp_path: Path) -> None:
    write_one_for_each_task(hub.repository)
    server = serve(*hub.models(), env=hub.env)
    answers = [json.loads(answer_to(request, tmp_path)) for request in printed_requests(server)]
    keys = {key for answer in answers for key in answer}
    assert keys >= {"embedding", "classes", "entities", "results"}


def test_photos_records_and_tensors_get_theirs(serve: Serve, hub: Hub, tmp_path: Path) -> None:
    columns = """<ir_version: 8, opset_import: ["ai.onnx.ml": 1]>
    graph (float[n,1] "it's", int64[n,2] b) => (float[n,1] y) {
        y = ai.onnx.ml.LinearRegressor<coefficients = [2.0], intercepts = [1.0]>("it's")
    }"""
    hub.add_entry("a", (EXAMPLES / "models/backdrop/model.onnx").read_bytes())
    hub.add_entry("b", onnx.parser.parse_model(columns).SerializeToString())
    hub.add_entry("c", (MODELS / "zipmap_string/1/model.onnx").read_bytes())

    server = serve("a", "b", "c", "hf:acme/echo", env=hub.env)

    _, b, c, echo = (answer_to(request, tmp_path) for request in printed_requests(server))
    assert Image.open(tmp_path / "result.png").getchannel("A").getextrema() == (0, 255)
    assert json.loads(b) == {"predictions": [[2]]}
    assert len(json.loads(c)["predictions"]) == 1
    assert json.loads(echo)["outputs"][0]["data"] == [0.5]


@once
def test_a_pipeline_of_the_catalogue_reads_the_label(
    serve: Serve, hub: Hub, tmp_path: Path
) -> None:
    mirror_built_in_pipeline(hub)
    server = serve("pp-ocrv6", env=hub.env)
    assert only_answer(server, tmp_path)["text"] == "Stoneware mug, 350 ml"
    assert "untried" in server.log


@pytest.mark.exports
def test_the_entry_that_is_not_marked_untried_runs(serve: Serve, tmp_path: Path) -> None:
    from_hub("Xenova/all-MiniLM-L6-v2", "config.json")
    server = serve("all-minilm-l6-v2", "--repository", tmp_path / "models")
    assert len(only_answer(server, tmp_path)["embedding"]) == 384
    assert "untried" not in server.log


def test_the_catalogue_is_pinned_and_marked() -> None:
    entries = json.loads((ROOT / "server/pull/catalogue.json").read_text())
    sources = [entry.get("source", "") for entry in entries.values()]
    assert [s for s in sources if s.startswith("hf:") and not re.search("@[0-9a-f]{40}:", s)] == []
    lines = run("pull").stdout.splitlines()[1 : 1 + len(entries)]
    assert [line.split()[0] for line in lines if "(untried)" not in line] == ["all-minilm-l6-v2"]


def test_the_request_passes_tls_keys_and_hosts(serve: Serve, hub: Hub, tmp_path: Path) -> None:
    (tmp_path / "keys").write_text("a-long-enough-secret\n")
    guards = "--api-key-file", tmp_path / "keys", "--allowed-hosts", "models.example"
    server = serve("hf:acme/echo", *make_certificate(tmp_path), *guards, env=hub.env, settle=False)

    assert only_answer(server, tmp_path, API_KEY="a-long-enough-secret")["outputs"]
    assert f" https://127.0.0.1:{server.port}/v2/" in server.log
    assert "a-long-enough-secret" not in server.log


def test_a_log_in_json_stays_so(hub: Hub, tmp_path: Path) -> None:
    server = Server(INFERD, ["hf:acme/echo", "--log-format=json"], hub.env, "")
    try:
        server.wait_for_log("to try it.*\n")
        texts = [json.loads(line)["message"] for line in server.log.splitlines()]
        assert texts[0].startswith("Pulling echo")
        [request] = [text.partition(": ")[2] for text in texts if text.startswith("to try it")]
        assert json.loads(answer_to(request, tmp_path))["model_name"] == "echo"
    finally:
        server.close()


def test_a_path_gets_a_request_only_at_a_terminal(server: Server) -> None:
    assert "curl" not in server.log
    ours, theirs = pty.openpty()
    command = [INFERD, "serve", "--port=0", ECHO]
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, env=environment(None)) as process:
        os.close(theirs)
        with os.fdopen(ours) as terminal:
            request = next(line for line in terminal if line.startswith("curl"))
            process.terminate()
            assert process.wait() == 0
    assert "/infer -d " in request


def test_a_path_that_exists_wins(hub: Hub, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    for name in ("u2net", "hf:acme/echo"):
        Path(name).mkdir(parents=True)
        Path(name, "model.onnx").write_bytes(ECHO.read_bytes())
    result = run("inspect", "--json", "u2net", "hf:acme/echo", env=hub.env)
    assert [json.loads(line)["name"] for line in result.stdout.splitlines()] == ["echo", "u2net"]
    assert (hub.front.seen, hub.models()) == ([], [])


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("resnet50", "cannot read resnet50: No such file or directory; .*mean 'resnet-50'"),
        ("acme/echo", "write hf:acme/echo"),
        ("https://huggingface.co/acme/echo", "write hf:acme/echo"),
        ("acme/echo.onnx", "cannot read acme/echo.onnx: No such file or directory\n"),
        ("hf:acme/absent", "shows no repository acme/absent"),
        ("", "cannot read : "),
    ],
)
def test_a_wrong_name_is_explained(hub: Hub, argument: str, message: str) -> None:
    hub.repository.mkdir()
    result = run("serve", "--port=0", argument, env=hub.env)
    assert result.returncode == 1
    assert re.search(message, result.stderr), result.stderr


def save_token(file: Path, text: str = TOKEN) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())


def tokens_seen(hub: Hub) -> set[str | None]:
    return {seen.headers.get("Authorization") for seen in hub.front.seen}


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"XDG_CACHE_HOME": "~/cache"},
        {"XDG_CACHE_HOME": "~/cache", "HF_HOME": "${HOME}/hf"},
        {"HF_HOME": "$HOME/hf", "HF_TOKEN_PATH": "$HOME/$UNSET mine"},
        {"HF_HOME": "~/hf", "HF_TOKEN": "hf_variable"},
    ],
    ids=lambda variables: "+".join(variables) or "HOME",
)
def test_the_saved_token_is_the_one_that_huggingface_hub_takes(
    hub: Hub, tmp_path: Path, variables: dict[str, str]
) -> None:
    places = ".cache/huggingface/token", "cache/huggingface/token", "hf/token", "$UNSET mine"
    for number, place in enumerate(places):
        save_token(tmp_path / place, f"hf_{number}\r\n")
    unset = dict.fromkeys(["HF_TOKEN_PATH", "HF_HOME", "XDG_CACHE_HOME"], "")
    env = {"HOME": str(tmp_path), **variables}
    ask = "from huggingface_hub import get_token; print(get_token())"
    hub.gate = output_of(Path(sys.executable), "-c", ask, env=env).strip()

    result = hub.pull("hf:acme/echo", "--log-level=debug", **unset | env)

    assert (result.returncode, tokens_seen(hub)) == (0, {f"Bearer {hub.gate}"})
    assert len(hub.store.seen) == 1
    assert hub.gate not in f"{hub.store.seen} {result} {files_in(hub.repository)}"


@pytest.mark.parametrize(
    ("saved", "variables", "warning"),
    [
        ("hf_old", {}, "which the hub refuses"),
        ("hf_a\nX-More: b", {}, "holds more than a token"),
        ("\n", {}, None),
        (TOKEN, {"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}, None),
    ],
)
def test_a_public_model_needs_no_saved_token(
    hub: Hub, tmp_path: Path, saved: str, variables: dict[str, str], warning: str | None
) -> None:
    hub.expired = "hf_old"
    save_token(tmp_path / "token", saved)
    result = hub.pull("hf:acme/echo", HF_TOKEN_PATH=str(tmp_path / "token"), **variables)
    assert (result.returncode, tokens_seen(hub) - {"Bearer hf_old"}) == (0, {None})
    assert warning in result.stderr if warning else "warning" not in result.stderr


def test_a_saved_token_that_opens_no_gate_is_named(hub: Hub, tmp_path: Path) -> None:
    hub.gate = "hf_another"
    hub.refuses("hf:acme/echo", "run 'hf auth login'")
    save_token(tmp_path / "token", "\ufeff" + TOKEN)
    hub.refuses("hf:acme/echo", "'hf auth login' saved", HF_TOKEN_PATH=str(tmp_path / "token"))
    assert f"Bearer {TOKEN}" in tokens_seen(hub)


@pytest.mark.parametrize("program", ["inferd", "inferd-runner", "inferd-decoder"])
def test_no_program_mentions_the_script_of_a_checkout(program: str) -> None:
    assert not re.search(rb"(?<!\.)\./dev\b", (BUILD / program).read_bytes())
