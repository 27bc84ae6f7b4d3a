"""Texts in, embeddings out, against FastAPI with Hugging Face's tokenizer, and Infinity."""

import json
import shutil
from dataclasses import replace

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from .. import BenchError, Unavailable
from ..cases import Case, Exchange
from ..contest import Contest
from ..models import REPOSITORY, Model
from ..peers import FASTAPI, INFINITY
from ..results import Section
from ..server import Reply, Request
from ..servers.embedding import embed
from .tensors import Trial, compare

TEXTS = 128


class Embedding(Exchange):
    def check(self, reply: Reply, peer: str) -> None:
        answer = json.loads(reply.body)
        vector = answer.get("data", [answer])[0]["embedding"]
        if not np.allclose(vector, self.expected, rtol=0, atol=1e-3 * np.abs(self.expected).max()):
            raise BenchError(f"{peer}'s embedding is not that of the text alone")


def minilm() -> Model:
    """With its publisher's files, and no settings."""
    model = Model(REPOSITORY / "minilm-text")
    model.file.parent.mkdir(parents=True, exist_ok=True)
    names = ["tokenizer.json", "tokenizer_config.json", "config.json"]
    places = {name: model.folder / name for name in names}
    try:
        for name, place in (places | {"onnx/model.onnx": model.file}).items():
            shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", name), place)
    except Exception as error:
        raise Unavailable(f"MiniLM could not be downloaded: {error}") from error
    return model


def make_case(shortest: int, longest: int) -> Case:
    """The lengths count [CLS] and [SEP], and each word is one token."""
    model, random = minilm(), np.random.default_rng(0)
    session = onnxruntime.InferenceSession(model.file)
    tokenizer = Tokenizer.from_file(str(model.folder / "tokenizer.json"))
    tokenizer.no_padding()
    words = sorted(word for word in tokenizer.get_vocab() if word.isascii() and word.isalpha())
    exchanges: list[Exchange] = []
    for length in random.permutation(np.geomspace(shortest, longest, TEXTS).round().astype(int)):
        text = " ".join(random.choice(words, length - 2))
        request = Request(f"/v2/models/{model.name}/embed", json.dumps({"text": text}).encode())
        exchanges.append(Embedding({}, request, embed(session, tokenizer, text)))
    return Case(model, exchanges, binary=False)


def as_openai(case: Case) -> Case:
    def convert(each: Exchange) -> Exchange:
        body = {"model": case.model.name, "input": json.loads(each.request.body or b"")["text"]}
        headers = {"Content-Type": "application/json"}
        request = Request("/v1/embeddings", json.dumps(body).encode(), headers)
        return Embedding({}, request, each.expected / np.linalg.norm(each.expected))

    return replace(case, exchanges=[convert(each) for each in case.exchanges])


def run(contest: Contest, kind: str, shortest: int, longest: int) -> Section:
    section = Section(
        f"MiniLM on {kind}",
        f"all-MiniLM-L6-v2 with no settings, sent one text a request, of {shortest} to {longest} "
        "tokens (log-uniform). Each embedding is checked against a lone run. Turns are twice as "
        "long, so that the requests cut off at the end of one count for less.",
    )
    trial = Trial(32, [FASTAPI])
    contest = replace(contest, seconds=2 * contest.seconds, guests=[])
    case = make_case(shortest, longest)
    compare(contest, section, case, trial)
    if INFINITY.family in contest.families:
        section.summary += " The second table is of `/v1/embeddings`."
        compare(contest, section, as_openai(case), Trial(32, [INFINITY]))
    section.goals = [trial.throughput_goal(section.title, 1.5, FASTAPI.name)]
    return section


def sentences(contest: Contest) -> Section:
    return run(contest, "sentences", 5, 40)


def passages(contest: Contest) -> Section:
    return run(contest, "passages", 8, 128)
