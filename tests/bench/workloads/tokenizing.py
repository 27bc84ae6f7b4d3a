"""inferd's tokenizers against Hugging Face's, on one thread."""

import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from pydoc_data.topics import topics
from typing import TypeVar

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from .. import BUILD, BenchError, Unavailable
from ..contest import Contest
from ..results import Bound, Goal, Section, Table

TOKENIZERS = {
    "WordPiece": "Xenova/all-MiniLM-L6-v2",
    "BPE": "FacebookAI/roberta-base",
    "Unigram": "FacebookAI/xlm-roberta-base",
}
FOREIGN = [
    "Příliš žluťoučký kůň úpěl ďábelské ódy.",
    "Съешь ещё этих мягких французских булок.",
    "今天天气很好。我们去公园散步。",
    "안녕하세요, 한국어 문장입니다.",
    "नमस्ते दुनिया, आज मौसम अच्छा है",
    "مرحبا بالعالم",
]
Result = TypeVar("Result")


def corpora() -> dict[str, tuple[list[str], int]]:
    """Each with its limit on tokens."""
    chance = random.Random(0)
    english = " ".join(topics.values()).split()
    foreign = " ".join(chance.choices(FOREIGN, k=5000)).split()

    def texts(words: list[str]) -> list[str]:
        starts = chance.choices(range(len(words)), k=1000)
        return [" ".join(words[at : at + chance.choice([5, 12, 30, 150])]) for at in starts]

    return {
        "1,000 English texts": (texts(english), 0),
        "1,000 in other scripts": (texts(foreign), 0),
        "A book, cut at 512 tokens": ([" ".join(english)], 512),
        "1 MB with no blank": (["".join(chance.choices("etaoinshrdlu", k=10**6))], 0),
    }


def best_of_three(work: Callable[[], Result]) -> tuple[float, Result]:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def ours(file: str, texts: list[str], limit: int) -> tuple[float, float, int]:
    with tempfile.TemporaryDirectory() as folder:
        listed = Path(folder, "texts")
        listed.write_text("\0".join(texts))
        command = [str(BUILD / "tokenizer_speed"), file, str(listed), str(limit)]
        loading, encoding, id_sum = subprocess.check_output(command).split()
    return float(loading), float(encoding), int(id_sum)


def theirs(library: Tokenizer, texts: list[str], limit: int) -> tuple[float, int]:
    library.no_padding()
    library.enable_truncation(limit) if limit else library.no_truncation()
    seconds, encodings = best_of_three(lambda: library.encode_batch_fast(texts))
    return seconds, sum(sum(each.ids) for each in encodings)


def race(kind: str, repository: str) -> dict[str, tuple[float, float]]:
    try:
        file = hf_hub_download(repository, "tokenizer.json")
    except Exception as error:
        raise Unavailable(f"{repository} could not be downloaded: {error}") from error
    their_loading, library = best_of_three(lambda: Tokenizer.from_file(file))
    times = {}
    for work, (texts, limit) in corpora().items():
        loading, seconds, id_sum = ours(file, texts, limit)
        their_seconds, their_sum = theirs(library, texts, limit)
        if id_sum != their_sum:
            raise BenchError(f"the ids differ for {kind}: {work}")
        times[work] = seconds, their_seconds
    return times | {"Loading": (loading, their_loading)}


def tokenizing(_: Contest) -> Section:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    table = Table(["Tokenizer", "Work", "inferd ms", "tokenizers ms", "Times faster"])
    rates = []
    for kind, repository in TOKENIZERS.items():
        times = race(kind, repository)
        table.rows += [[kind, work, a * 1e3, b * 1e3, b / a] for work, (a, b) in times.items()]
        rates.append([1000 / seconds for seconds in times["1,000 English texts"]])
    closest = min(rates, key=lambda rate: rate[0] / rate[1])
    goal = Goal("Tokenizing", "texts/s", Bound.AT_LEAST, 1, "tokenizers", *closest)
    summary = (
        "The tokenizers of MiniLM, RoBERTa and XLM-RoBERTa (250,002 pieces), on one thread; the "
        "best of several runs. The English is Python's manual. The library is called once for all "
        "the texts, by `encode_batch_fast`, which skips offsets, and its cache of words is warm. "
        "The goal takes the kind that is least ahead on English."
    )
    return Section("Tokenizing", summary, [table], [goal])
