"""Tokenizers to try: those of the hub, and small ones that Hugging Face's library puts together
from every component that inferd supports."""

# ruff: noqa: RUF001

import math
from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, models, processors
from tokenizers import normalizers as n
from tokenizers import pre_tokenizers as p

from harness.hard_texts import SENTENCES
from harness.text_models import from_hub

HUB_TOKENIZERS = [
    "Xenova/all-MiniLM-L6-v2",
    "FacebookAI/roberta-base",
    "google/flan-t5-small",
    "answerdotai/ModernBERT-base",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "FacebookAI/xlm-roberta-base",
    "facebook/bart-large-mnli",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "google-bert/bert-base-uncased",
    "google-t5/t5-small",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "intfloat/e5-small-v2",
    "mixedbread-ai/mxbai-rerank-xsmall-v1",
    "openai-community/gpt2",
    "openai/whisper-tiny",
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]


def hub_tokenizer(repository: str) -> Path:
    return from_hub(repository, "tokenizer.json")


SPECIALS = ["<s>", "</s>", "<unk>"]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]


# The library's trainers give another vocabulary each time.
def substrings(words: list[str]) -> Counter[str]:
    spans = ((w, at, size) for w in words for at in range(len(w)) for size in [1, 2, 3, 5])
    return Counter(word[at : at + size] for word, at, size in spans)


def numbered(tokens: list[str]) -> dict[str, int]:
    return {token: index for index, token in enumerate(dict.fromkeys([*SPECIALS, *tokens]))}


def wordpiece(words: list[str], prefix: str = "##", longest: int = 100) -> models.Model:
    parts = list(substrings(words))
    vocabulary = numbered(parts + [prefix + part for part in parts])
    options = {"continuing_subword_prefix": prefix, "max_input_chars_per_word": longest}
    return models.WordPiece(vocabulary, unk_token="<unk>", **options)


def wordlevel(words: list[str]) -> models.Model:
    return models.WordLevel(numbered(words), unk_token="<unk>")


def unigram(words: list[str], fallback: bool = False) -> models.Model:
    scored = [(part, math.log(count / 9973)) for part, count in substrings(words).items()]
    fixed = [(token, 0.0) for token in SPECIALS + BYTES * fallback]
    return models.Unigram(fixed + scored, 2, fallback)


def bpe(words: list[str], alphabet: list[str] | None = None, **options: Any) -> models.Model:
    """Joins the commonest pairs, a third of them at a time."""
    prefix = options.get("continuing_subword_prefix", "")
    split = [[word[0], *(prefix + c for c in word[1:])] for word in words]
    for symbols in split:
        symbols[-1] += options.get("end_of_word_suffix", "")
    tokens = [*(alphabet or []), *(symbol for symbols in split for symbol in symbols)]
    merges: dict[tuple[str, str], str] = {}
    for _ in range(5):
        pairs = Counter(pair for symbols in split for pair in pairwise(symbols))
        merges |= {(a, b): a + b[len(prefix) :] for (a, b), _ in pairs.most_common(len(pairs) // 3)}
        for symbols in split:
            for at in reversed(range(len(symbols) - 1)):
                if joined := merges.get((symbols[at], symbols[at + 1])):
                    symbols[at : at + 2] = [joined]
    return models.BPE(numbered([*tokens, *merges.values(), *words]), list(merges), **options)


def byte_bpe(words: list[str], **options: Any) -> models.Model:
    return bpe(words, sorted(p.ByteLevel.alphabet()), **options)


def fallback_bpe(words: list[str]) -> models.Model:
    return bpe(words, BYTES, unk_token="<unk>", byte_fallback=True, fuse_unk=True)


def split(regex: str, behavior: str = "isolated", invert: bool = False) -> p.Split:
    return p.Split(Regex(regex), behavior, invert)


def by_regex(regex: str) -> p.Sequence:
    return p.Sequence([split(regex), p.ByteLevel(add_prefix_space=False, use_regex=False)])


def modern_words(digits: str) -> p.Sequence:
    contractions, letters = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)", r"[^\r\n\p{L}\p{N}]?\p{L}+"
    rest = r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    return by_regex("|".join([contractions, letters, digits, rest]))


TEMPLATE = processors.TemplateProcessing(
    single="<s> $A </s>",
    pair="<s> $B:2 </s> </s>:1 $A:1",
    special_tokens=[("<s>", 0), {"id": "</s>", "ids": [1, 2], "tokens": ["</s>", "<unk>"]}],
)
TRIMMED = processors.Sequence([processors.ByteLevel(trim_offsets=True), TEMPLATE])
BERT = processors.BertProcessing(("</s>", 1), ("<s>", 0))
ROBERTA = processors.RobertaProcessing(("</s>", 1), ("<s>", 0), add_prefix_space=True)
BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
ALBERT = [n.Replace("``", '"'), n.NFKD(), n.StripAccents(), n.Lowercase(), n.Strip()]

# A normalizer, a pre-tokenizer, what makes the model from their words, and a post-processor.
Recipe = tuple[Any, Any, Callable[[list[str]], models.Model], Any]
RECIPES: dict[str, Recipe] = {
    "bert": (n.BertNormalizer(), p.BertPreTokenizer(), wordpiece, BERT),
    "bert-accents": (n.BertNormalizer(True, False, False), p.BertPreTokenizer(), wordpiece, BERT),
    "bert-unclean": (
        n.BertNormalizer(False, True, True, False),
        p.Whitespace(),
        lambda words: wordpiece(words, "", 7),
        None,
    ),
    "wordlevel": (n.Nmt(), p.Whitespace(), wordlevel, TEMPLATE),
    "prefix-space": (n.NFD(), p.ByteLevel(add_prefix_space=True), byte_bpe, ROBERTA),
    "qwen": (n.NFC(), modern_words(r"\p{N}"), byte_bpe, TRIMMED),
    "llama-3": (
        None,
        modern_words(r"\p{N}{1,3}"),
        lambda words: byte_bpe(words, ignore_merges=True),
        TEMPLATE,
    ),
    "bloom": (None, by_regex(r" ?[^(\s|[.,!?…。，、।۔،])]+"), byte_bpe, None),
    "escapes": (
        None,
        by_regex(r"^\h+|\b\w{2}|[\u4e00-\u9fa5]+|\p{Greek}+|\W$|\d\v"),
        byte_bpe,
        None,
    ),
    "llama-2": (n.Sequence([n.Prepend("▁"), n.Replace(" ", "▁")]), None, fallback_bpe, TEMPLATE),
    "gemma": (n.Replace(" ", "▁"), p.Split(" ", "merged_with_previous"), fallback_bpe, TEMPLATE),
    "mistral": (None, p.Metaspace(prepend_scheme="first", split=False), fallback_bpe, TEMPLATE),
    "clip": (
        n.Sequence([n.NFC(), n.Replace(Regex(r"\s+"), " "), n.Lowercase()]),
        p.Sequence(
            [split(r"'s|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+", "removed", True), p.ByteLevel()]
        ),
        lambda words: byte_bpe(words, end_of_word_suffix="</w>", unk_token="<unk>"),
        BERT,
    ),
    "prefixed-bpe": (
        n.NFKC(),
        p.Sequence([p.WhitespaceSplit(), p.Digits()]),
        lambda words: bpe(words, continuing_subword_prefix="##", unk_token="<unk>", fuse_unk=True),
        BERT,
    ),
    "normalized-bytes": (n.ByteLevel(), p.CharDelimiterSplit("Ġ"), byte_bpe, None),
    "albert": (n.Sequence(ALBERT), p.Metaspace(), unigram, BERT),
    "unsplit-unigram": (
        n.Sequence([n.NFKC(), n.Strip(left=False)]),
        p.Metaspace("_", "never", split=False),
        lambda words: unigram(words, fallback=True),
        TEMPLATE,
    ),
    "far-reaching": (n.Replace(Regex(r"\(.*\)"), ""), p.Metaspace("▁", "first"), unigram, None),
    "empty-matches": (None, split(r"\d*", "merged_with_next"), unigram, None),
    **{f"punctuation-{how}": (None, p.Punctuation(how), unigram, None) for how in BEHAVIORS},
    **{
        f"inverted-{how}": (None, split(r"[aeiou ]", how, True), unigram, None) for how in BEHAVIORS
    },
}
ADDED = [
    AddedToken("<mask>", lstrip=True, special=True),
    AddedToken("[SEP]", rstrip=True, normalized=False),
    AddedToken("[MASK]", normalized=True),
    AddedToken("<extra_id_1", normalized=False),
    AddedToken("<extra_id_1>", normalized=False),
    AddedToken("the", single_word=True, normalized=False),
    AddedToken("Zürich", lstrip=True, rstrip=True),
    AddedToken("   ", normalized=False),
]


@cache
def built_tokenizer(name: str) -> str:
    """Its tokenizer.json."""
    normalizer, pre_tokenizer, make_model, post_processor = RECIPES[name]
    words = [*SENTENCES, "-" * 9, "x" * 9]
    if normalizer:
        words = [normalizer.normalize_str(text) for text in words]
    if pre_tokenizer:
        words = [word for text in words for word, _ in pre_tokenizer.pre_tokenize_str(text)]
    made = Tokenizer(make_model(words))
    made.normalizer, made.pre_tokenizer = normalizer, pre_tokenizer
    made.post_processor = post_processor
    made.add_special_tokens(SPECIALS)
    made.add_tokens(ADDED)
    return str(made.to_str())
