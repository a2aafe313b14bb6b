"""A training run's page, used in a browser."""

import base64
import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fidwitness.write.run_page import shortened
from tests.browsing import SCREENS, assert_accessible, names, on_screen, opened
from tests.support import mixture, pictures, save, save_codes

LONG = "experiments/2027-unet-large-ema-0.9999-step-{}-<b>samples#.npy"


def tinted(count, channels, seed):
    """Return images that are in turn nearly all of one of some colour channels."""
    images = pictures(count, seed=seed) // 4
    for number, image in enumerate(images):
        image[..., channels[number % len(channels)]] += 150
    return images


def source_of(picture):
    data = base64.b64decode(picture.get_attribute("src").partition(",")[2])
    return np.asarray(Image.open(io.BytesIO(data)))


def test_a_mode_and_a_file_name_can_be_followed(cli, coarse, browser):
    for channel, colour in enumerate(("red", "green", "blue")):
        save(f"real/{colour}", tinted(20, [channel], channel))
    run = {f"run/step-{n}": tinted(50, (0, 1, 2) if n < 3 else (0, 1), 9 + n) for n in (1, 2, 3)}
    assert cli("batch", "real", *(save(name, images) for name, images in run.items())).code == 0

    for screen in SCREENS:
        with opened(browser, **screen.values[0]) as page:
            strip = page.locator("section:has(h3:text('blue')) .strip")
            assert names(strip, "figure")[::3] == ["step-1", "step-2", "step-3"]
            hues = [source_of(each).mean((0, 1)).argmax() for each in strip.locator("img").all()]
            assert [hue == 2 for hue in hues] == [True] * 6 + [False] * 3
            name = page.inner_text("#file-2 summary")
            page.click("#file-2 .frame")
            for step, images in run.items():
                assert page.inner_text("#viewer-name") == name
                assert Path(step).name in page.inner_text("#viewer-facts")
                shown = source_of(page.locator("#viewer-picture img"))
                assert np.array_equal(shown, images[int(Path(name).stem)])
                page.keyboard.press("ArrowRight")
            page.keyboard.press("Escape")
            assert_accessible(page)


def test_curves_lead_to_checkpoints_and_those_to_each_other(cli, browser):
    def run(*steps):
        rng = np.random.default_rng(0)
        sources = [save_codes(n, mixture(rng, 60)[0]) for n in ("real", *map(stem.format, steps))]
        assert cli("batch", *sources).code == 0

    def showing(step):
        page.wait_for_selector(f".sources :text('step-{step}-<b>')")

    Path("experiments").mkdir()
    stem = LONG.removesuffix(".npy")
    run(100, 200)
    run(100, 200, 1000)  # the second's report is kept, and gains a link
    for screen in SCREENS[::3]:
        with opened(browser, **screen.values[0]) as page:
            assert page.locator("tbody th a").all_inner_texts()[0] in ("…100", "…200", "…1000")
            plot = page.locator("[data-figure=distance]")
            assert on_screen(page, "[data-figure=distance]")
            plot.click()
            showing(200)
            page.click("text=Next checkpoint")
            showing(1000)
            assert not page.locator("[rel=next]").count()
            page.click("text=All checkpoints")
            for key in ("End", "ArrowLeft", "ArrowLeft", "Enter"):
                plot.press(key)
            showing(100)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["step-100", "step-1000"], ["step-100", "step-1000"]),
        ([LONG.format(100), LONG.format(1000)], ["…100", "…1000"]),
        (["a" * 30 + "-x", "a" * 30 + "-x-2"], ["…x", "…x-2"]),
        ([f"{'a' * 20}{n}{'b' * 20}" for n in "12"], [f"{'a' * 20}{n}{'b' * 20}" for n in "12"]),
    ],
)
def test_long_names_are_cut_but_stay_apart(given, expected):
    assert shortened(given) == expected
