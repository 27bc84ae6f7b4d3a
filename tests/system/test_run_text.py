"""`inferd run` on files of lines."""

import json
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from harness.places import EXAMPLES, INFERD
from harness.process import Server, environment, run, serving
from harness.text_models import (
    WORDS,
    ask,
    encoder,
    labelled,
    nearly,
    scorer,
    tagger,
    write_text_model,
)

LINES = ["the cat sat", "ada lovelace in new york", '東京 "zoe"\t🎉']
TAGS = ["O", "B-PER"]


@pytest.fixture(scope="module")
def models(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("models")
    write_text_model(root / "embed", encoder(), {"inferd.json": {"text": {"max_tokens": 24}}})
    write_text_model(root / "classify", scorer(3), labelled(["a", "b", "c"]))
    write_text_model(root / "entities", tagger({"ada": "B-PER"}, TAGS), labelled(TAGS))
    write_text_model(root / "bare", encoder(), {"tokenizer.json": None})
    return root


@pytest.fixture(scope="module")
def served(models: Path) -> Iterator[Server]:
    with serving(models) as server:
        yield server


def printed(output: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in output.split("\n") if line]


def saved(folder: Path, content: str, name: str = "texts.txt", encoding: str = "utf-8") -> Path:
    (folder / name).write_bytes(content.encode(encoding))
    return folder / name


@pytest.mark.parametrize("task", ["embed", "classify", "entities"])
def test_lines_get_what_the_server_answers_in_order(
    task: str, models: Path, served: Server, tmp_path: Path
) -> None:
    chance = random.Random(0)
    texts = [" ".join(chance.choices(WORDS, k=chance.randint(1, 7))) for _ in range(700)]
    file = saved(tmp_path, "\n".join(texts))

    result = run("run", task, file, "--model", models / task)

    assert (result.returncode, result.stderr.splitlines()[-1]) == (0, "700 done, 0 failed")
    answers = ask(served, task, task, text=texts).json()["results"]
    expected = [
        {"name": str(file), "line": number, "text": text, **answer}
        for number, (text, answer) in enumerate(zip(texts, answers, strict=True), 1)
    ]
    assert printed(result.stdout) == nearly(expected)


def test_a_file_reads_the_same_however_it_is_saved(models: Path, tmp_path: Path) -> None:
    files = [
        saved(tmp_path, "\n".join(LINES), "plain"),
        saved(tmp_path, "\r\n".join([*LINES, "", ""]), "notepad.txt", "utf-8-sig"),
        saved(tmp_path, "\r\n".join([*LINES, ""]), "powershell.txt", "utf-16"),
        saved(tmp_path, " \r".join(LINES), "mac.csv"),
    ]
    command = [INFERD, "run", "embed", *files, "-", "--model", models / "embed"]

    output = subprocess.check_output(
        command, input="\n".join(LINES).encode(), env=environment(None)
    )

    lines = [(line["line"], line["text"], line["embedding"]) for line in printed(output.decode())]
    assert [text for _, text, _ in lines[:3]] == LINES
    assert list(map(list, lines)) == nearly(list(map(list, lines[:3])) * 5)


def test_what_is_skipped_cut_or_refused_is_said(models: Path, tmp_path: Path) -> None:
    good = saved(tmp_path, "cat\n\n" + "dog " * 99 + "\n" + "x" * (9 << 20) + "\nmat\n")
    bad = [saved(tmp_path, "a\ncafé", "latin.txt", "cp1252"), tmp_path / "absent", tmp_path]
    out = tmp_path / "out.jsonl"

    result = run("run", "embed", *bad, good, "--model", models / "embed", "-o", out, "--normalize")

    lines = printed(out.read_text())
    assert (result.returncode, result.stdout) == (1, "")
    reasons = ["not UTF-8 text, at line 2", "cannot open", "is a folder"]
    assert all(reason in line["error"] for reason, line in zip(reasons, lines[:3], strict=True))
    outcomes = [(line["line"], "error" in line) for line in lines[3:]]
    assert outcomes == [(1, False), (3, False), (4, True), (5, False)]
    assert np.linalg.norm(lines[-1]["embedding"]) == pytest.approx(1)
    assert f"{good}, line 4: " in result.stderr
    assert "1 line was cut at the model's limit of 24 tokens" in result.stderr
    assert result.stderr.endswith("3 done, 4 failed, 1 skipped as blank\n")


def test_top_limits_the_classes(models: Path, tmp_path: Path) -> None:
    file = saved(tmp_path, "cat")

    result = run("run", "classify", file, "--model", models / "classify", "--top", 2, "--crop")

    assert len(printed(result.stdout)[0]["classes"]) == 2
    assert "--crop has no effect" in result.stderr


@pytest.mark.parametrize(
    ("task", "model", "file", "message"),
    [
        ("embed", "classify", "texts.jsonl", "the task of model 'classify' is classify, not embed"),
        ("embed", "bare", "texts.jsonl", "no tokenizer.json"),
        ("embed", "embed", "texts.jsonl", "would overwrite the input"),
        ("embed", "embed", "empty.txt", "found no text"),
        ("embed", "embed", EXAMPLES / "product.jpg", "takes text"),
    ],
)
def test_a_mistake_is_named(
    task: str, model: str, file: str, message: str, models: Path, tmp_path: Path
) -> None:
    kept = saved(tmp_path, "cat", "texts.jsonl")
    saved(tmp_path, "\n", "empty.txt")
    output = ["-o", kept] if "overwrite" in message else []

    result = run("run", task, tmp_path / file, "--model", models / model, *output)

    assert (result.returncode > 0, result.stdout, kept.read_text()) == (True, "", "cat")
    assert message in result.stderr
