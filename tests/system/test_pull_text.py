"""`inferd pull` brings the files that a text model needs, and adds them to an earlier pull."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest

from harness.hub import COMMIT, Hub, files_in, running_hub
from harness.process import Serve, run
from harness.text_models import ask, encoder, modules, write_text_model
from harness.waiting import wait_for

TEXT_FILES = {
    "modules.json": modules("Pooling", "Normalize"),
    "1_Pooling/config.json": {"pooling_mode_cls_token": True},
    "sentence_bert_config.json": {"max_seq_length": 9},
    "sentence_xlnet_config.json": {},
    "config_sentence_transformers.json": {"prompts": {}},
    "tokenizer_config.json": {"model_max_length": 512},
    "special_tokens_map.json": {"pad_token": "[PAD]"},
}
REFERENCE = "hf:acme/words"


@pytest.fixture
def hub(tmp_path: Path) -> Iterator[Hub]:
    files = TEXT_FILES | {"config.json": {}, "README.md": "", "2_Dense/config.json": {}}
    source = write_text_model(tmp_path / "source", encoder(), files, "onnx/model.onnx")
    with running_hub(tmp_path) as running:
        running.repos["acme/words"] = files_in(source)
        yield running


def pull_without_text(hub: Hub, reference: str = REFERENCE) -> Path:
    """Leaves what release 0.1.0 does: the graph, config.json and the record."""
    tokenizer = hub.repos["acme/words"].pop("tokenizer.json")
    result = hub.pull(reference)
    assert "has no tokenizer.json, so the model will take tensors but no text" in result.stderr
    hub.repos["acme/words"]["tokenizer.json"] = tokenizer
    hub.front.seen.clear()
    hub.store.seen.clear()
    return Path(result.stdout.strip())


def test_a_text_model_comes_with_all_that_it_reads(hub: Hub) -> None:
    files = files_in(hub.pulls(REFERENCE))

    wanted = {*TEXT_FILES, "tokenizer.json", "config.json"}
    assert files.keys() == {*wanted, "1/model.onnx", ".source.json"}
    assert all(files[name] == hub.repos["acme/words"][name] for name in wanted)


@pytest.mark.parametrize("path", ["../up", "2", "inferd.json"])
def test_the_hub_cannot_choose_where_the_pooling_goes(hub: Hub, path: str) -> None:
    listed = json.dumps([{"path": path, "type": "Pooling"}]).encode()
    hub.repos["acme/words"] |= {"modules.json": listed, f"{path}/config.json": b"{}"}

    folder = hub.pulls(REFERENCE)

    assert not (folder / path).exists()


def test_missing_files_are_added_under_a_running_server(hub: Hub, serve: Serve) -> None:
    folder = pull_without_text(hub)
    assert files_in(folder).keys() == {"1/model.onnx", "config.json", ".source.json"}
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 7}')
    (folder / "config.json").write_text('{"mine": true}')
    before = files_in(folder)
    server = serve(hub.repository)
    assert "--add-missing" in ask(server, "words", "embed", text="a cat").error(400)
    hub.revisions = {COMMIT}  # The branch has moved on, and only the commit will do.

    result = hub.pull("--add-missing", REFERENCE)

    assert (result.returncode, result.stdout) == (0, f"{folder}\n"), result.stderr
    assert result.stderr.endswith("Added tokenizer.json to words\n")
    assert files_in(folder).items() > before.items()
    assert files_in(folder).keys() == {*before, *TEXT_FILES, "tokenizer.json"}
    assert not any(".onnx" in seen.target for seen in hub.front.seen)
    assert (hub.store.seen, hub.partials()) == ([], [])
    wait_for(lambda: ask(server, "words", "embed", text="a cat").status == 200, "the new version")
    settings = server.get("/v2/models/words").json()["text"]
    assert (settings["max_tokens"]["value"], settings["pooling"]["value"]) == (7, "cls")
    assert "nothing to add" in hub.pull("--add-missing", "words").stderr


def test_with_no_name_every_pulled_model_is_completed(hub: Hub) -> None:
    assert "no model has been pulled" in hub.pull("--add-missing").stderr
    graph = hub.repos["acme/words"]["onnx/model.onnx"]
    hub.add_entry("named", graph, source=REFERENCE)
    hub.add_entry("plain", graph)
    folders = [pull_without_text(hub, "named"), hub.pulls("plain"), pull_without_text(hub)]
    settings = {"text": {"pooling": "mean"}}
    hub.add_entry("named", graph, source=REFERENCE, settings=settings)
    (hub.repository / "by-hand").mkdir()

    result = hub.pull("--add-missing")

    assert (result.returncode, result.stdout.split()) == (0, list(map(str, folders))), result.stderr
    assert [(folder / "tokenizer.json").exists() for folder in folders] == [True, False, True]
    assert json.loads((folders[0] / "inferd.json").read_text()) == settings


def test_a_failure_adds_nothing(hub: Hub) -> None:
    folder = pull_without_text(hub)
    before = files_in(folder)
    offline = hub.pull("--add-missing", REFERENCE, HF_HUB_OFFLINE="1")
    hub.gate = "secret"

    gated = hub.pull("--add-missing", REFERENCE)

    assert (offline.returncode, gated.returncode, files_in(folder)) == (1, 1, before)
    assert "HF_HUB_OFFLINE" in offline.stderr
    assert "cannot add to words: acme/words is gated" in gated.stderr


@pytest.mark.exports
def test_the_catalogues_embedder_is_pulled_and_run(tmp_path: Path) -> None:
    lines = ["A cat sleeps on the sofa.", "The kitten is having a nap.", "Interest rates rose."]
    (tmp_path / "lines.txt").write_text("\n".join(lines))
    model = ["--model", "all-minilm-l6-v2", "--repository", tmp_path / "models"]

    result = run("run", "embed", tmp_path / "lines.txt", *model)

    assert (result.returncode, "guess" in result.stderr) == (0, False), result.stderr
    vectors = np.array([json.loads(line)["embedding"] for line in result.stdout.splitlines()])
    itself, kitten, rates = vectors @ vectors[0]
    assert itself == pytest.approx(1, abs=1e-5)
    assert kitten > rates + 0.3
