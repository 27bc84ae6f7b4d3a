"""The four routes that take text: their answers, their options and their refusals."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest

from harness.client import model_path
from harness.ledger import write_mask_model
from harness.models import adder, write_folder
from harness.pictures import encoded, noise
from harness.process import Server, serving
from harness.protocol import Json, Request, multipart
from harness.text_models import (
    WIDTH,
    ask,
    encoder,
    labelled,
    modules,
    nearly,
    run_alone,
    scorer,
    tagger,
    write_text_model,
)

TEXTS = ["the cat sat on a mat", "Dog", "", "Zoë in 東京, and a 🎉"]
LONG = "the cat sat on a mat in new york and ada sat on the dog"
LIMIT = 12
MOODS = ["sad", 'so "so"', "glad"]
TAGS = {"new": "B-LOC", "york": "I-LOC", "ada": "B-PER", "love": "I-PER", "##lace": "B-LOC"}
TAGS |= {"zoe": "I-PER", "東": "S-LOC", "京": "I-LOC", "query": "B-PER"}
LABELS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC", "S-LOC"]
PROMPTS = {"prompts": {"question": "query: ", "plain": ""}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    home = tmp_path_factory.mktemp("texts")
    short: Json = {"sentence_bert_config.json": {"max_seq_length": LIMIT}}
    prompts: Json = {"config_sentence_transformers.json": PROMPTS}
    softmax = (
        scorer(3).replace("logits = ", "raw = ").replace("head)", "head) logits = Softmax(raw)")
    )
    for name, (graph, files) in {
        "embedder": (encoder(), short | prompts),
        "scaled": (encoder(), {"modules.json": modules("Pooling", "Normalize")}),
        "moods": (scorer(3), labelled(MOODS)),
        "topics": (scorer(3), labelled(MOODS, problem_type="multi_label_classification")),
        "measures": (scorer(3), labelled(MOODS, problem_type="regression")),
        "activated": (softmax, labelled(MOODS)),
        "either": (scorer(1), {"labels.txt": "ham\r\nspam"}),
        "reranker": (scorer(1), short),
        "two-sided": (scorer(2), {"inferd.json": {"text": {"task": "rerank"}}}),
        "names": (tagger(TAGS, LABELS), labelled(LABELS) | prompts),
        "nan": (encoder(ending="Sqrt(hidden)"), {}),
        "small-table": (encoder(), {"config.json": {"vocab_size": 6}}),
        "one-row": (encoder(f"float[b, n, {WIDTH}] last_hidden_state", "Identity(context)"), {}),
    }.items():
        write_text_model(home / name, graph, files)
    write_mask_model(home / "photos")
    write_folder(home / "tensors", adder())
    return home


@pytest.fixture(scope="module")
def texts(folder: Path) -> Iterator[Server]:
    with serving(folder) as server:
        yield server


def mean(folder: Path, text: str, **options):
    return run_alone(folder / "embedder/model.onnx", text, **{"limit": LIMIT} | options).mean(0)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


def classes(scores, labels: list[str]) -> list[Json]:
    order = np.argsort(-scores).tolist()
    return [{"index": n, "label": labels[n], "score": nearly(scores[n])} for n in order]


def test_one_text_and_a_list(texts: Server, folder: Path) -> None:
    expected = [{"embedding": nearly(mean(folder, text))} for text in TEXTS]

    reply = ask(texts, "embedder", "embed", text=TEXTS)

    assert reply.json() == {"results": expected}
    assert "X-Truncated" not in reply.headers
    assert "run;dur=" in reply.headers["Server-Timing"]
    assert [ask(texts, "embedder", "embed", text=text).json() for text in TEXTS] == expected
    assert ask(texts, "embedder", "embed", text=TEXTS[:1]).json() == {"results": expected[:1]}


@pytest.mark.parametrize(
    ("model", "options", "kept", "is_scaled"),
    [
        ("embedder", {"normalize": True}, WIDTH, True),
        ("embedder", {"dimensions": 2}, 2, False),
        ("scaled", {}, WIDTH, True),
        ("scaled", {"dimensions": 3}, 3, True),
        ("scaled", {"normalize": False, "dimensions": None}, WIDTH, False),
    ],
)
def test_a_vector_is_cut_and_then_scaled(
    texts: Server, folder: Path, model: str, options: Json, kept: int, is_scaled: bool
) -> None:
    vector = mean(folder, TEXTS[0])[:kept]
    expected = vector / np.linalg.norm(vector) if is_scaled else vector
    assert ask(texts, model, "embed", text=TEXTS[0], **options).json()["embedding"] == nearly(
        expected
    )


def test_a_prompt_goes_in_front(texts: Server, folder: Path) -> None:
    reply = ask(texts, "embedder", "embed", text="cat", prompt_name="question")
    assert reply.json()["embedding"] == nearly(mean(folder, "query: cat"))


@pytest.mark.parametrize("direction", ["right", "left"])
def test_long_texts_are_cut_and_counted(texts: Server, folder: Path, direction: str) -> None:
    sent = [LONG, "cat " * (LIMIT - 2), "cat " * (LIMIT - 1)]
    reply = ask(texts, "embedder", "embed", text=sent, truncation_direction=direction)
    assert reply.json()["results"] == [
        {"embedding": nearly(mean(folder, text, direction=direction))} for text in sent
    ]
    assert reply.headers["X-Truncated"] == "2"


def test_or_else_refused(texts: Server) -> None:
    ask(texts, "embedder", "embed", text=["cat", LONG], truncate=False).error(
        413, "text 1", "12 tokens"
    )
    ask(texts, "reranker", "rerank", query="a", documents=[LONG], truncate=False).error(
        413, "document 0"
    )
    assert ask(texts, "embedder", "embed", text="cat " * (LIMIT - 2), truncate=False).status == 200


@pytest.mark.parametrize(
    ("model", "options", "activation"),
    [
        ("moods", {}, softmax),
        ("moods", {"raw_scores": True}, np.asarray),
        ("topics", {}, sigmoid),
        ("measures", {}, np.asarray),
        ("activated", {}, softmax),
    ],
)
def test_classes(texts: Server, folder: Path, model: str, options: Json, activation) -> None:
    expected = classes(activation(run_alone(folder / "moods/model.onnx", LONG)), MOODS)
    assert ask(texts, model, "classify", text=LONG, **options).json() == {"classes": expected}
    assert (
        ask(texts, model, "classify", text=LONG, top=1, **options).json()["classes"] == expected[:1]
    )


def test_pairs_are_classified(texts: Server, folder: Path) -> None:
    reply = ask(texts, "moods", "classify", text_pair=["dog", "a mat"], text=["the cat", "ada"])
    assert reply.json()["results"] == [
        {"classes": classes(softmax(run_alone(folder / "moods/model.onnx", *pair)), MOODS)}
        for pair in [("the cat", "dog"), ("ada", "a mat")]
    ]


def test_one_score_for_two_labels_is_the_seconds(texts: Server, folder: Path) -> None:
    [spam] = sigmoid(run_alone(folder / "either/model.onnx", "cat"))
    expected = classes(np.array([1 - spam, spam]), ["ham", "spam"])
    assert ask(texts, "either", "classify", text="cat").json()["classes"] == expected


def test_documents_are_ranked(texts: Server, folder: Path) -> None:
    documents = [*TEXTS[:2], LONG]
    file = folder / "reranker/model.onnx"
    logits = np.array([run_alone(file, "a cat", each, limit=LIMIT)[0] for each in documents])
    order = np.argsort(-logits).tolist()
    mixed = [{"text": documents[0], "id": 7}, *documents[1:]]

    usual = ask(texts, "reranker", "rerank", documents=mixed, query="a cat", top_n=99)
    options = {"top_n": 1, "raw_scores": True, "return_documents": True}
    best = ask(texts, "reranker", "rerank", query="a cat", documents=documents, **options)

    assert usual.json() == {
        "results": [{"index": n, "relevance_score": nearly(sigmoid(logits[n]))} for n in order]
    }
    assert usual.headers["X-Truncated"] == "1"
    n = order[0]
    assert best.json()["results"] == [
        {"index": n, "relevance_score": nearly(logits[n]), "document": {"text": documents[n]}}
    ]


@pytest.mark.parametrize("side", ["right", "left"])
def test_a_long_query_is_cut_for_each_document_as_if_alone(texts: Server, side: str) -> None:
    def scores(documents: list[str]) -> list[float]:
        body = {"query": LONG * 3, "documents": documents, "truncation_direction": side}
        results = ask(texts, "reranker", "rerank", **body).json()["results"]
        return [each["relevance_score"] for each in sorted(results, key=lambda r: r["index"])]

    documents = ["dog", LONG, LONG * 9, "a cat", LONG * 2]
    assert scores(documents) == nearly([scores([each])[0] for each in documents])


def test_of_two_classes_the_second_is_relevant(texts: Server, folder: Path) -> None:
    [result] = ask(texts, "two-sided", "rerank", query="cat", documents=["dog"]).json()["results"]
    scores = softmax(run_alone(folder / "two-sided/model.onnx", "cat", "dog"))
    assert result["relevance_score"] == nearly(scores[1])


@pytest.mark.parametrize("options", [{}, {"prompt_name": "question"}])
def test_entities_have_offsets_in_code_points(texts: Server, options: Json) -> None:
    text = "🎉 Zoë and Ada  Lovelace Ada in\nNew York, 東京"
    score = np.exp(4) / (np.exp(4) + len(LABELS) - 1)
    found = [("PER", 2, 5), ("PER", 10, 23), ("PER", 24, 27), ("LOC", 31, 39)]
    found += [("LOC", 41, 42), ("LOC", 42, 43)]

    reply = ask(texts, "names", "entities", text=[text, "the cat"], **options)

    entities = [
        {"label": label, "score": score, "text": text[start:end], "start": start, "end": end}
        for label, start, end in found
    ]
    assert reply.json() == nearly({"results": [{"entities": entities}, {"entities": []}]})


def test_options_may_be_in_the_query_and_the_rest_is_named(texts: Server) -> None:
    body = b'\xef\xbb\xbf{"text": "cat", "top": 2, "a b": [{}]}\r\n'
    reply = texts.post(model_path("embedder", "embed?dimensions=2&x=1"), Request(body))
    assert len(reply.json()["embedding"]) == 2
    assert reply.headers["X-Ignored"] == "x, top, a%20b"


@pytest.mark.parametrize(
    ("route", "body", "status", "mentions"),
    [
        ("embedder/embed", "", 400, ['{"text"']),
        ("embedder/embed", "a cat", 400, ["JSON object", '{"text"']),
        ("embedder/embed", '{"text": "a"} x', 400, ["the end"]),
        ("embedder/embed", '{"text": "\\ud83c"}', 400, ["surrogate"]),
        ("embedder/embed", '{"text": "a", "text": "b"}', 400, ["twice"]),
        ("embedder/embed", {"input": "a"}, 400, ['no "text"']),
        ("embedder/embed", {"text": 7}, 400, ["a string or a list of strings"]),
        ("embedder/embed", {"text": []}, 400, ["empty"]),
        ("embedder/embed", {"text": ["a", None]}, 400, ["item 1 of 'text'", "null"]),
        ("embedder/embed", {"text": [""] * 16385}, 413, ["16384 texts"]),
        ("embedder/embed", {"text": "a", "dimensions": WIDTH + 1}, 400, [f"only {WIDTH}"]),
        ("embedder/embed", {"text": "a", "dimensions": 0}, 400, ["dimensions"]),
        ("embedder/embed", {"text": "a", "truncate": "maybe"}, 400, ["truncate"]),
        ("embedder/embed", {"text": "a", "prompt_name": "q"}, 400, ["'question', 'plain'"]),
        ("embedder/embed", {"image": "AAAA"}, 400, ["takes text"]),
        ("embedder/entities", {"text": "a"}, 400, ["its task is 'embed'", "/embed"]),
        ("moods/embed", {"text": "a"}, 400, ["/classify", "inferd.json"]),
        ("moods/classify", {"text": ["a"], "text_pair": "b"}, 400, ["text_pair"]),
        ("reranker/rerank", {"documents": ["a"]}, 400, ['no "query"']),
        ("reranker/rerank", {"query": "a", "documents": "b"}, 400, ["an array"]),
        ("reranker/rerank", {"query": "a", "documents": [{}]}, 400, ["item 0", "no 'text'"]),
        ("photos/classify", {"text": "a"}, 400, ["takes photos", "/mask"]),
        ("photos/mask", {"text": "a " * 999}, 400, ["takes photos"]),
        ("photos/rerank", {"query": "a", "documents": ["b"]}, 400, ["takes photos"]),
        ("tensors/embed", {"text": ["a"]}, 400, ["tokenizer.json", "/infer"]),
        ("nan/embed", {"text": ["the cat", "dog"]}, 500, ["NaN"]),
        ("small-table/embed", {"text": "the cat sat"}, 400, ["'sat'", "only 6 tokens"]),
        ("one-row/embed", {"text": "cat"}, 400, ["for 3 tokens", f"[1,1,{WIDTH}]"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(
    texts: Server, route: str, body: object, status: int, mentions: list[str]
) -> None:
    sent = body if isinstance(body, str) else json.dumps(body)
    texts.post(f"/v2/models/{route}", Request(sent.encode())).error(status, *mentions)


@pytest.mark.parametrize("task", ["embed", "detect"])
def test_a_photo_for_a_text_model(texts: Server, task: str) -> None:
    photo = encoded(noise(4, 4))
    for request in (photo, multipart(photo.body)):
        texts.post(model_path("embedder", task), request).error(400, "takes text", '{"text"')


def test_huge_texts(texts: Server, folder: Path) -> None:
    reply = ask(texts, "embedder", "embed", text="cat " * (2 << 20))
    assert reply.json()["embedding"] == nearly(mean(folder, "cat " * LIMIT))
    ask(texts, "embedder", "embed", text="c" * (8 << 20) + "c").error(413, "8388608 bytes")
