"""Text models, with no settings, answer as sentence-transformers and transformers' pipelines do."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.client import model_path
from harness.places import DEPS
from harness.process import Server, serving
from harness.text_models import ask, nearly

pytestmark = pytest.mark.exports

EXPORTS = DEPS / "exports/texts"
MODELS = [
    "all-MiniLM-L6-v2",
    "paraphrase-multilingual-MiniLM-L12-v2",
    "ms-marco-MiniLM-L6-v2",
    "distilbert-base-uncased-finetuned-sst-2-english",
    "bert-base-NER",
    "every-pooling",
    "dense",
    "decoder",
    "several-labels",
]


@pytest.fixture(scope="module")
def exports() -> Path:
    script = Path(__file__).parent / "exports/texts.py"
    subprocess.run([DEPS / "torch/bin/python", script, EXPORTS], check=True)
    return EXPORTS


@pytest.fixture(scope="module", params=MODELS)
def model(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture(scope="module")
def exported(exports: Path, model: str) -> Iterator[Server]:
    """Alone, since a model's runs are not tried merged while others make them slow."""
    with serving(exports / model) as server:
        yield server


def test_the_answers_are_the_makers(exported: Server, model: str) -> None:
    answers = json.loads((EXPORTS / model / "answers.json").read_text())
    assert answers
    for answer in answers:
        reply = ask(exported, model, answer["task"], **answer["body"])
        assert reply.json() == {"results": nearly(answer["results"], 1e-4)}


def test_texts_of_like_length_share_a_run(exported: Server, model: str) -> None:
    [task, *_] = exported.get(model_path(model)).json()["tasks"]
    texts = ["the " * (30 + n % 3) for n in range(6)]
    before = exported.stats(model)["execution_count"]

    assert ask(exported, model, task, text=texts).status == 200

    assert exported.stats(model)["execution_count"] - before < 3
