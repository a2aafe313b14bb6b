import os

import numpy as np
import pytest
import torch
from PIL import Image

import fidwitness
from tests.support import pictures, save

pytestmark = pytest.mark.usefixtures("shallow")
REAL, FAKE = pictures(12), pictures(10, seed=1)
TENSOR = torch.from_numpy(FAKE).permute(0, 3, 1, 2)


def test_every_form_of_the_same_images_gives_the_same_number():
    expected = fidwitness.fid(save("real", REAL), str(save("fake", FAKE))).frechet_distance
    loader = torch.utils.data.DataLoader(
        torch.utils.data.TensorDataset(TENSOR / 255, torch.arange(10) % 2), 4
    )
    signed = (TENSOR / 127.5 - 1).requires_grad_()
    for form in (
        FAKE,
        TENSOR,
        signed,
        iter(signed.split(3)),
        loader,
        list(FAKE),
        list(TENSOR),
        map(Image.fromarray, FAKE),
        [list(map(Image.fromarray, part)) for part in (FAKE[:7], FAKE[7:9], FAKE[9:])],
        [list(FAKE[:5]), list(FAKE[5:])],
    ):
        assert fidwitness.fid(REAL, form).frechet_distance == pytest.approx(expected, rel=1e-6)


def test_small_grey_batches_are_not_taken_for_colour_images():
    grey = FAKE[:8, ..., 0]
    for form in ([grey[:4], grey[4:]], [(grey[:3], [0, 1, 2]), (grey[3:], range(5))]):
        assert fidwitness.fid(grey, form).frechet_distance == 0


def test_a_result_is_loggable_and_shows_itself_and_nothing_is_written(capsys):
    result = fidwitness.compare(REAL, (batch for batch in TENSOR.split(4)))

    logged = result.scalars("val/")
    assert logged["val/max_sliced_bures/under"] == result.max_sliced_bures.under
    assert "val/fid" not in logged and all(type(value) is float for value in logged.values())
    assert result._repr_html_().count("data:image/png") > 40
    assert len(repr(result)) < 5000
    assert os.listdir() == ["cache"] and capsys.readouterr().out == ""


def test_the_training_loops_state_is_left_alone():
    torch.set_float32_matmul_precision("medium")
    try:
        before = torch.get_num_threads(), torch.get_rng_state(), np.random.get_state()[1].copy()
        with torch.autocast("cpu"):
            inside = fidwitness.compare(REAL, FAKE, out="report")
        assert torch.get_float32_matmul_precision() == "medium" and torch.is_grad_enabled()
    finally:
        torch.set_float32_matmul_precision("highest")
    assert torch.get_num_threads() == before[0] and torch.equal(torch.get_rng_state(), before[1])
    assert np.array_equal(np.random.get_state()[1], before[2])
    assert inside.frechet_distance == pytest.approx(
        fidwitness.fid(REAL, FAKE, cache_dir="fresh").frechet_distance, rel=1e-5
    )


@pytest.mark.parametrize(
    ("fake", "phrase"),
    [
        (iter([]), "empty"),
        (3, "int"),
        (["a.png", "b.png"], "batch"),
        ([FAKE, FAKE[:, :9]], "alike"),
        ([(FAKE, FAKE)], "images alone"),
    ],
)
def test_bad_sources_raise_input_errors(fake, phrase):
    with pytest.raises(fidwitness.InputError, match=phrase):
        fidwitness.fid(REAL, fake)


def test_bad_options(monkeypatch):
    with pytest.raises(fidwitness.InputError, match="choose from"):
        fidwitness.fid(REAL, FAKE, resize="nearest")
    with pytest.raises(TypeError, match="encodr"):
        fidwitness.fid(REAL, FAKE, encodr="x")
    monkeypatch.setenv("FIDWITNESS_SEED", "one")
    with pytest.raises(fidwitness.InputError, match="FIDWITNESS_SEED"):
        fidwitness.fid(REAL, FAKE)
