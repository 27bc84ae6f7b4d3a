"""Text that was read, on the page, in a real Chromium."""

from collections.abc import Iterator

import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import Page, expect

from harness import rendered
from harness.browser import card, chromium, place_of, show_model, upload, visiting
from harness.grey_bars import LETTERS, bars, write_bar_reader
from harness.ocr_models import add_pipeline
from harness.places import is_sanitized
from harness.process import serving
from harness.showroom import HOSTILE

pytestmark = [
    pytest.mark.skipif(is_sanitized(), reason="the release build is enough"),
    pytest.mark.skipif(not rendered.has_fonts(), reason="the fonts are not installed"),
]

LINES = ["Delivery note 4821", "Signed on Friday"]
SIZE, LEFT, TOP, PITCH = (480, 320), 60, 90, 80


@pytest.fixture(scope="module")
def page(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Page]:
    models = tmp_path_factory.mktemp("models")
    add_pipeline(models)
    write_bar_reader(models / "bars", [HOSTILE if each == "f" else each for each in LETTERS])
    clipboard = ["clipboard-read", "clipboard-write"]
    with (
        chromium() as browser,
        serving(models, "--batching", "off") as server,
        visiting(browser, server, place_of("ocr"), permissions=clipboard) as opened,
    ):
        yield opened


def copied(page: Page) -> str:
    return page.evaluate("navigator.clipboard.readText()")


def test_lines_lie_over_the_photo_and_are_selected_and_copied_there(page, tmp_path):
    photo = Image.new("RGB", SIZE, "white")
    for row, text in enumerate(LINES):
        photo.paste(rendered.line(text), (LEFT, TOP + row * PITCH))
    rendered.turned(photo, 6).save(tmp_path / "note.png")
    show_model(page, "ocr")
    upload(page, tmp_path / "note.png")

    texts = page.locator(".lines text")
    expect(texts).to_have_text(LINES)
    for row in range(len(LINES)):
        outline = page.locator(".lines polygon").nth(row).bounding_box()
        assert texts.nth(row).bounding_box() == pytest.approx(outline, abs=0.15 * outline["height"])

    # The left end of a line that rises is low, and its right end high.
    first, last = texts.first.bounding_box(), texts.last.bounding_box()
    page.mouse.move(first["x"] + 5, first["y"] + 0.7 * first["height"])
    page.mouse.down()
    page.mouse.move(last["x"] + last["width"] - 5, last["y"] + 0.3 * last["height"], steps=5)
    page.mouse.up()
    page.keyboard.press("Control+c")
    assert copied(page) == "\n".join(LINES)

    page.get_by_role("switch", name="Follow columns").uncheck()
    expect(card(page, "The same call")).to_contain_text("ocr?columns=false")
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    expect(page.get_by_role("link", name="recognizer · rec")).to_be_visible()
    expect(page.get_by_role("radio", name="Tensors")).to_have_count(0)
    assert Axe().run(page).response["violations"] == []


def test_what_was_read_stays_text_and_a_button_copies_it(page, tmp_path):
    bars("cfc").save(tmp_path / "hostile.png")
    bars("").save(tmp_path / "empty.png")
    show_model(page, "bars")
    upload(page, tmp_path / "hostile.png")

    expect(page.locator(".lines text")).to_have_text(f"c{HOSTILE}c")
    card(page, "Text").get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert copied(page) == f"c{HOSTILE}c"
    expect(page.locator("img[src=x]")).to_have_count(0)

    upload(page, tmp_path / "empty.png")
    expect(card(page, "Text")).to_contain_text("No text was found")
