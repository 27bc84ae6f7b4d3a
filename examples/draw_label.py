"""Draws label.png: one line of print, for models that read text."""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

TEXT = "Stoneware mug, 350 ml"


def main() -> None:
    label = Image.new("L", (480, 72), "white")
    font = ImageFont.load_default(40)
    ImageDraw.Draw(label).text((240, 36), TEXT, fill="black", font=font, anchor="mm")
    label.save(Path(__file__).with_name("label.png"), optimize=True)


if __name__ == "__main__":
    main()
