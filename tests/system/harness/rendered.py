"""Pictures of text, with what they truly say. A name always gives the same picture."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from harness.prose import SCRIPTS, Script

FONTS = Path("/usr/share/fonts/truetype")
MARGIN = 40
# Ink, and the ground under it.
COLOURS = [
    ("#ffffff", "#14306e"),
    ("#b01020", "#fff4c8"),
    ("#ffe030", "#202020"),
    ("#0a5a28", "#dcf0ff"),
    ("#ffffff", "#d03030"),
    ("#2030c0", "#ffd8e8"),
]
CHINESE = "[\u3000-\u9fff\uff00-\uffef]"

Font = ImageFont.FreeTypeFont
Page = tuple[Image.Image, list[str]]


@dataclass(frozen=True)
class Sample:
    name: str
    kind: str
    file: bytes
    lines: list[str]

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def find_font(name: str) -> Path | None:
    """Releases of the distribution differ in its folder."""
    return next(FONTS.glob(f"*/{name}"), None)


def has_fonts() -> bool:
    return all(find_font(name) for script in SCRIPTS.values() for name in script.fonts)


def load_font(name: str, size: int) -> Font:
    return ImageFont.truetype(find_font(name) or name, size, layout_engine=ImageFont.Layout.BASIC)


def encoded(picture: Image.Image, quality: int = 0) -> bytes:
    """A JPEG if it has a quality, or else a PNG."""
    file = io.BytesIO()
    picture.save(file, "JPEG" if quality else "PNG", quality=quality, compress_level=1)
    return file.getvalue()


def strip(text: str, font: Font, ink: str = "black", ground: str = "white") -> Image.Image:
    margin = round(font.size / 5)
    size = (round(font.getlength(text)) + 2 * margin, sum(font.getmetrics()) + margin)
    picture = Image.new("RGB", size, ground)
    ImageDraw.Draw(picture).text((margin, margin // 2), text, ink, font)
    return picture


def line(text: str, size: int = 32, ink: str = "black", ground: str = "white") -> Image.Image:
    """One line, as a recogniser wants it."""
    font = "wqy-microhei.ttc" if re.search(CHINESE, text) else "DejaVuSans.ttf"
    return strip(text, load_font(font, size), ink, ground)


class Typesetter:
    """Each of the layouts below makes one page with it."""

    def __init__(self, script: Script, seed: str, number: int) -> None:
        self.script, self.random, self.number = script, Random(seed), number

    def font(self, smallest: int, largest: int) -> Font:
        fonts = self.script.fonts
        return load_font(fonts[self.number % len(fonts)], self.random.randint(smallest, largest))

    def lines(self, font: Font, width: int, breaks: float) -> Iterator[str]:
        """`breaks` is the share of sentences that end a paragraph."""
        text = ""
        while True:
            for piece in self.script.sentence(self.random):
                if font.getlength(text + piece) > width:
                    yield text.strip()
                    text = ""
                text += piece
            if self.random.random() < breaks:
                yield text.strip()
                text = ""

    def page(
        self,
        size: tuple[int, int],
        font: Font,
        count: int,
        draw: Callable[[str, Font], Image.Image] = strip,
        margin: int = MARGIN,
        breaks: float = 0.3,
    ) -> Page:
        picture = Image.new("RGB", size, "white")
        lines = list(islice(self.lines(font, size[0] - 2 * margin, breaks), count))
        for row, text in enumerate(lines):
            picture.paste(
                draw(text, font), (margin, margin + row * (size[1] - 2 * margin) // count)
            )
        return picture, lines


def page(t: Typesetter) -> Page:
    return t.page((960, 736), t.font(20, 26), 15)


def dense(t: Typesetter) -> Page:
    """A4 at 150 dots an inch, in 11 points."""
    return t.page((1240, 1754), t.font(23, 23), 32, margin=140, breaks=0.15)


def small_print(t: Typesetter) -> Page:
    """A few lines of 5 to 7 points, at the foot of a strip as long as A4."""
    picture = Image.new("RGB", (1754, 760), "white")
    body, lines = t.page((1000, 220), t.font(22, 24), 3)
    font = t.font(11, 15)
    foot, notes = t.page((700, 2 * MARGIN + round(8 * 1.6 * font.size)), font, 8)
    picture.paste(body, (60, 60))
    picture.paste(foot, (60, 480))
    return picture, lines + notes


def receipt(t: Typesetter) -> Page:
    """It lies a little askew. A price is a line of its own, after its item."""
    r, font = t.random, t.font(20, 24)
    rows = [(item, r.randrange(50, 9000)) for item in r.sample(t.script.goods, 10)]
    rows.append((t.script.total, sum(price for _, price in rows)))
    lines = [t.script.shop, f"2031-{r.randint(1, 12):02}-{r.randint(1, 28):02}"]
    picture = Image.new("RGB", (520, 640), "white")
    draw = ImageDraw.Draw(picture)
    for row, text in enumerate(lines):
        draw.text((260, MARGIN + 40 * row), text, "#222", font, anchor="ma")
    for row, (item, price) in enumerate(rows):
        lines += [item, f"{price / 100:.2f}"]
        draw.text((MARGIN, 150 + 40 * row), lines[-2], "#222", font)
        draw.text((520 - MARGIN, 150 + 40 * row), lines[-1], "#222", font, anchor="ra")
    return turned(picture, r.uniform(-2.5, 2.5) if t.number else 0), lines


def turned(picture: Image.Image, degrees: float) -> Image.Image:
    return picture.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")


def tilted(t: Typesetter) -> Page:
    picture, lines = t.page((760, 600), t.font(20, 26), 10)
    return turned(picture, t.random.uniform(2, 15) * (-1) ** t.number), lines


def upside_down(t: Typesetter) -> Page:
    """Half of its lines are, each in its place."""

    def draw(text: str, font: Font) -> Image.Image:
        return strip(text, font).rotate(t.random.choice([0, 180]))

    return t.page((800, 736), t.font(20, 28), 12, draw)


def colour(t: Typesetter) -> Page:
    def draw(text: str, font: Font) -> Image.Image:
        return strip(text, font, *t.random.choice(COLOURS))

    return t.page((800, 736), t.font(22, 32), 11, draw)


def noisy(t: Typesetter) -> Page:
    """Blurred, grainy and unevenly lit. It is then saved as a poor JPEG."""
    picture, lines = t.page((880, 736), t.font(17, 22), 14)
    pixels = np.asarray(picture.filter(ImageFilter.GaussianBlur(0.8)), np.float32)
    light = np.linspace(0.55, 0.85, picture.width)[None, :, None] * [1, 0.96, 0.88]
    grain = np.random.default_rng(t.number).normal(0, 9, pixels.shape)
    return Image.fromarray((30 + pixels * light + grain).clip(0, 255).astype(np.uint8)), lines


LAYOUTS = [page, receipt, small_print, tilted, upside_down, colour, noisy]


def kind_of(layout: Callable[[Typesetter], Page], script: str) -> str:
    return f"{layout.__name__.replace('_', ' ')}, {script}"


KINDS = [kind_of(layout, script) for layout in LAYOUTS for script in SCRIPTS]


def sample(layout: Callable[[Typesetter], Page], script: str = "Latin", number: int = 0) -> Sample:
    name = f"{layout.__name__}-{script.lower()}-{number}"
    picture, lines = layout(Typesetter(SCRIPTS[script], name, number))
    quality, ending = (30, "jpg") if layout is noisy else (0, "png")
    return Sample(f"{name}.{ending}", kind_of(layout, script), encoded(picture, quality), lines)


def corpus(per_kind: int) -> list[Sample]:
    return [
        sample(layout, script, number)
        for layout in LAYOUTS
        for script in SCRIPTS
        for number in range(per_kind)
    ]


def comparable(text: str) -> str:
    """A line's end counts as a space, and neither counts beside Chinese, which has none."""
    return re.sub(f"(?<={CHINESE}) | (?={CHINESE})", "", " ".join(text.split()))


def characters_wrong(truth: str, read: str) -> int:
    """The edit distance, so a line that is out of order is wrong too."""
    given = np.array([ord(character) for character in comparable(read)])
    steps = np.arange(len(given) + 1)
    row = steps
    for character in comparable(truth):
        changed = np.minimum(row[:-1] + (given != ord(character)), row[1:] + 1)
        row = np.minimum.accumulate(np.append(row[0] + 1, changed) - steps) + steps
    return int(row[-1])
