"""A comparison's page, used in a browser as a reader would, and held against images.csv."""

import csv
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import fidwitness
from tests.browsing import (
    DESKTOP,
    PAGE,
    PHONE,
    SCREENS,
    assert_accessible,
    names,
    on_screen,
    opened,
    saved,
    saved_picture,
)
from tests.support import SAMPLES, mixture, pictures, save, save_codes


@pytest.fixture
def demo(cli, samples):
    """Write the demo's report. Return each image's row of images.csv, by name."""
    assert cli("compare", *samples).code == 0
    with open(PAGE.with_name("images.csv"), newline="") as file:
        return {row["image"]: row for row in csv.DictReader(file)}


def ranked(demo, side, column):
    own = [name for name, row in demo.items() if row["side"] == side]
    return sorted(own, key=lambda name: -float(demo[name][column]))


@pytest.mark.parametrize("screen", SCREENS)
def test_a_mailed_page_can_be_explored(demo, browser, screen):
    with opened(browser, shutil.copy(PAGE, "mailed.html"), **screen) as page:
        paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (int(re.findall(r"\d+", paper)[0]) < 99) == (screen["color_scheme"] == "dark")
        the_first_screen_answers(page)
        a_finding_opens_up(page, demo)
        an_image_opens_up(page, demo)
        the_map_shows_its_images(page, demo, touch="has_touch" in screen)
        assert_accessible(page)


def the_first_screen_answers(page):
    assert "bag is too rare" in page.inner_text("h1")
    assert all(on_screen(page, part) for part in ("h1", ".meter", ".lead .tiles"))
    assert {name[:4] for name in names(page, ".lead .tiles >> nth=0")} == {"bag/"}
    assert page.locator(".opening .notes").count() == page.locator(".notes").count() == 1
    assert not re.search(r"\bcodes?\b|of dist\.", page.inner_text("main"))
    page.click(".meter >> text=Noise floor")
    assert "perfect generator" in page.inner_text("#meaning") and on_screen(page, "#meaning")
    page.keyboard.press("Escape")
    for link in page.locator(".bar a").all()[1:]:
        link.click()
        assert on_screen(page, link.get_attribute("href"))
    sample = names(page, "#sample [data-side=real]")
    assert len(sample) == 20 and len({name.split("/")[0] for name in sample}) >= 4


def a_finding_opens_up(page, demo):
    order, row = ranked(demo, "real", "under_1"), "#under-1 [data-side=real]"
    assert names(page, row) == order[:10]
    while not page.locator(f"{row} .cut").count():
        page.click(f"{row} >> text=Show more")
    assert (shown := names(page, row)) == order[: len(shown)]
    inside = page.locator(f"{row} figure:not(.cut ~ *)").count()
    assert 50 <= inside <= 70  # there are 55 bags
    assert saved(page, f"{row} >> text=Save file names").decode().split() == order[:inside]
    page.click(f"{row} >> text=Copy file names")
    page.wait_for_selector(f"{row} >> text=Copied")
    assert page.evaluate("navigator.clipboard.readText()").split() == order[:inside]

    plot = page.locator("#under-1 .plot")
    plot.click(position={"x": 2, "y": plot.bounding_box()["height"] / 2})
    assert names(page, "#under-1 [data-at-score] .tiles >> nth=0") == order[:-7:-1]

    assert not page.is_visible("#under-1 .heat") and not page.is_visible("#under-1 .scale")
    page.check("#under-1 .heat-switch")
    assert page.is_visible("#under-1 .heat") and "adds most" in page.inner_text("#under-1 .scale")


def an_image_opens_up(page, demo):
    first, second = ranked(demo, "real", "under_1")[:2]
    page.click("#under-1 .frame")
    assert page.inner_text("#viewer-name") == first and page.is_visible("#viewer .heat")
    assert page.locator("#viewer-picture img").first.bounding_box()["width"] > 280
    page.click("#viewer >> text=Next")
    facts, row = page.inner_text("#viewer-facts"), demo[second]
    assert "labelled bag" in facts and f"{float(row['realism']):.2f}" in facts
    assert f"Score {float(row['under_1']):.4g}: number 2 of 220" in facts
    assert names(page, "#viewer-nearest")[0] == row["nearest"]
    page.click("#viewer-nearest .frame")
    assert page.inner_text("#viewer-name") == row["nearest"]
    assert_accessible(page)
    page.click("#viewer >> text=Close")


def the_map_shows_its_images(page, demo, touch):
    pin = page.locator("#map .pin", has_text="R1")
    pin.scroll_into_view_if_needed()
    pin.tap() if touch else pin.hover()
    (name,) = names(page, "#hover")
    assert name.startswith("bag/") and page.is_visible("#hover img")
    pin.tap() if touch else pin.click()
    assert page.inner_text("#viewer-name") == name
    page.keyboard.press("Escape")
    page.check("#map [value=over-1]")
    assert 30 <= page.get_attribute("#map .marked.fake", "d").count("M") <= 40  # 35 are blurred
    assert page.get_attribute("#map .halos.real", "d").count("M") > 20


def test_the_keyboard_reaches_everything(demo, browser):
    def tab_to(selector):
        for _ in range(150):
            page.keyboard.press("Tab")
            if page.evaluate("s => document.activeElement.matches(s)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    order = ranked(demo, "real", "under_1")
    with opened(browser, **DESKTOP) as page:
        tab_to("a.term")
        press("Enter")
        assert page.is_visible("#meaning")
        tab_to("#map .plot")
        press("ArrowLeft")
        before = names(page, "#hover")
        press("ArrowLeft", "Enter")
        assert [page.inner_text("#viewer-name")] == names(page, "#hover") != before
        press("Escape")
        tab_to("#under-1 .frame")
        press("ArrowRight", "Enter", "ArrowRight", "ArrowRight", "ArrowLeft")
        assert page.inner_text("#viewer-name") == order[2]
        press("Escape")
        assert page.evaluate("document.activeElement.firstElementChild.alt") == order[1]
        tab_to("[data-more]")
        press("Enter")
        assert page.evaluate("document.activeElement.firstElementChild.alt") == order[10]
        tab_to("#under-1 [type=range]")
        press("End")
        assert names(page, "#under-1 [data-at-score] .tiles >> nth=0") == order[:6]


def test_it_reads_without_script(demo, browser):
    with opened(browser, java_script_enabled=False, **DESKTOP) as page:
        assert all(
            page.is_visible(part) for part in (".lead img", "#map svg", "#over-1 svg", "pre")
        )
        assert not page.locator("button:visible, [type=range]:visible").count()
        page.check("#under-1 .heat-switch")
        assert page.is_visible("#under-1 .heat")
        page.click(".meter >> text=Noise floor")
        assert on_screen(page, "#term-floor")


def test_figures_are_the_same_from_the_page_and_the_folder(demo, browser):
    def parts(svg):
        return [
            (e.tag, e.attrib, (e.text or "").strip()) for e in ElementTree.fromstring(svg).iter()
        ]

    folder, result = (
        PAGE.with_name("figures"),
        json.loads(PAGE.with_name("result.json").read_text()),
    )
    with opened(browser, **DESKTOP, color_scheme="dark") as page:
        page.click("#under-1 >> text=Show more")
        for name in ("under-1", "under-1-plot", "map", "sample"):
            own = saved(page, f"[data-save='{name}.svg']")
            assert parts(own) == parts((folder / f"{name}.svg").read_bytes())
        sheet = saved_picture(page, "[data-save='under-1.png']")
        plot = saved_picture(page, "[data-save='under-1-plot.png']")
        for summary, name in (("in LaTeX", "numbers.tex"), ("in Markdown", "numbers.md")):
            page.click(f"summary >> text={summary}")
            assert saved(page, f"[data-save-text='{name}']") == (folder / name).read_bytes()
            assert f"{result['frechet_distance']:.1f}" in (folder / name).read_text()
    assert plot.width >= 2400 and plot.getpixel((0, 0)) == (255, 255, 255)
    first = sheet.crop((4, 64, 260, 320)).resize((28, 28), Image.Resampling.NEAREST)
    original = Image.open(SAMPLES / "real" / result["witnesses"][0]["real_images"][0])
    assert np.array_equal(first, original.convert("RGB"))
    assert "220 real images and 220 generated" in (folder / "protocol.txt").read_text()


def test_names_and_labels_stay_text(cli, coarse, browser):
    hostile = [
        '<b>"><img src=x onerror=alert(1)>.png',
        "=1+1.png",
        "{{7}} 猫 &amp; [red].png",
        "<!--<script>'.png",
        "</script><h1>label/a.png",
        "a\x1b[31m\n.png",
    ]
    real = save("<i>real<!--run-->", dict(zip(hostile, pictures(6), strict=True)))
    assert cli("compare", real, save("fake", pictures(6, seed=1))).code == 0
    shown = {*hostile[:-1], "a\\x1b[31m\\n.png"}
    with opened(browser, **PHONE) as page:
        assert str(real) in page.inner_text(".sources") and page.locator("h1").count() == 1
        assert "6 images" in page.inner_text("main > .notes")  # too few to mean anything
        page.click("#sample .frame")
        seen = {}
        for _ in hostile:
            seen[page.text_content("#viewer-name")] = page.inner_text("#viewer-facts")
            page.keyboard.press("ArrowRight")
        assert seen.keys() == shown and "</script><h1>label" in seen[hostile[4]]
    assert "'=1+1.png" in PAGE.with_name("images.csv").read_text()


def test_a_failed_gate_shows_its_rule_with_the_pictures(cli, samples, browser):
    for start, folder in enumerate(("real", "old")):
        Path(folder).mkdir()
        for path in sorted(samples[0].rglob("*.png"))[start::2]:
            shutil.copy(path, f"{folder}/{path.parent.name}-{path.name}")
    assert cli("gate", "real", samples[1], "--baseline", "old").code == 1
    for screen in (DESKTOP, PHONE | {"color_scheme": "dark"}):
        with opened(browser, **screen) as page:
            assert page.inner_text("h1") == "Gate failed" and on_screen(page, ".breach .tiles")
            lost = page.locator(".breach", has_text="lost-mode")
            assert {name[:3] for name in names(lost, ".tiles >> nth=0")} == {"bag"}
            lost.locator("h2 a").click()
            page.click(":target >> text=Show more")
            assert page.locator(":target [data-at-score] .tiles").count() == 3
            assert_accessible(page)


def test_a_notebook_can_explore_too(browser, coarse):
    result = fidwitness.compare(pictures(12), pictures(12, seed=1))
    Path("notebook.html").write_text(result._repr_html_())
    with opened(browser, "notebook.html") as page:
        frame = page.frames[1]
        frame.click(".bar >> text=In places")
        frame.click("#under-1 .frame")
        assert frame.inner_text("#viewer-name") == result.witnesses[0].real_images[0]


def test_a_page_of_codes_has_no_pictures_and_still_works(cli, browser):
    rng = np.random.default_rng(0)
    sides = (save_codes(n, mixture(rng, 300, s)[0]) for n, s in (("a", (1, 1)), ("b", (0, 1))))
    cli("compare", *sides)
    with opened(browser) as page:
        page.click("#under-1 >> text=Show more")
        page.click("#under-1 .frame >> nth=15")
        assert page.inner_text("#viewer-picture") == "no pixels"
