"""Other servers' clients, unmodified. Each is given this server's address, and no other."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest

from harness.process import Server, serving
from harness.text_models import encoder, labelled, run_alone, scorer, write_text_model

pytestmark = pytest.mark.clients

KEY = "secret-key-of-the-test"
TEXTS = ["a cat", "the dog sat on a mat in New York", "東京"]


@pytest.fixture(scope="module")
def root(tmp_path_factory: pytest.TempPathFactory) -> Any:
    folder = tmp_path_factory.mktemp("clients")
    write_text_model(folder / "models/embedder", encoder())
    write_text_model(folder / "models/reranker", scorer(1))
    write_text_model(folder / "models/moods", scorer(2), labelled(["sad", "glad"]))
    (folder / "keys").write_text(KEY)
    return folder


@pytest.fixture(scope="module")
def keyed(root: Any) -> Iterator[Server]:
    with serving(root / "models", "--api-key-file", root / "keys", settle=False) as server:
        server.wait_for_log(r"(?s)(is ready after.*){3}")
        yield server


@pytest.fixture(scope="module")
def vectors(root: Any) -> Any:
    """ONNX Runtime's, pooled and scaled here."""
    means = np.array([run_alone(root / "models/embedder/model.onnx", t).mean(0) for t in TEXTS])
    return pytest.approx(means / np.linalg.norm(means, axis=1, keepdims=True), abs=1e-5)


def test_openai(keyed: Server, vectors: Any) -> None:
    import openai

    client = openai.OpenAI(base_url=f"{keyed.url}/v1", api_key=KEY)
    forms: list[Any] = [openai.omit, "float"]
    for form in forms:
        reply = client.embeddings.create(model="embedder", input=TEXTS, encoding_format=form)
        assert np.array([each.embedding for each in reply.data]) == vectors
    assert [model.id for model in client.models.list()] == ["embedder", "moods", "reranker"]
    assert client.models.retrieve("embedder").owned_by == "inferd"

    with pytest.raises(openai.NotFoundError) as missing:
        client.embeddings.create(model="text-embedding-3-small", input="a")
    assert (missing.value.code, missing.value.param) == ("model_not_found", "model")
    with pytest.raises(openai.AuthenticationError) as refused:
        client.with_options(api_key="wrong").models.list()
    assert refused.value.code == "invalid_api_key"


def test_langchain_is_told_to_send_text(
    keyed: Server, vectors: Any, monkeypatch: pytest.MonkeyPatch
) -> None:
    import openai
    import tiktoken.registry
    from langchain_openai import OpenAIEmbeddings

    # Stands in for OpenAI's vocabulary, which tiktoken would download.
    ranks = {bytes([n]): n for n in range(256)}
    letters = tiktoken.Encoding(
        "cl100k_base", pat_str=".", mergeable_ranks=ranks, special_tokens={}
    )
    monkeypatch.setitem(tiktoken.registry.ENCODINGS, letters.name, letters)
    where: dict[str, Any] = {"base_url": f"{keyed.url}/v1", "api_key": KEY, "model": "embedder"}

    with pytest.raises(openai.BadRequestError, match="check_embedding_ctx_length=False"):
        OpenAIEmbeddings(**where).embed_documents(TEXTS)
    told = OpenAIEmbeddings(**where, check_embedding_ctx_length=False)
    assert np.array(told.embed_documents(TEXTS)) == vectors


@pytest.mark.parametrize("name", ["Client", "ClientV2"])
def test_cohere(keyed: Server, root: Any, name: str) -> None:
    import cohere

    client = getattr(cohere, name)(api_key=KEY, base_url=keyed.url)
    logits = np.ravel([run_alone(root / "models/reranker/model.onnx", "cat", t) for t in TEXTS])
    results = client.rerank(model="reranker", query="cat", documents=TEXTS, top_n=2).results
    assert [(each.index, each.relevance_score) for each in results] == [
        (n, pytest.approx(1 / (1 + np.exp(-logits[n])), abs=1e-5)) for n in np.argsort(-logits)[:2]
    ]
    with pytest.raises(cohere.errors.NotFoundError) as missing:
        client.rerank(model="rerank-v3.5", query="cat", documents=TEXTS)
    assert "rerank-v3.5" in missing.value.body["message"]
    with pytest.raises(cohere.errors.UnauthorizedError):
        stranger = getattr(cohere, name)(api_key="wrong", base_url=keyed.url)
        stranger.rerank(model="reranker", query="cat", documents=TEXTS)


def test_hugging_faces_client(
    keyed: Server, root: Any, vectors: Any, monkeypatch: pytest.MonkeyPatch
) -> None:
    from huggingface_hub import InferenceClient, constants
    from huggingface_hub.errors import HfHubHTTPError

    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)

    def client(route: str) -> Any:
        return InferenceClient(f"{keyed.url}/{route}", token=KEY, provider="hf-inference")

    assert client("embed").feature_extraction(TEXTS, truncation_direction="left") == vectors
    with pytest.raises(HfHubHTTPError, match="over the limit of 512 tokens"):
        client("embed").feature_extraction("cat " * 600, truncate=False)
    best = run_alone(root / "models/moods/model.onnx", "a cat").argmax()
    # Of the reply of Text Embeddings Inference, it keeps only the first.
    assert client("predict").text_classification("a cat").label == ["sad", "glad"][best]


def test_langchains_client_of_hugging_face(keyed: Server, vectors: Any) -> None:
    from langchain_community.embeddings import HuggingFaceInferenceAPIEmbeddings

    client = HuggingFaceInferenceAPIEmbeddings(api_url=f"{keyed.url}/embed", api_key=KEY)
    assert np.array(client.embed_documents(TEXTS)) == vectors
