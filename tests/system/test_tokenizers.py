"""text/ against Hugging Face's tokenizers: ids, type ids, words, offsets and truncation."""

import json
import random
import subprocess
from itertools import accumulate
from pathlib import Path
from typing import Any

import pytest
from tokenizers import Tokenizer, normalizers

from harness.hard_texts import SENTENCES, hard_text, hard_texts
from harness.places import BUILD
from harness.tokenizer_files import (
    HUB_TOKENIZERS,
    RECIPES,
    built_tokenizer,
    by_regex,
    hub_tokenizer,
)

Order = dict[str, Any]
FROM_TEMPLATE = 2


def tokenize_lines(file: Path, orders: list[Order]) -> subprocess.CompletedProcess[str]:
    lines = "".join(json.dumps(order) + "\n" for order in orders)
    command = [BUILD / "tokenize_lines", file]
    return subprocess.run(command, input=lines, capture_output=True, text=True, timeout=300)


def ours(file: Path, orders: list[Order]) -> list[dict[str, Any]]:
    done = tokenize_lines(file, orders)
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line) for line in done.stdout.splitlines()]


def saved(folder: Path, content: str) -> Path:
    (folder / "tokenizer.json").write_text(content)
    return folder / "tokenizer.json"


def library(file: Path) -> Tokenizer:
    loaded = Tokenizer.from_file(str(file))
    loaded.no_padding()
    return loaded


def theirs(loaded: Tokenizer, order: Order) -> dict[str, Any]:
    """In the form that tokenize_lines prints."""
    texts = [order[key] for key in ["first", "second"] if key in order]
    loaded.no_truncation()
    whole = cut = loaded.encode(*texts, add_special_tokens=not order.get("no_template"))
    if order.get("limit"):
        loaded.enable_truncation(order["limit"], direction="left" if order["cut_left"] else "right")
        cut = loaded.encode(*texts, add_special_tokens=not order.get("no_template"))
    byte_at = [[0, *accumulate(len(c.encode()) for c in text)] for text in texts]
    tokens = []
    columns = cut.ids, cut.type_ids, cut.sequence_ids, cut.word_ids, cut.offsets
    for token, type_id, source, word, (start, end) in zip(*columns, strict=True):
        if word is None:
            tokens.append([token, type_id, FROM_TEMPLATE, 0, 0, 0])
        else:
            tokens.append(
                [token, type_id, source, word, *(byte_at[source][i] for i in (start, end))]
            )
    return {"truncated": len(cut) < len(whole), "tokens": tokens}


def library_misplaces(loaded: Tokenizer, file_text: str, text: str) -> bool:
    """Its offsets slip after a character that BPE drops, or that Precompiled drops at the start."""
    if "Precompiled" in file_text:
        dropped = {c for c in set(text) if c < "\xa0" and not loaded.normalizer.normalize_str(c)}
        return any(not c.isspace() or c in "\v\x1c\x1d\x1e\x1f" for c in dropped)
    if "ByteLevel" in file_text:
        return not text.isprintable() and loaded.token_to_id("Ą") is None
    return False


def comparable(answer: dict[str, Any], order: Order, with_offsets: bool) -> list[Any]:
    tokens = [token[: 6 if with_offsets else 4] for token in answer["tokens"]]
    if order.get("cut_left"):
        first_words: dict[int, int] = {}
        for token in tokens:
            token[3] -= first_words.setdefault(token[2], token[3])
    return [answer["truncated"], *tokens]


def compare(file: Path, orders: list[Order]) -> None:
    loaded, file_text = library(file), file.read_text()
    kinds = " ".join(kind for kind in ["Precompiled", "ByteLevel"] if f'"{kind}"' in file_text)
    for order, answer in zip(orders, ours(file, orders), strict=True):
        assert "error" not in answer, order
        offsets = not library_misplaces(loaded, kinds, order["first"] + order.get("second", ""))
        expected = comparable(theirs(loaded, order), order, offsets)
        assert comparable(answer, order, offsets) == expected, ascii(order)


def orders_for(count: int) -> list[Order]:
    """Every text whole; then pairs, and texts so long that only a part of them is read."""
    texts, chance = hard_texts(count), random.Random(count)
    orders: list[Order] = [{"first": text} for text in texts]
    for _ in range(count // 4):
        order: Order = {"first": chance.choice(texts), "cut_left": chance.random() < 0.5}
        order |= {"limit": chance.choice([0, 8, 9, 16, 33]), "no_template": chance.random() < 0.2}
        if chance.random() < 0.5:
            # The library also makes every pairing of what it cuts off, so these stay short.
            order |= {"first": order["first"][:90], "second": chance.choice(texts)[:90]}
        elif chance.random() < 0.5:
            order["first"] = hard_text(chance, 120)
        orders.append(order)
    return orders


SIZES = [60, pytest.param(3000, marks=pytest.mark.exports)]


@pytest.mark.parametrize("count", SIZES)
@pytest.mark.parametrize("name", RECIPES)
def test_each_component_does_as_the_library_does(name: str, count: int, tmp_path: Path) -> None:
    compare(saved(tmp_path, built_tokenizer(name)), orders_for(count))


@pytest.mark.parametrize("repository", HUB_TOKENIZERS[:3])
def test_a_real_tokenizer_of_each_kind(repository: str) -> None:
    compare(hub_tokenizer(repository), orders_for(200))


@pytest.mark.exports
@pytest.mark.parametrize("repository", HUB_TOKENIZERS)
def test_every_real_tokenizer(repository: str) -> None:
    compare(hub_tokenizer(repository), orders_for(5000))


def endless_texts(size: int) -> list[str]:
    letters = "".join(random.Random(0).choices("etaoinshrdlu", k=size))
    repeated = ["a", "-", "7", " ", "字", "\u0323\u0301", "👍", "<s>", "ﷺ" + "b" * 60]
    return [letters, *(part * (size // len(part.encode())) + "x y" for part in repeated)]


def compare_endless(file: Path, size: int) -> None:
    """The library is asked for whole texts only, since it cuts one into thousands of parts."""
    texts, loaded = endless_texts(size), library(file)
    loaded.no_truncation()
    cuts = [{}, {"limit": 20}, {"limit": 20, "cut_left": True}]
    orders = [{"first": text, "no_template": True, **cut} for text in texts for cut in cuts]
    answers = iter(ours(file, orders))
    for text in texts:
        ids = loaded.encode(text, add_special_tokens=False).ids
        for expected in [ids, ids[:20], ids[-20:]]:
            same = [token[0] for token in next(answers)["tokens"]] == expected
            assert same, ascii(text[:9])


@pytest.mark.parametrize("name", ["bert", "qwen", "gemma", "albert"])
def test_a_text_that_is_one_word(name: str, tmp_path: Path) -> None:
    compare_endless(saved(tmp_path, built_tokenizer(name)), 5000)


@pytest.mark.exports
@pytest.mark.parametrize("repository", HUB_TOKENIZERS[:4])
def test_a_megabyte_that_is_one_word(repository: str) -> None:
    compare_endless(hub_tokenizer(repository), 1 << 20)


def test_lower_case_can_be_asked_for(tmp_path: Path) -> None:
    file = saved(tmp_path, built_tokenizer("qwen"))
    loaded = library(file)
    loaded.normalizer = normalizers.Sequence([normalizers.Lowercase(), loaded.normalizer])
    orders = [{"first": text, "lowercase": True} for text in SENTENCES if "Zürich" not in text]

    assert ours(file, orders) == [theirs(loaded, order) for order in orders]


def test_offsets_stay_right_where_those_of_the_library_slip(tmp_path: Path) -> None:
    content = json.loads(hub_tokenizer("google/flan-t5-small").read_text())
    content["pre_tokenizer"]["prepend_scheme"] = "first"
    file, text = saved(tmp_path, json.dumps(content)), "\1\1Hello world"

    [answer] = ours(file, [{"first": text, "no_template": True}])

    assert [token[0] for token in answer["tokens"]] == library(file).encode(text).ids[:-1]
    assert [text[start:end] for *_, start, end in answer["tokens"]] == ["Hello", " world"]


def split_at(regex: str) -> dict[str, Any]:
    return {"pre_tokenizer": {"type": "Split", "pattern": {"Regex": regex}}}


@pytest.mark.parametrize("regex", [r"a{1, 2}", r"a{1,2}?", r"(?i)x|a", r"\p{Han}+"])
def test_an_expression_that_pcre2_could_misread_splits_alike(regex: str, tmp_path: Path) -> None:
    made = Tokenizer.from_str(built_tokenizer("qwen"))
    made.pre_tokenizer = by_regex(regex)

    compare(saved(tmp_path, made.to_str()), [{"first": "xaa bAb a{1, 2} 漢。字"}])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"normalizer": {"type": "Soundex"}}, "normalizer Soundex: this type is not supported"),
        (
            {"normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC", "quick": True}]}},
            "normalizer NFC: the option 'quick' is not supported",
        ),
        ({"pre_tokenizer": {"type": "UnicodeScripts"}}, "pre_tokenizer UnicodeScripts: this type"),
        ({"pre_tokenizer": {"type": "Punctuation", "behavior": "Odd"}}, "the behavior 'Odd'"),
        ({"post_processor": {"type": "Other"}}, "post_processor Other: this type"),
        ({"model": {"type": "Greedy"}}, "model Greedy: this type"),
        ({"model": {"dropout": 0.1}}, "model BPE: 'dropout' is not supported"),
        ({"model": {"merges": [["a", "zzz"]]}}, "the merge of 'a' and 'zzz' does not fit"),
        ({"model": {"vocab": {"a": 1 << 30}}}, "the id 1073741824 is not from 0 to"),
        ({"version": "2.0"}, "the version '2.0' is not supported"),
        ({"decoder": ["x" * 1000] * 5000}, "more than 4 MiB besides its vocabulary"),
        ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "////////"}}, "damaged"),
        (split_at(r"[\p{L}&&[^\p{Han}]]"), "not supported from '&&"),
        (split_at(r"\p{N}{1,3}+"), "not supported from '{1,3}+'"),
        (split_at(r"xa{2}?"), "not supported from '{2}?'"),
        (split_at(r"ab(?i)c|d"), "not supported from '(?i)c|d'"),
        (split_at(r"(?m)."), "not supported from '(?m)"),
        (split_at(r"(a"), "the regular expression '(a' is not supported"),
    ],
)
def test_what_is_not_supported_is_named(
    change: dict[str, Any], message: str, tmp_path: Path
) -> None:
    content = json.loads(built_tokenizer("qwen"))
    content |= change | {"model": content["model"] | change.get("model", {})}

    done = tokenize_lines(saved(tmp_path, json.dumps(content)), [])

    assert done.returncode == 2
    assert done.stderr.startswith("tokenizer.json: ")
    assert message in done.stderr


def test_a_file_reads_the_same_however_it_is_saved(tmp_path: Path) -> None:
    orders = [{"first": text} for text in SENTENCES]
    expected = ours(saved(tmp_path, built_tokenizer("qwen")), orders)
    # Sorting puts the merges before the vocabulary.
    again = json.dumps(json.loads(built_tokenizer("qwen")), sort_keys=True, indent=1)

    assert ours(saved(tmp_path, "\ufeff" + again.replace("\n", "\r\n")), orders) == expected
