"""What a text model's files say, wherever they lie, and what is said when they fall short."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest

from harness.client import model_path
from harness.models import write_model
from harness.process import Serve, Server, run, serving
from harness.protocol import Json, int64
from harness.text_models import (
    VOCABULARY,
    WIDTH,
    ask,
    encoder,
    labelled,
    modules,
    nearly,
    run_alone,
    scorer,
    tagger,
    tokenizer,
    write_text_model,
)
from harness.waiting import wait_for

TEXT = "the cat sat on a mat"
POOLING = "1_Pooling/config.json"
CLS: Json = {"modules.json": modules("Pooling"), POOLING: {"pooling_mode_cls_token": True}}
POOLED = encoder(f"float[b, {WIDTH}] sentence_embedding", "Identity(mean)")
FIXED_DECODER = encoder(
    f"float[1, {WIDTH}] sentence_embedding",
    "Gather<axis = 1>(hidden, final)",
    axes="1, 16",
    extra="position_ids",
)
# Whatever its cache held would be added to each value.
CACHED = (
    encoder(ending='ReduceSum<keepdims = 0>("past_key_values.0.key")')
    .replace(") => (", ', float[b, 2, past, 3] "past_key_values.0.key") => (')
    .replace("last_hidden_state = ", "held = ")
    .replace("\n    }", " last_hidden_state = Add(hidden, held) }")
)


def settings(**text: object) -> Json:
    return {"inferd.json": {"text": text}}


def weighted(rows):
    return np.average(rows, 0, np.arange(1, len(rows) + 1))


# A graph, its files, and how the rows of its output become the answer.
READINGS = {
    "bare": (encoder(), {}, lambda rows: rows.mean(0)),
    "cls": (encoder(), CLS, lambda rows: rows[0]),
    "overridden": (encoder(), CLS | settings(pooling="max"), lambda rows: rows.max(0)),
    "weighted": (encoder(), {POOLING: {"pooling_mode": "weightedmean"}}, weighted),
    "joined": (
        encoder(),
        {POOLING: {"pooling_mode_mean_sqrt_len_tokens": True, "pooling_mode_cls_token": True}},
        lambda rows: np.append(rows[0], rows.sum(0) / np.sqrt(len(rows))),
    ),
    "decoder": (
        encoder(extra="position_ids"),
        {"config.json": {"architectures": ["LlamaForCausalLM"]}},
        lambda rows: rows[-1],
    ),
    "pooled": (POOLED, {"modules.json": modules("Pooling", "Dense")}, lambda row: row),
    "narrow": (POOLED.replace("sentence_embedding", "embeddings"), {}, lambda row: row),
    "int32": (encoder(integers="int32"), {}, lambda rows: rows.mean(0)),
    "fixed": (encoder(f"float[1, 16, {WIDTH}] y", axes="1, 16"), {}, lambda rows: rows.mean(0)),
    "half": (
        encoder(f"float16[b, s, {WIDTH}] y", "Cast<to = 10>(hidden)"),
        {},
        lambda r: r.mean(0),
    ),
}

# Files, and the limit that they come to.
LIMITS = {
    "least": (
        {"sentence_bert_config.json": {"max_seq_length": 9}, "config.json": {"n_positions": 8}},
        8,
    ),
    "older-name": ({"sentence_xlm-roberta_config.json": {"max_seq_length": 6}}, 6),
    "two-names": (
        {
            "sentence_bert_config.json": {"max_seq_length": 9},
            "sentence_roberta_config.json": {"max_seq_length": 6},
        },
        9,
    ),
    "roberta": (
        {
            "config.json": {"model_type": "roberta", "max_position_embeddings": 514},
            "tokenizer_config.json": '\ufeff{"model_max_length": 1000000000000000019884624838656}',
        },
        512,
    ),
    "set": ({"tokenizer_config.json": {"model_max_length": 7}} | settings(max_tokens=20), 20),
}

ODD_TOKENIZER = json.loads(tokenizer().to_str()) | {"normalizer": {"type": "Rot13"}}
# A graph, its files, and what the refusal mentions.
FAULTS = {
    "no-tokenizer": (encoder(), {"tokenizer.json": None}, "no tokenizer.json"),
    "vocab-only": (encoder(), {"tokenizer.json": None, "vocab.txt": "a"}, "vocab.txt"),
    "component": (encoder(), {"tokenizer.json": ODD_TOKENIZER}, "Rot13"),
    "broken": (encoder(), {"modules.json": "[{"}, "modules.json is not valid JSON"),
    "dense": (encoder(), {"modules.json": modules("Pooling", "Dense")}, "'Dense'"),
    "odd-pooling": (encoder(), {POOLING: {"pooling_mode": "median"}}, "'median'"),
    "odd-input": (encoder(extra="bbox"), {}, "'bbox'"),
    "few-labels": (scorer(3), labelled(["a", "b"]), "2 labels"),
    "no-tags": (tagger({}, ["O", "X"]), {}, "labels.txt"),
    "words": (
        tagger({}, list(VOCABULARY)),
        {"config.json": {"vocab_size": len(VOCABULARY)}},
        "each word",
    ),
    "no-room": (encoder(), settings(max_tokens=2), "no room"),
    "twice-pooled": (POOLED, settings(pooling="cls"), "pooled already"),
    "wrong-task": (encoder(), settings(task="rerank"), "the task 'rerank'"),
}
PLACES = {"hub": "onnx/model.onnx", "triton": "3/model.onnx", "both": "3/onnx/model.onnx"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    home = tmp_path_factory.mktemp("folders")
    for name, (graph, files, _) in [*READINGS.items(), *FAULTS.items()]:
        write_text_model(home / name, graph, files)
    for name, (files, _) in LIMITS.items():
        write_text_model(home / name, encoder(), files)
    for name, place in PLACES.items():
        write_text_model(home / name, encoder(), CLS, place)
    inside = {"1/tokenizer.json": tokenizer().to_str(), "tokenizer.json": "stale"}
    write_text_model(home / "inside", encoder(), CLS | inside, "1/model.onnx")
    prompts = {"prompts": {"q": "query: "}, "default_prompt_name": "q"}
    prompted = {"config_sentence_transformers.json": prompts}
    without = {POOLING: {"pooling_mode": "mean", "include_prompt": False}}
    write_text_model(home / "prompted", encoder(), prompted | without)
    write_model(home / "lone.onnx", encoder())
    cased = json.loads(tokenizer().to_str()) | {"normalizer": None}
    lowered = {"tokenizer.json": cased, "sentence_bert_config.json": {"do_lower_case": True}}
    write_text_model(home / "lowered", encoder(), lowered)
    sides = {"padding_side": "left", "truncation_side": "left"}
    write_text_model(home / "left", FIXED_DECODER, {"tokenizer_config.json": sides})
    write_text_model(home / "cached", CACHED)
    cut = {"config_sentence_transformers.json": {"truncate_dim": 2}}
    scaled = {"modules.json": modules("Pooling", "Normalize")}
    write_text_model(home / "nested", encoder(), cut | scaled)
    write_text_model(home / "crowded", encoder(), settings(prefix="a cat sat ", max_tokens=5))
    write_text_model(home / "crowded-pair", scorer(1), settings(prefix="a cat sat ", max_tokens=9))
    write_text_model(home / "prefixed", encoder(), prompted | settings(prefix="a "))
    return home


@pytest.fixture(scope="module")
def models(folder: Path) -> Iterator[Server]:
    with serving(folder, "--batching", "off") as server:
        yield server


def embedding(server: Server, model: str, text: str = TEXT) -> list[float]:
    return list(ask(server, model, "embed", text=text).json()["embedding"])


@pytest.mark.parametrize("name", READINGS)
def test_feeding_and_pooling(models: Server, folder: Path, name: str) -> None:
    rows = run_alone(folder / name / "model.onnx", TEXT)
    assert embedding(models, name) == nearly(READINGS[name][2](rows))


@pytest.mark.parametrize("name", [*PLACES, "inside"])
def test_the_files_may_lie_above_the_graph(models: Server, name: str) -> None:
    assert embedding(models, name) == embedding(models, "cls")


def test_the_habits_of_its_tokenizer(models: Server, folder: Path) -> None:
    assert embedding(models, "lowered", TEXT.upper()) == embedding(models, "bare")
    for text in (TEXT, "dog " * 20 + TEXT):
        rows = run_alone(folder / "decoder/model.onnx", text, limit=16, direction="left")
        assert embedding(models, "left", text) == nearly(rows[-1])


def test_a_decoders_cache_is_fed_empty(models: Server) -> None:
    assert embedding(models, "cached") == nearly(embedding(models, "bare"))


def test_a_lone_file_is_told_to_get_a_folder(models: Server) -> None:
    ask(models, "lone", "embed", text=TEXT).error(400, "lone file", "a folder")


def test_prefixes(models: Server, folder: Path) -> None:
    rows = run_alone(folder / "bare/model.onnx", "query: " + TEXT)
    assert embedding(models, "prompted") == nearly(rows[3:].mean(0))
    assert embedding(models, "prefixed") == embedding(models, "bare", "a " + TEXT)


@pytest.mark.parametrize("name", [*LIMITS, "fixed"])
def test_the_limit(models: Server, name: str) -> None:
    limit = LIMITS[name][1] if name in LIMITS else 16
    assert models.get(model_path(name)).json()["text"]["max_tokens"]["value"] == limit
    reply = ask(models, name, "embed", text=["cat " * (limit - 2), "cat " * (limit - 1)])
    assert (reply.status, reply.headers["X-Truncated"]) == (200, "1")


@pytest.mark.parametrize("name", FAULTS)
def test_a_model_that_takes_no_text_says_why_and_serves_tensors(models: Server, name: str) -> None:
    mention = FAULTS[name][2]
    ask(models, name, "embed", text=TEXT).error(400, mention, "/infer")
    assert [line for line in models.log.splitlines() if name in line and mention in line]
    metadata = models.get(model_path(name)).json()
    assert mention in metadata["text_refusal"]
    assert metadata["tasks"] == []
    assert models.infer(name, {i["name"]: int64([[1]]) for i in metadata["inputs"]}).status == 200


def test_a_guess_is_shown_with_its_setting(models: Server, folder: Path) -> None:
    guessed = {"pooling": "mean", "normalize": False, "max_tokens": 512}
    setting = json.dumps({"text": guessed})
    metadata = models.get(model_path("bare")).json()
    assert (metadata["tasks"], metadata["guess"]["settings"]) == (["embed"], guessed)
    assert setting in models.log
    shown = run("inspect", folder / "bare").stdout
    assert setting in shown
    assert "/v2/models/bare/embed -d" in shown

    told = models.get(model_path("overridden")).json()
    assert told["text"]["pooling"] == {"value": "max", "from": "inferd.json"}
    assert told["guess"]["settings"] == {"max_tokens": 512}


def test_a_wrong_setting_is_named(tmp_path: Path) -> None:
    result = run("inspect", write_text_model(tmp_path / "m", encoder(), settings(pooling="avg")))
    assert result.returncode == 1
    assert "'text': 'pooling': 'avg' is not one of cls|" in result.stderr


@pytest.mark.parametrize("path", ["", "onnx/model.onnx"])
def test_a_changed_file_loads_the_model_again(serve: Serve, tmp_path: Path, path: str) -> None:
    home = write_text_model(tmp_path / "model", encoder(), CLS, "onnx/model.onnx")
    rows = run_alone(home / "onnx/model.onnx", TEXT)
    server = serve(home / path, "--poll-interval", "0.1")
    assert embedding(server, "model") == nearly(rows[0])

    (home / POOLING).write_text('{"pooling_mode": "lasttoken"}')

    wait_for(lambda: embedding(server, "model") == nearly(rows[-1]), "the new pooling")


@pytest.mark.parametrize(
    ("file", "content", "mention"),
    [
        ("1/tokenizer.json", tokenizer().to_str()[:200], "tokenizer.json"),
        (POOLING, '{"pooling_mo', "not valid JSON"),
        ("inferd.json", '{"text": {"max_tokens": 2}}', "no room"),
        ("2/tokenizer.json", "", "tokenizer.json"),
    ],
    ids=["tokenizer", "pooling", "settings", "new-version"],
)
def test_a_broken_update_leaves_the_old_model_serving(
    serve: Serve, tmp_path: Path, file: str, content: str, mention: str
) -> None:
    home = write_text_model(tmp_path / "model", encoder(), CLS, "1/model.onnx")
    server = serve(home, "--poll-interval", "0.1")
    rows = run_alone(home / "1/model.onnx", TEXT)

    (home / file).parent.mkdir(exist_ok=True)
    (home / file).write_text(content)
    if file.startswith("2/"):
        write_model(home / "2/model.onnx", encoder())

    server.wait_for_log(f"failed to load: it would take text no longer: .*{mention}")
    assert embedding(server, "model") == nearly(rows[0])
    assert server.is_ready()

    (home / file).unlink()
    (home / POOLING).write_text('{"pooling_mode": "lasttoken"}')
    wait_for(lambda: embedding(server, "model") == nearly(rows[-1]), "the mended model")


def test_a_vector_is_cut_as_its_files_say(models: Server, folder: Path) -> None:
    whole = run_alone(folder / "nested/model.onnx", TEXT).mean(0)
    for options, kept, scaled_by in [
        ({}, 2, whole),
        ({"normalize": True}, 2, whole[:2]),
        ({"dimensions": 4}, 4, whole[:4]),
    ]:
        reply = ask(models, "nested", "embed", text=TEXT, **options)
        assert reply.json()["embedding"] == nearly(whole[:kept] / np.linalg.norm(scaled_by))


def test_a_prefix_may_not_crowd_out_the_text(models: Server) -> None:
    ask(models, "crowded", "embed", text="dog").error(400, "prefix leaves no room", "max_tokens")
    ask(models, "crowded-pair", "rerank", query="dog", documents=[TEXT]).error(400, "no room")
    assert ask(models, "crowded-pair", "rerank", query="dog", documents=["a"]).status == 200
