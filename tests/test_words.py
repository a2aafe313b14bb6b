"""Findings get words only where those hold, and questions get answers."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fidwitness
from fidwitness.analyse.words import seen, vocabulary
from fidwitness.analyse.words.names import words_for
from fidwitness.analyse.words.vocabulary import OURS
from fidwitness.examine import words
from fidwitness.sources.source import digest
from tests.support import SAMPLES, pictures, program, save

pytestmark = pytest.mark.usefixtures("shallow")

COLUMN = {phrase.text: column for column, phrase in enumerate(OURS)}
GLASSES = "a person wearing glasses"
MARKS = {1: GLASSES, 2: "a <b>teapot"}  # by an image's first byte, which no encoder notices


def scores(rng, count, **raised):
    found = rng.normal(scale=1.5, size=(count, len(OURS)))
    for text, amount in raised.items():
        found[:, COLUMN[text.replace("_", " ")]] += amount
    return found


def test_random_groups_get_no_name():
    rng = np.random.default_rng(0)
    others, usual = scores(rng, 200), rng.normal(scale=3, size=len(OURS))
    assert not any(words_for(scores(rng, 20) + usual, others + usual, OURS) for _ in range(100))


def test_a_name_must_hold_on_the_images_that_did_not_choose_it():
    rng = np.random.default_rng(0)
    group, others = scores(rng, 20, a_cat=7), scores(rng, 200)
    assert words_for(group, others, OURS) == ["a cat"]
    assert words_for(group, scores(rng, 200, a_cat=7), OURS) == []
    group[1::2] = scores(rng, 10)
    assert words_for(group, others, OURS) == []


def test_phrases_that_cannot_be_told_apart():
    rng = np.random.default_rng(0)
    group, others = scores(rng, 20, a_ship=8), scores(rng, 200)
    others -= others.mean(axis=0)
    group[:, COLUMN["a boat"]] = group[:, COLUMN["a ship"]] + np.tile([1, 1, -1, -1], 5)
    assert set(words_for(group, others, OURS)[0].split(" or ")) == {"a ship", "a boat"}
    group[:, COLUMN["a whale"]] = group[:, COLUMN["a ship"]] - np.tile([1, 1, -1, -1], 5)
    assert words_for(group, others, OURS) == []


def test_a_second_phrase_must_add_to_the_first():
    rng = np.random.default_rng(0)
    group, others = scores(rng, 30, pink_hair=9, a_hat=8), scores(rng, 300)
    others[:60, COLUMN["pink hair"]] += 4
    for side in (group, others):
        side[:, COLUMN["pink eyes"]] += 0.8 * side[:, COLUMN["pink hair"]]
    assert set(words_for(group, others, OURS)) == {"pink hair", "a hat"}


@pytest.fixture
def model(monkeypatch):
    """A stand-in that sees an image's mark, and counts the images that it is shown."""
    shown = []

    def vector(content):
        rng = np.random.default_rng(list(digest(content)))
        return rng.standard_normal(words.WIDTH) / words.WIDTH**0.5

    def of_image(pixels):
        shown.append(1)
        mark = MARKS.get(pixels[0, 0, 0])
        return 0.3 * vector(pixels.tobytes()) + (0.12 * vector(mark.encode()) if mark else 0)

    def phrases(self, sentences, rows):
        yield rows, np.array([vector(sentences[row].encode()) for row in rows])

    def images(self, images, small, rows):
        return (([row], of_image(pixels)[None]) for row, pixels in images.pixels(rows))

    monkeypatch.setattr(words.TextImageModel, "phrases", phrases)
    monkeypatch.setattr(words.TextImageModel, "images", images)
    return shown


def marked(seed, *marks):
    images = pictures(100, seed=seed)
    images[:, 0, 0, 0] = np.resize(marks, 100)
    return images


def test_a_phrase_finds_what_the_encoder_cannot_see(cli, model):
    sides = save("real", marked(0, 0, 0, 1)), save("fake", marked(1, 0))
    assert not fidwitness.compare(*sides).findings
    result = cli("compare", *sides, "--words", "--json").json
    (found,) = (w for w in result["witnesses"] if w["significant"])
    assert (found["view"], found["side"], found["words"]) == ("words", "under", ["glasses"])
    assert all(int(name[:4]) % 3 == 2 for name in found["real_images"])
    assert '("glasses") is too rare' in result["summary"][0]
    assert len(model) == 200
    cli("compare", *sides, "--words", "--seed", 1)
    assert len(model) == 200


def test_questions_and_the_users_own_phrases(cli, model, monkeypatch):
    monkeypatch.setattr(seen, "SAMPLE", 90)
    sides = save("real", marked(0, 0, 0, 1)), save("fake", marked(1, 0, 2))
    asks = [word for text in (*MARKS.values(), "a unicorn") for word in ("--ask", text)]
    result = cli("compare", *sides, *asks, "--json").json
    answers = [q["significant"] and q["side"] for q in result["questions"]]
    assert answers == ["under", "over", False] and len(model) == 180
    assert all(int(name[:4]) % 2 for name in result["questions"][1]["fake_images"])
    assert f'less of "{GLASSES}"' in result["summary"][0]
    assert not any(w["words"] for w in result["witnesses"])
    assert Image.open(Path("fidwitness-report", result["questions"][2]["sheet"])).height > 400
    assert "<b>teapot" not in Path("fidwitness-report/index.html").read_text()

    Path("own.txt").write_text("# mine\r\n\r\n a  <b>teapot \r\n", "utf-8-sig")
    few, many = (fidwitness.compare(*sides, vocabulary="own.txt", ask=ask) for ask in (None, asks))
    assert [w.words for w in few.findings] == [["glasses"], ["a <b>teapot"]]
    assert few.witnesses == many.witnesses


def test_a_side_without_pixels(cli, model):
    cli("stats", save("real", marked(0, 1)[:12]), "--out", "real.npz")
    arguments = "compare", "real.npz", save("fake", marked(1, 0)[:12])
    cli(*arguments, "--ask", GLASSES).refused("real.npz has no pixels", "--thumbnails")
    outcome = cli(*arguments, "--words")
    assert outcome.code == 0 and "real.npz has no pixels" in outcome.err
    cli("stats", "real", "--out", "real.npz", "--thumbnails")
    assert cli(*arguments, "--ask", GLASSES, "--json").json["words_sample"]["real"] == 12


def test_what_cannot_be_asked(cli, encoded, monkeypatch):
    arguments = "compare", save("real", pictures(3)), "real"
    Path("empty.txt").write_text("\n")
    cli(*arguments, "--ask", " ?").refused("--ask", "no word")
    cli(*arguments, "--vocabulary", "empty.txt").refused("empty.txt", "0 phrases")
    cli(*arguments, "--vocabulary", "absent.txt").refused("absent.txt")
    monkeypatch.setitem(sys.modules, "transformers", None)
    cli(*arguments, "--words").refused("fidwitness[words]")
    assert not encoded and cli(*arguments).code == 0


def test_the_model_out_of_reach(closed_port, tmp_path):
    hub = {"HF_ENDPOINT": closed_port, "HF_HUB_CACHE": str(tmp_path / "hub")}
    outcome = program("compare", save("a", pictures(2)), "a", "--words", env=os.environ | hub)
    assert outcome.returncode == 2 and "Traceback" not in outcome.stderr
    assert "google/siglip-base-patch16-224" in outcome.stderr


def test_the_real_model_answers_a_question(cli, monkeypatch):
    """With a few of our phrases, since each takes a tenth of a second."""
    everything = list(vocabulary.OURS)
    for kind, side in (("trouser", "real"), ("sneaker", "fake")):
        files = sorted((SAMPLES / "real" / kind).iterdir())[:12]
        save(side, [Image.open(file) for file in files])
    monkeypatch.setattr(seen, "PLAUSIBLE", 2)
    try:
        vocabulary.OURS[:] = [everything[COLUMN[text]] for text in ("a coat", "a dog", "a car")]
        result = fidwitness.compare("real", "fake", ask=["trousers", "a sneaker"])
    finally:
        vocabulary.OURS[:] = everything
    assert [q.significant and q.side for q in result.questions] == ["under", "over"]
