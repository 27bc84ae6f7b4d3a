"""Texts share runs only where that is right, and long lists take their turns."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from tokenizers import Tokenizer

from harness.client import model_path
from harness.ledger import MIB, charged, wait_until_nothing_is_charged
from harness.places import is_sanitized
from harness.process import Serve, Server, serving
from harness.protocol import Reply
from harness.providers import Provider
from harness.text_models import (
    WIDTH,
    WORDS,
    ask,
    begin,
    encoder,
    from_hub,
    nearly,
    run_alone,
    write_text_model,
)
from harness.waiting import wait_for

MINILM = "Xenova/all-MiniLM-L6-v2"
ALIKE = [" ".join(WORDS[n : n + 8 + n % 2] * 2) for n in range(4)]
GRAPHS = {
    "masked": encoder(),
    "unnamed-axis": encoder(f"float[b, made_up, {WIDTH}] last_hidden_state"),
    # As RoBERTa, which has only the token type 0.
    "one-type": encoder()
    .replace("int64 final", "int64[1] types = {0}, int64 final")
    .replace(
        "added = Gather(others, token_type_ids)",
        "t = Gather(types, token_type_ids) added = Gather(others, t)",
    ),
    "unmasked": encoder(masked=False),
    # As a decoder that expects its padding on the left.
    "last-place": encoder(
        f"float[b, {WIDTH}] sentence_embedding", "Gather<axis = 1>(hidden, final)"
    ),
    "quantised": encoder(ending="Identity(again)").replace(
        "mean = ",
        "steps, scale, zero = DynamicQuantizeLinear(hidden) "
        "again = DequantizeLinear(steps, scale, zero) mean = ",
    ),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    home = tmp_path_factory.mktemp("batched")
    for name, graph in GRAPHS.items():
        write_text_model(home / name, graph)
    write_text_model(home / "forced", GRAPHS["unmasked"], {"inferd.json": {"batching": "on"}})
    return home


@pytest.fixture(scope="module")
def models(folder: Path) -> Iterator[Server]:
    with serving(folder, "--instances", 1, "--threads", 2, "--queue-bytes", "32MiB") as server:
        yield server


def alone(folder: Path, model: str, text: str) -> object:
    rows = run_alone(folder / model / "model.onnx", text)
    return {"embedding": nearly(rows.mean(0) if rows.ndim == 2 else rows)}


def embed_together(server: Server, model: str, texts: list[str]) -> tuple[list[Reply], int]:
    """A request for each, all waiting at once; and how many runs they took."""
    before = server.stats(model)["execution_count"]
    with server.paused():
        blocker = begin(server, model, "embed", text="cat")
        server.catch_up()
        calls = [begin(server, model, "embed", text=text) for text in texts]
        server.wait_for_queue(model, len(texts))
    assert blocker.finish().status == 200
    replies = [call.finish() for call in calls]
    return replies, server.stats(model)["execution_count"] - before - 1


@pytest.mark.parametrize(
    ("model", "runs"),
    [
        ("masked", 1),
        ("unnamed-axis", 1),
        ("one-type", 1),
        ("unmasked", 2),
        ("last-place", 2),
        ("forced", 2),
        ("quantised", 4),
    ],
)
def test_each_gets_the_answer_that_it_gets_alone(
    models: Server, folder: Path, model: str, runs: int
) -> None:
    """A model that padding would affect is still batched, among texts of one length."""
    texts = [text.replace("##", "") for text in ALIKE]
    expected = [alone(folder, model, text) for text in texts]

    replies, taken = embed_together(models, model, texts)

    assert [reply.json() for reply in replies] == expected
    assert taken == runs
    assert ask(models, model, "embed", text=texts).json() == {"results": expected}


def test_long_texts_gain_nothing_from_a_large_run(models: Server) -> None:
    assert embed_together(models, "masked", ["cat " * 500] * 4)[1] == 2


def test_the_same_on_a_device(gpu: Provider, folder: Path) -> None:
    """Its batches are filled up, and a shape that comes again takes a better path."""
    texts = [" ".join(WORDS[n % 5 : 4 + n % 7]) for n in range(11)]
    vectors = [run_alone(folder / "masked/model.onnx", text).mean(0) for text in texts]
    with gpu.serving(folder / "masked") as server:
        for turn in range(8):
            order = np.roll(range(len(texts)), turn)
            results = ask(server, "masked", "embed", text=[texts[n] for n in order]).json()
            assert results["results"] == [{"embedding": nearly(vectors[n], 5e-3)} for n in order]


def test_thousands_of_texts_keep_their_order(models: Server, folder: Path) -> None:
    kinds = ["cat " * n + "dog" for n in range(40)]
    vectors = np.array([run_alone(folder / "masked/model.onnx", text).mean(0) for text in kinds])
    order = np.random.default_rng(0).integers(len(kinds), size=5000)

    results = ask(models, "masked", "embed", text=[kinds[n] for n in order]).json()["results"]

    np.testing.assert_allclose([each["embedding"] for each in results], vectors[order], atol=1e-5)
    wait_until_nothing_is_charged(models)


def test_a_list_takes_turns_and_stops_when_its_client_leaves(models: Server) -> None:
    before = models.stats("masked")["inference_count"]
    with models.paused():
        long = begin(models, "masked", "embed", text=["cat " * 98] * 2000)
        wait_for(lambda: charged(models, "queue-bytes") > 4 * MIB, "its tokens to be charged")
        models.wait_for_queue("masked", 0)
        short = begin(models, "masked", "embed", text="dog")
        models.wait_for_queue("masked", 1)
        long.close()
        wait_for(lambda: models.metrics().total("inferd_http_responses_total", code="499"), "a 499")

    assert short.finish().status == 200
    wait_until_nothing_is_charged(models)
    assert models.stats("masked")["inference_count"] - before <= 11


def test_a_list_that_finds_no_room_is_refused(models: Server) -> None:
    texts = ["a " * 500] * 2000
    with models.paused():
        first = begin(models, "masked", "embed", text=texts)
        wait_for(lambda: charged(models, "queue-bytes") > 20 * MIB, "its tokens to be charged")
        ask(models, "masked", "embed", text=texts).error(503, "--queue-bytes")
    assert len(first.finish().json()["results"]) == len(texts)
    wait_until_nothing_is_charged(models)


@pytest.mark.skipif(is_sanitized(), reason="the time goes to ONNX Runtime, which is not sanitized")
def test_minilm_needs_no_settings(serve: Serve) -> None:
    file = from_hub(MINILM, "onnx/model.onnx")
    reader = Tokenizer.from_file(str(from_hub(MINILM, "tokenizer.json")))
    reader.no_padding()
    from_hub(MINILM, "config.json")
    session = onnxruntime.InferenceSession(file)
    texts = [
        f"{'Très ' * n}bien, said the cat who slept all day on the old red sofa." for n in range(3)
    ]
    server = serve(file, "--instances", 1)

    replies, runs = embed_together(server, "model", texts)

    for text, reply in zip(texts, replies, strict=True):
        ids = np.array([reader.encode(text).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        expected = session.run(None, inputs)[0][0].mean(0)
        np.testing.assert_allclose(reply.json()["embedding"], expected, atol=1e-5)
    metadata = server.get(model_path("model")).json()
    assert metadata["batching_reason"].startswith("merged runs")
    assert runs == (1 if metadata["batching"] else 3)
    assert metadata["text"]["max_tokens"]["value"] == 512


def test_the_clock_does_not_decide_whether_texts_are_batched(serve: Serve, tmp_path: Path) -> None:
    # Merged, its runs outgrow the processor's cache, and are no faster.
    graph = """(int64[b, s] input_ids) => (float[b, s, 1] last_hidden_state)
        <int64[1] two = {2}, float[1, 1, 1] step = {0.01}, int64[3] wide = {1, 1, 100000}> {
        numbers = Cast<to = 1>(input_ids)
        column = Unsqueeze(numbers, two)
        steps = Expand(step, wide)
        spread = Mul(column, steps)
        bent = Sin(spread)
        last_hidden_state = ReduceSum(bent, two)
    }"""
    server = serve(write_text_model(tmp_path / "wide", graph), "--threads", 1)
    assert server.get(model_path("wide")).json()["batching"]
