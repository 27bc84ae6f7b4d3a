"""The routes of OpenAI, Cohere and Text Embeddings Inference, against inferd's own."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from harness.process import Serve, Server, serving
from harness.protocol import Json, Reply, Request
from harness.text_models import (
    WIDTH,
    ask,
    encoder,
    labelled,
    nearly,
    scorer,
    tokenizer,
    write_text_model,
)

TEXTS = ["a cat", "the dog sat on a mat in New York", "東京"]
LONG = "cat " * 600
PROMPTS = {"config_sentence_transformers.json": {"prompts": {"query": "query: "}}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("dialects")
    write_text_model(root / "embedder", encoder(), PROMPTS)
    write_text_model(root / "reranker", scorer(1))
    write_text_model(root / "moods", scorer(3), labelled(["sad", 'so "so"', "glad"]))
    return root


@pytest.fixture(scope="module")
def texts(folder: Path) -> Iterator[Server]:
    with serving(folder, "--default-model", "embedder") as server:
        yield server


def post(server: Server, path: str, **body: object) -> Reply:
    return server.post(path, Request(json.dumps(body).encode()))


def vectors(server: Server, given: list[str], **options: object) -> Any:
    results = ask(server, "embedder", "embed", text=given, **options).json()["results"]
    return np.array([each["embedding"] for each in results])


def unit(rows: Any) -> Any:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def test_openais_vectors_have_length_one(texts: Server) -> None:
    tokens = sum(len(tokenizer().encode(text)) for text in TEXTS)
    assert post(texts, "/v1/embeddings", model="embedder", input=TEXTS).json() == {
        "object": "list",
        "data": [
            {"object": "embedding", "index": n, "embedding": nearly(vector)}
            for n, vector in enumerate(unit(vectors(texts, TEXTS)))
        ],
        "model": "embedder",
        "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
    }


@pytest.mark.parametrize("size", [1, 2, 3])
def test_openais_vectors_may_be_cut_and_in_base64(texts: Server, size: int) -> None:
    reply = post(texts, "/v1/embeddings", input="a cat", encoding_format="base64", dimensions=size)
    packed = base64.b64decode(reply.json()["data"][0]["embedding"], validate=True)
    wanted = unit(vectors(texts, ["a cat"])[:, :size])[0]
    np.testing.assert_allclose(np.frombuffer(packed, "<f4"), wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("body", "status", "field", "words"),
    [
        ({"input": [[9906, 1917]]}, 400, "input", "check_embedding_ctx_length=False"),
        ({"input": [9906, 1917]}, 400, "input", "check_embedding_ctx_length=False"),
        ({"input": ["a", ""]}, 400, "input", "input 1 is empty"),
        ({"input": []}, 400, "input", "empty"),
        ({"input": ["a"] * 2049}, 400, "input", "2048"),
        ({"input": "a", "encoding_format": "hex"}, 400, "encoding_format", "base64"),
        ({"input": "a", "dimensions": 0}, 400, "dimensions", "dimensions"),
        ({"input": "a", "dimensions": WIDTH + 1}, 400, None, f"only {WIDTH}"),
        ({"input": "a", "model": "text-embedding-ada-002"}, 404, "model", "ada-002"),
        ({"input": "a", "model": "moods"}, 400, None, "cannot embed"),
        ({"text": "a"}, 400, None, '"input"'),
    ],
)
def test_openais_errors(texts: Server, body: Json, status: int, field: str, words: str) -> None:
    error = post(texts, "/v1/embeddings", **body).json(status)["error"]
    assert (error["type"], error["param"]) == ("invalid_request_error", field)
    assert words in error["message"]


@pytest.mark.parametrize("path", ["/v1/rerank", "/v2/rerank"])
def test_coheres_ranking_is_inferds(texts: Server, path: str) -> None:
    body: Json = {"query": "cat", "documents": TEXTS, "top_n": 2, "return_documents": True}
    wanted = nearly(ask(texts, "reranker", "rerank", **body).json()["results"])
    reply = post(texts, path, model="reranker", max_tokens_per_doc=9, **body)
    assert (reply.json()["results"], reply.headers["X-Ignored"]) == (wanted, "max_tokens_per_doc")
    assert post(texts, path, **body).json()["model"] == "reranker"
    assert "rank_fields" in post(texts, path, rank_fields=["title"], **body).json(400)["message"]


def test_teis_vectors(texts: Server) -> None:
    plain = vectors(texts, TEXTS)
    assert post(texts, "/embed", inputs=TEXTS).json() == nearly(unit(plain))
    assert post(texts, "/embed", inputs=TEXTS[0], normalize=False).json() == nearly(plain[:1])
    prompted = post(texts, "/embed", inputs="cat", prompt_name="query", truncate=None).json()
    assert prompted == nearly(unit(vectors(texts, ["query: cat"])))
    reply = post(texts, "/embed", inputs=LONG + "dog", truncation_direction="Left")
    assert reply.json() == nearly(unit(vectors(texts, ["cat " * 509 + "dog"])))
    assert reply.headers["X-Truncated"] == "1"


@pytest.mark.parametrize("raw", [False, True])
def test_teis_ranking(texts: Server, raw: bool) -> None:
    own = ask(texts, "reranker", "rerank", query="cat", documents=TEXTS, raw_scores=raw).json()
    reply = post(texts, "/rerank", query="cat", texts=TEXTS, raw_scores=raw, return_text=True)
    assert reply.json() == [
        {"index": r["index"], "score": nearly(r["relevance_score"]), "text": TEXTS[r["index"]]}
        for r in own["results"]
    ]


def test_teis_two_texts_are_one_pair(texts: Server) -> None:
    def classes(**body: object) -> Any:
        found = ask(texts, "moods", "classify", **body).json()["classes"]
        return [{"score": nearly(each["score"]), "label": each["label"]} for each in found]

    one, pair = classes(text="cat"), classes(text="cat", text_pair="a dog")
    assert post(texts, "/predict", inputs="cat").json() == one
    assert post(texts, "/predict", inputs=["cat"]).json() == one
    assert post(texts, "/predict", inputs=["cat", "a dog"]).json() == pair
    assert post(texts, "/predict", inputs=[["cat"], ["cat", "a dog"]]).json() == [one, pair]


@pytest.mark.parametrize(("prompt", "template"), [(None, True), (None, False), ("query", True)])
def test_teis_tokens_are_never_cut(texts: Server, prompt: str | None, template: bool) -> None:
    given = ["Zoë 東京 Lovelace\t[SEP] ☃", " ", LONG * 60, "cat"]
    reply = post(texts, "/tokenize", inputs=given, prompt_name=prompt, add_special_tokens=template)
    for text, found in zip(given, reply.json(), strict=True):
        whole = "query: " * bool(prompt) + text
        wanted = tokenizer().encode(whole, add_special_tokens=template)
        assert [token["id"] for token in found] == wanted.ids
        assert [token["special"] for token in found] == wanted.special_tokens_mask
        for token, name, (start, stop) in zip(found[:20], wanted.tokens, wanted.offsets):  # noqa: B905
            place = [len(whole[:at].encode()) for at in (start, stop)]
            rest = [name, None, None] if token["special"] else [whole[start:stop], *place]
            assert [token["text"], token["start"], token["stop"]] == rest


def test_teis_info(texts: Server, serve: Serve, folder: Path) -> None:
    info = texts.get("/info").json()
    assert (info["model_id"], info["max_input_length"]) == ("embedder", 512)
    assert info["model_type"] == {"embedding": {"pooling": "mean"}}
    assert info["tokenization_workers"] > 0
    names = serve(folder / "moods").get("/info").json()["model_type"]["classifier"]
    assert (names["id2label"]["1"], names["label2id"]["glad"]) == ('so "so"', 2)


@pytest.mark.parametrize(
    ("path", "body", "status", "kind"),
    [
        ("/embed", {"inputs": ""}, 400, "Empty"),
        ("/embed", {"inputs": []}, 400, "Empty"),
        ("/embed", {"inputs": [1, 2]}, 400, "Validation"),
        ("/embed", {"inputs": LONG, "truncate": False}, 422, "Validation"),
        ("/embed", {"inputs": ["a"] * 16385}, 422, "Validation"),
        ("/rerank", {"query": "a", "texts": []}, 400, "Empty"),
        ("/rerank", {"texts": ["a"]}, 400, "Validation"),
        ("/predict", {"inputs": []}, 400, "Empty"),
        ("/predict", {"inputs": ["a", "b", "c"]}, 400, "Validation"),
        ("/predict", {"inputs": [["a"], "b"]}, 400, "Validation"),
        ("/tokenize", {"inputs": "a", "prompt_name": "none"}, 400, "Validation"),
    ],
)
def test_teis_errors(texts: Server, path: str, body: Json, status: int, kind: str) -> None:
    error = post(texts, path, **body).json(status)
    assert (list(error), error["error_type"]) == (["error", "error_type"], kind)


def test_a_model_is_chosen_only_where_one_fits(serve: Serve, folder: Path, server: Server) -> None:
    assert "no loaded model embeds" in post(server, "/embed", inputs="a").json(400)["error"]
    two = serve(folder / "embedder", folder / "reranker")
    assert len(post(two, "/embed", inputs="a").json()[0]) == WIDTH
    assert len(post(two, "/predict", inputs=["a", "cat"]).json()) == 1
    assert "--default-model" in two.get("/info").json(400)["error"]
    assert post(two, "/tokenize", inputs="a", model="reranker").status == 200


SHAPES = {
    "/v1/embeddings": ({"input": "a"}, ["error"]),
    "/v2/rerank": ({"query": "a", "documents": ["a"]}, ["message", "error"]),
    "/embed": ({"inputs": "a"}, ["error", "error_type"]),
    "/invocations": ({"inputs": {"input_ids": [[1]]}}, ["error_code", "message"]),
}


def test_every_refusal_is_in_the_routes_dialect(serve: Serve, folder: Path, tmp_path: Path) -> None:
    (tmp_path / "keys").write_text("secret-key-of-the-test\n")
    key = {"Authorization": "Bearer secret-key-of-the-test"}
    limits = ["--max-body", "1000", "--queue-limit", "1", "--default-model", "embedder"]
    server = serve(folder, "--api-key-file", tmp_path / "keys", *limits, settle=False)
    server.wait_for_log(r"(?s)(is ready after.*){3}")

    def check(reply: Reply, path: str, status: int) -> None:
        error = reply.json(status)
        assert list(error) == SHAPES[path][1]
        assert isinstance(error.get("error"), dict) == (path == "/v1/embeddings")

    def send(path: str) -> Any:
        return server.send("POST", path, Request(json.dumps(SHAPES[path][0]).encode(), key))

    for path in SHAPES:
        check(server.post(path, Request(b"{}")), path, 401)
        check(server.send("GET", path, Request(b"", key)).finish(), path, 405)
        check(server.post(path, Request(b" " * 1001, key)), path, 413)
        check(server.post(path, Request(b"{", key)), path, 400)

    with server.paused():
        waiting = []
        for path in ["/embed", "/embed", "/v2/rerank", "/v2/rerank"]:
            waiting.append(send(path))
            server.catch_up()
        for path in SHAPES:
            reply = send(path).finish()
            check(reply, path, 429 if path == "/embed" else 503)
            assert reply.headers["Retry-After"] == "1"
    assert [call.finish().status for call in waiting] == [200] * 4


def test_a_url_that_lacks_its_end(texts: Server) -> None:
    assert (
        post(texts, "/embeddings", input=TEXTS).json()
        == post(texts, "/v1/embeddings", input=TEXTS).json()
    )
    for inputs in ("a cat", TEXTS):
        post(texts, "/", inputs=inputs).error(400, "end the URL with /embed")


def test_a_model_that_is_named_is_not_taken_for_another(texts: Server) -> None:
    assert texts.get("/info?model=reranker").json()["model_id"] == "reranker"
    assert texts.get("/info?model=absent").status == 404
    odd = post(texts, "/embed", inputs="a", model="embedder\0x")
    assert (odd.status, b"NUL" in odd.body) == (400, True)


def test_text_that_is_sent_as_a_record_is_shown_its_route(texts: Server) -> None:
    reply = post(texts, "/v1/models/moods:predict", instances=TEXTS)
    reply.error(400, "takes text at its /classify", "row 0")
