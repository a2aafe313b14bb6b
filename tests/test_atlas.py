"""The map and the choice of a page's images, against planted answers and scikit-learn."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.manifold import TSNE, trustworthiness

import fidwitness
from fidwitness.examine import pictures
from fidwitness.maths.layout import affinities, layout
from fidwitness.write.tables import as_latex, as_markdown
from tests.support import mixture


def test_the_layout_keeps_neighbours_as_well_as_scikit_learns():
    points = mixture(np.random.default_rng(0), 300)[0].astype(float)
    squares = cdist(points, points, "sqeuclidean")
    shares = affinities(squares, 20)
    entropies = -(shares * np.log(shares.clip(min=1e-300))).sum(axis=1)
    assert np.exp(entropies) == pytest.approx(20, rel=0.01)
    theirs = TSNE(random_state=0, max_iter=500).fit_transform(points)
    assert trustworthiness(points, layout(points, squares)) > trustworthiness(points, theirs) - 0.01


@pytest.mark.parametrize("points", [np.zeros((24, 3)), np.eye(2).repeat(12, 0), np.eye(24)[:, :1]])
def test_the_layout_of_a_collapsed_set_is_finite(points):
    assert np.isfinite(layout(points, cdist(points, points, "sqeuclidean"))).all()


@pytest.mark.parametrize(("shares", "alone"), [((1,) * 5, (0, 2)), ((0, 1, 1, 1, 1), (14, 24))])
def test_a_large_page_samples_the_whole_group_and_tells_the_truth(shares, alone):
    rng = np.random.default_rng(0)
    sides = {"real": mixture(rng, 2500, (1,) * 5)[0], "fake": mixture(rng, 2000, shares)[0]}
    fidwitness.compare(*sides.values(), out="out")
    page = Path("out/index.html").read_text()
    data = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])

    reals, fakes = map(int, re.search(r"(\d+)% of the reals and (\d+)% of the f", page).groups())
    assert alone[0] <= reals <= alone[1] and fakes <= 2
    assert len(data["dots"]) == 1000 and len(data["images"]) < 1800
    exact = [image for image in data["images"] if image["ofAll"]]
    assert len(exact) >= 40
    for image in exact:
        other = sides["fake" if image["side"] == "real" else "real"]
        nearest = cdist(sides[image["side"]][[int(image["name"])]], other)[0].argsort()[:4]
        assert [int(data["images"][n]["name"]) for n in image["nearest"]] == nearest.tolist()
    if not shares[0]:
        lost = data["rankings"]["under-1"]
        places = np.array([place for *_, place in lost["sides"]["real"]["images"]])
        assert len(lost["names"]) == pytest.approx(500, abs=60)
        assert np.diff(places[places < 550]).max() <= 8 and places.max() == 2500


@pytest.mark.parametrize("size", [pictures.in_rows(300), pictures.further(1600)])
@pytest.mark.parametrize("side", [64, 110, 200])
def test_even_noise_fits_its_share_of_a_page(size, side):
    noise = np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)
    assert len(pictures._picture(noise, size).data) <= size.bytes


def test_tables_keep_text_as_text():
    table = ["Name", "Value"], [[r"[a]_b\input{x}|<i>&100%", "1 ± 2"], ["step_1", "3"]]
    assert as_markdown(*table).splitlines()[2].count("|") == 3
    assert "<" not in as_markdown(*table) and "| step_1 " in as_markdown(*table)
    escaped = r"{[}a]\_b\textbackslash{}input\{x\}\textbar{}\textless{}i\textgreater{}\&100\%"
    assert as_latex(*table).splitlines()[5] == escaped + r" & 1 $\pm$ 2 \\"
