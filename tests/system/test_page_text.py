"""The page's box for text, in a real Chromium."""

import json
from collections.abc import Iterator

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Page, expect

from harness.browser import card, chromium, press, show_model, visiting
from harness.places import is_sanitized
from harness.process import Server, serving
from harness.text_models import WIDTH, ask, encoder, labelled, scorer, tagger, write_text_model

pytestmark = pytest.mark.skipif(is_sanitized(), reason="the release build is enough")

MARKUP = "<img src=x onerror=alert(1)>"
TAGS = ["O", "B-PER", "B-LOC", "I-LOC"]


@pytest.fixture(scope="module")
def served(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    root = tmp_path_factory.mktemp("models")
    tags = {"ada": "B-PER", "new": "B-LOC", "york": "I-LOC"}
    write_text_model(root / "vectors", encoder(), {"inferd.json": {"text": {"max_tokens": 12}}})
    write_text_model(root / "moods", scorer(2), labelled(["glad", MARKUP]))
    write_text_model(root / "names", tagger(tags, TAGS), labelled(TAGS))
    write_text_model(root / "ranker", scorer(1))
    write_text_model(root / "bare", encoder(), {"tokenizer.json": None})
    with serving(root) as server:
        yield server


@pytest.fixture(scope="module")
def page(served: Server) -> Iterator[Page]:
    with chromium() as browser, visiting(browser, served) as opened:
        yield opened


def send(page: Page, model: str, label: str, text: str) -> None:
    show_model(page, model)
    box = page.get_by_role("textbox", name=label, exact=True)
    box.fill(text)
    box.press("Control+Enter")


def test_lines_are_embedded_and_compared(page: Page, served: Server) -> None:
    texts = ["the cat sat", "a dog " * 9]
    send(page, "vectors", "Texts, one a line", "\n\n".join(texts))

    a, b = (
        each["embedding"] for each in ask(served, "vectors", "embed", text=texts).json()["results"]
    )
    cosine = np.dot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)
    expect(page.locator(".reading .figure")).to_have_text(f"{cosine:.3f}")
    expect(page.locator(".cells i")).to_have_count(WIDTH)
    expect(card(page, "Result")).to_contain_text("1 text was cut")
    expect(page.locator("#model")).to_contain_text("It takes text on a guess")
    expect(card(page, "How it is fed and read")).to_contain_text("poolingmeanA guess")
    code = page.get_by_label("Code for this call").text_content() or ""
    assert json.loads(code.split("'")[-2]) == {"text": texts}


def test_classes_are_listed_and_labels_stay_text(page: Page, served: Server) -> None:
    send(page, "moods", "Text", "the cat")

    classes = ask(served, "moods", "classify", text="the cat").json()["classes"]
    expect(page.locator(".reading .label")).to_have_text([each["label"] for each in classes])
    page.get_by_role("textbox", name="Text", exact=True).fill(" ")
    press(page, "Send")
    expect(card(page, "Result")).to_contain_text("Type or paste some text first")


def test_entities_are_marked_in_the_text(page: Page) -> None:
    send(page, "names", "Text", f"🎉🎉 Ada {MARKUP} in New York.")

    expect(page.locator("mark")).to_have_text(["AdaPER", "New YorkLOC"])
    expect(page.locator(".transcript")).to_have_text(f"🎉🎉 AdaPER {MARKUP} in New YorkLOC.")
    assert Axe().run(page).response["violations"] == []


def test_documents_are_ranked_for_the_query(page: Page, served: Server) -> None:
    documents = ["the cat", "new york", "zoe and ada"]
    show_model(page, "ranker")
    page.get_by_label("Query").fill("a dog")
    send(page, "ranker", "Documents, one a line", "\n".join(documents))

    ranked = ask(served, "ranker", "rerank", query="a dog", documents=documents).json()["results"]
    expect(page.locator(".reading .label")).to_have_text([documents[r["index"]] for r in ranked])


def test_a_model_that_takes_no_text_says_why(page: Page) -> None:
    show_model(page, "bare")

    expect(page.locator(".notice.bad")).to_contain_text("no tokenizer.json")
    expect(page.get_by_label("The request, as JSON")).to_be_visible()
