"""Draws product.jpg: a mug on a plain backdrop, with the vignetting and grain of a photo."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

WIDTH, HEIGHT = 800, 600
SUPERSAMPLE = 3
BACKDROP, GLAZE, INSIDE, COFFEE = "#dce4ea", "#d2452f", "#8f2a1c", "#3a2216"


def draw_mug() -> Image.Image:
    """The mug in flat colours, on transparency."""
    canvas = Image.new("RGBA", (WIDTH * SUPERSAMPLE, HEIGHT * SUPERSAMPLE))
    pen = ImageDraw.Draw(canvas)

    def box(*corners: int) -> list[int]:
        return [corner * SUPERSAMPLE for corner in corners]

    pen.ellipse(box(430, 205, 630, 415), outline=GLAZE, width=34 * SUPERSAMPLE)
    pen.rectangle(box(210, 150, 510, 450), GLAZE)
    pen.ellipse(box(210, 405, 510, 495), GLAZE)
    pen.ellipse(box(210, 105, 510, 195), "#e8705a")
    pen.ellipse(box(222, 114, 498, 186), INSIDE)
    pen.ellipse(box(244, 138, 476, 186), COFFEE)
    return canvas.resize((WIDTH, HEIGHT), Image.Resampling.LANCZOS)


def photograph(mug: Image.Image) -> NDArray[np.uint8]:
    y, x = np.mgrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j][..., np.newaxis]
    colour, alpha = np.split(np.asarray(mug, np.float64), [3], axis=2)
    shaded = colour * (0.7 + 0.35 * np.exp(-(((x + 0.22) / 0.22) ** 2)))
    backdrop = np.asarray(Image.new("RGB", mug.size, BACKDROP))

    scene = backdrop + (shaded - backdrop) * alpha / 255
    vignette = 1 - 0.08 * (x**2 + y**2)
    grain = np.random.default_rng(0).normal(0, 3, scene.shape)
    return np.asarray(np.clip(scene * vignette + grain, 0, 255), np.uint8)


def main() -> None:
    Image.fromarray(photograph(draw_mug())).save(Path(__file__).parent / "product.jpg", quality=85)


if __name__ == "__main__":
    main()
