"""The page in a real Chromium. Whatever a test does there, the page must raise no error, break
no policy and ask no other origin for anything."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pytest
from playwright.sync_api import (
    Browser,
    ConsoleMessage,
    Locator,
    Page,
    Request,
    expect,
    sync_playwright,
)

from harness.client import Client
from harness.waiting import PATIENCE


@contextmanager
def chromium() -> Iterator[Browser]:
    path = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if not path:
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def visiting(browser: Browser, server: Client, place: str = "", **options: Any) -> Iterator[Page]:
    """`place` follows the # in the address, and `options` are those of a browser context."""
    faults: list[str] = []

    def on_console(message: ConsoleMessage) -> None:
        # Chromium also logs each reply that is not a success.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def on_request(request: Request) -> None:
        if not request.url.removeprefix("blob:").startswith(server.url + "/"):
            faults.append(f"asked for {request.url}")

    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("console", on_console)
        page.on("request", on_request)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(f"{server.url}/#/{place}")
        yield page
    assert faults == []


def place_of(model: str) -> str:
    return f"models/{quote(model, safe='')}"


def go(page: Page, place: str) -> None:
    page.evaluate("place => { location.hash = '/' + place }", place)


def show_model(page: Page, model: str) -> None:
    go(page, place_of(model))
    expect(page.get_by_role("heading", level=1)).to_have_text(model)


def press(page: Page, button: str) -> None:
    page.get_by_role("button", name=button, exact=True).click()


def upload(page: Page, *files: Path) -> None:
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=re.compile("(Choose|Add) photos")).click()
    chooser.value.set_files(files)


def choose(page: Page, choice: str) -> None:
    page.get_by_role("radio", name=choice, exact=True).check()


def card(page: Page, title: str) -> Locator:
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))
