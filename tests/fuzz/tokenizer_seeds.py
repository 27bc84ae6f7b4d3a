"""Small tokenizer.json files with every component, for seeds.py."""

import base64
import json
import struct
from collections.abc import Iterator
from itertools import cycle
from typing import Any

Json = dict[str, Any]

TOKENS = ["<u>", "a", "b", "ab", "##b", "Ġ", "Ġa", "▁", "▁a", "é", "<0x21>", "aa", "abab"]
VOCABULARY = {token: index for index, token in enumerate(TOKENS)}
TEXT = "Ab abab aaaa <m> é!  e\u0323\u0301 12 ﷺ 한 字,\r\n" + "a b, " * 12


def part(kind: str, **options: Any) -> Json:
    return {"type": kind, **options}


def charsmap() -> str:
    """Replaces A with ab."""
    units = [0] * 0x44
    units[0x41], units[0x43] = 0x41 | 1 << 8 | 2 << 10, 1 << 31
    return base64.b64encode(struct.pack("<69I", 4 * len(units), *units) + b"ab\0").decode()


MODELS = [
    part("WordPiece", vocab=VOCABULARY, unk_token="<u>", max_input_chars_per_word=9),
    part("BPE", vocab=VOCABULARY, merges=["a b", "Ġ a", "a a", "ab ab"], ignore_merges=True),
    part("Unigram", vocab=[[t, -1.5e-1 * len(t)] for t in TOKENS], unk_id=0, byte_fallback=True),
    part("BPE", vocab=VOCABULARY, merges=[["▁", "a"]], unk_token="<u>", byte_fallback=True),
    part("BPE", vocab=VOCABULARY, merges=["a ##b"], continuing_subword_prefix="##", fuse_unk=True),
]
NORMALIZERS = [
    *map(part, ["BertNormalizer", "NFKC", "NFD", "Nmt", "StripAccents", "Strip", "ByteLevel"]),
    part("Precompiled", precompiled_charsmap=charsmap()),
    part("Replace", pattern={"Regex": r" {2,}|\b[^\s[,.]]\w*"}, content=" "),
    part("Sequence", normalizers=[part("Prepend", prepend="▁"), part("Lowercase")]),
    part("Replace", pattern={"String": " "}, content="▁"),
]
PRE_TOKENIZERS = [
    *map(part, ["BertPreTokenizer", "ByteLevel", "Whitespace", "Digits"]),
    part("Metaspace", replacement="▁", prepend_scheme="first"),
    part("Split", pattern={"Regex": r"(?i:a)\p{L}*|\d?"}, behavior="MergedWithNext", invert=True),
    part("Sequence", pretokenizers=[part("WhitespaceSplit"), part("Punctuation")]),
]
A, B = ({"Sequence": {"id": name, "type_id": 1}} for name in "AB")
MARK = {"SpecialToken": {"id": "s", "type_id": 0}}
POST_PROCESSORS = [
    part(
        "TemplateProcessing",
        single=[MARK, A],
        pair=[A, MARK, B],
        special_tokens={"s": {"ids": [1]}},
    ),
    part("RobertaProcessing", cls=["a", 1], sep=["b", 2]),
    part(
        "Sequence", processors=[part("ByteLevel"), part("BertProcessing", cls=[0, 1], sep=[0, 2])]
    ),
]
ADDED = [
    {"content": "<m>", "lstrip": True, "rstrip": True, "special": True},
    {"content": "Ab", "single_word": True, "normalized": True},
]


def tokenizer_files() -> Iterator[str]:
    choices = map(cycle, [MODELS, NORMALIZERS, PRE_TOKENIZERS, POST_PROCESSORS])
    for _, *parts in zip(range(35), *choices, strict=False):
        keys = ["model", "normalizer", "pre_tokenizer", "post_processor"]
        content = dict(zip(keys, parts, strict=True)) | {"added_tokens": ADDED}
        yield json.dumps(content, ensure_ascii=False, separators=(",", ":"))
