"""Seeded texts that tokenizers find hard."""

# ruff: noqa: RUF001

import random
import unicodedata
from functools import cache

SENTENCES = [
    "The quick brown fox didn't jump over the lazy dogs; they're sleeping, I'M SURE it's so.",
    "Unbelievably, the international tokenization committee met in Zürich on 2024-03-07 at 09:41.",
    "Prices rose 12.5% to $1,299.99 (€1.199,00 or ¥150000) — see https://example.com/a?b=c&d#e.",
    "def add(a, b):\n\treturn a+b  # ok\r\n\r\n    x = {'k': [1, 2**32]}\n",
    "Příliš žluťoučký kůň úpěl ďábelské ódy. İstanbul'da ıslak STRAẞE straße ǅ ﬁn Ångström",
    "Tiếng Việt có nhiều dấu: người, nghiêng, khuỷu, Ở đây.",
    "Съешь ещё этих мягких французских булок, да выпей чаю. ΟΔΟΣ Σίσυφος ᾅδης",
    "今天天气很好，我们去公园散步。東京タワーは高いです！ｶﾞｷﾞｸﾞ　ＡＢＣ１２３ ㍿ 𠀀𫠝𫠠豈",
    "안녕하세요, 한국어 문장입니다. ㅋㅋㅋ 값 닭",
    "مَرْحَبًا بِالْعَالَمِ ١٢٣ ﷺ ﻻ שָׁלוֹם עוֹלָם",
    "नमस्ते दुनिया क्षत्रिय क़ ज़ বাংলা ো தமிழ் சொல் สวัสดีครับ น้ำ བོད་ཡིག",
    "ok🎉ok 👩‍👩‍👧‍👦 👍🏽 🇩🇪🇫🇷🇯 ❤️ 1️⃣ ½ ² Ⅷ ① Ⓐ ™ … ‘quoted’ «so» 𝐁𝐨𝐥𝐝",
]
ODDITIES = [
    *"\u0890\u1734\u166d\u1abf\u2e43\u32ff\U0001fbf0",
    *"\0\1\4\b\t\n\v\f\r\x1c\x1f\x7f\x85\x9f\xa0\xad\u1680\u180e\u2003\u200b\u200c\u200d\u2028",
    *"\u2029\u202e\u202f\u2060\u3000\ue000\ufeff\ufffd\uffff\U000e0001\U0010ffff\u0378▁Ġ_#",
    *"\u0301\u0323\u0302\u0307\u0344\u0345\u0f73\u093c\u0903\u20dd\u3099\u1100\u1161\u11a8\u11a7",
    *[
        "e\u0301",
        "e\u0302\u0323",
        "ế\u0323",
        "Ａ\u0301",
        "가\u11a8",
        "\u0b47\u0b3e",
        "\u2126",
        "\r\n",
    ],
    *["[CLS]", "[SEP]", "[MASK]", "[mask]", "[UNK]", "<s>", "</s>", "<mask>", " <mask>", "<unk>"],
    *["＜s＞", "<|endoftext|>", "<extra_id_1>", "<extra_id_10>", "<0x41>", "##ing", "</w>", "<mas"],
    *["'s", "'S", "'ll", "''", "``", "-------", "...", "  ", "   ", " \n ", "1234567", "x" * 101],
]


@cache
def settled_characters() -> list[str]:
    """Those that every version of Unicode since 3.2 sorts alike. The library's tables are of
    several ages, and so are those of utf8proc and PCRE2."""
    old = unicodedata.ucd_3_2_0
    every = map(chr, [*range(0x3400), *range(0xF900, 0x10500), *range(0x1D000, 0x1D800)])
    return [c for c in every if old.category(c) == unicodedata.category(c) != "Cn"]


def fragment(chance: random.Random) -> str:
    sentence = chance.choice(SENTENCES)
    start = chance.randrange(len(sentence))
    characters = settled_characters()
    near = chance.randrange(len(characters))
    match chance.randrange(10):
        case 0 | 1 | 2:
            return chance.choice(sentence.split())
        case 3:
            return sentence[start : start + chance.randrange(40)]
        case 4:
            return unicodedata.normalize("NFD", sentence[start : start + 12]).swapcase()
        case 5:
            return "".join(chance.choices(characters[near : near + 60], k=chance.randint(1, 5)))
        case 6:
            return chance.choice([sentence[start], *ODDITIES[-12:]]) * chance.randint(2, 24)
        case _:
            return chance.choice(ODDITIES)


def hard_text(chance: random.Random, fragments: int) -> str:
    return "".join(fragment(chance) + chance.choice(["", " ", " "]) for _ in range(fragments))


@cache
def hard_texts(count: int, seed: int = 0) -> list[str]:
    chance = random.Random(seed)
    lengths = chance.choices([1, 2, 5, 12, 30], k=count)
    return ["", " ", *SENTENCES, *ODDITIES, *(hard_text(chance, length) for length in lengths)]
