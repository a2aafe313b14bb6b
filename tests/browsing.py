"""Opening pages in Chromium, and what must hold of each."""

import io
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from PIL import Image

from tests.support import ROOT

PAGE = Path("fidwitness-report/index.html")
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
SCREENS = [
    pytest.param(screen | {"color_scheme": scheme}, id=f"{name}-{scheme}")
    for name, screen in (("desktop", DESKTOP), ("phone", PHONE))
    for scheme in ("light", "dark")
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@contextmanager
def opened(browser, path=PAGE, **options):
    """Yield the page. It must fit the window, request nothing, and never complain."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options)
    page, trouble = context.new_page(), []
    page.set_default_timeout(10_000)
    page.on("request", lambda r: r.is_navigation_request() or trouble.append(r.url))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.goto(Path(path).absolute().as_uri())
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    yield page
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert trouble == []
    context.close()


def assert_accessible(page):
    page.evaluate((ROOT / "node_modules/axe-core/axe.min.js").read_text())
    found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"][:200]) for each in serious] == []


def on_screen(page, selector):
    """Whether the first match lies wholly in the window, below the sticky bar."""
    box, bar = (page.locator(each).first.bounding_box() for each in (selector, ".bar"))
    return bar["height"] <= box["y"] <= page.viewport_size["height"] - box["height"]


def saved(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return Path(download.value.path()).read_bytes()


def saved_picture(page, selector):
    return Image.open(io.BytesIO(saved(page, selector))).convert("RGB")


def names(page, selector):
    return page.locator(selector).locator("img:not(.heat)").evaluate_all("a => a.map(i => i.alt)")
