"""Texts in, embeddings out, against FastAPI with Hugging Face's tokenizer."""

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
from ..peers import FASTAPI
from ..results import Section
from ..server import Reply, Request
from ..servers.embedding import embed
from .tensors import Trial, compare

TEXTS = 128


class Embedding(Exchange):
    def check(self, reply: Reply, peer: str) -> None:
        if not np.allclose(json.loads(reply.body)["embedding"], self.expected, rtol=0, atol=1e-4):
            raise BenchError(f"{peer}'s embedding is not that of the text alone")


def minilm() -> Model:
    """With its publisher's files, and no settings."""
    model = Model(REPOSITORY / "minilm-text")
    model.file.parent.mkdir(parents=True, exist_ok=True)
    places = {name: model.folder / name for name in ["tokenizer.json", "config.json"]}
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


def run(contest: Contest, kind: str, shortest: int, longest: int) -> Section:
    section = Section(
        f"MiniLM on {kind}",
        f"all-MiniLM-L6-v2 with no settings, sent one text a request, of {shortest} to {longest} "
        "tokens (log-uniform). Each embedding is checked against a lone run. Turns are twice as "
        "long, so that the requests cut off at the end of one count for less.",
    )
    trial = Trial(32, [FASTAPI])
    contest = replace(contest, seconds=2 * contest.seconds, guests=[])
    compare(contest, section, make_case(shortest, longest), trial)
    section.goals = [trial.throughput_goal(section.title, 1.5, FASTAPI.name)]
    return section


def sentences(contest: Contest) -> Section:
    return run(contest, "sentences", 5, 40)


def passages(contest: Contest) -> Section:
    return run(contest, "passages", 8, 128)
