"""The metric object gives the numbers of saved PNGs, on one rank or two, and in its examples."""

import copy
import pickle
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import torch
from torchvision.utils import save_image

import fidwitness
from tests.support import ROOT, pictures, save

pytestmark = pytest.mark.usefixtures("shallow")
METRICS = "fid,kid,precision,recall"


def floats(count, seed):
    """In -1..1, between the levels of a PNG and a little beyond them."""
    images = torch.from_numpy(pictures(count, seed=seed)).permute(0, 3, 1, 2) / 125 - 1.01
    return images + torch.rand(images.shape, generator=torch.Generator().manual_seed(0)) / 200


@pytest.mark.parametrize("options", [{}, {"crop": 24}, {"dims": 2048, "metrics": "fid,sfid"}])
def test_it_gives_what_saved_pngs_would(options, monkeypatch):
    options, fakes = {"metrics": METRICS} | options, floats(7, 1)
    Path("fake").mkdir()
    for number, image in enumerate(fakes):
        save_image((image + 1) / 2, f"fake/{number}.png")
    expected = fidwitness.score(save("real", pictures(6)), "fake", **options).scores[0].scalars()
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda *_: pytest.fail("pixels were spooled"))

    given, fed = fidwitness.Metric("real", **options), fidwitness.Metric(**options)
    fed.update(pictures(6), real=True)
    fed.update(floats(2, 2))
    fed.reset()
    for metric in (given, fed):
        for batch in fakes.clone().requires_grad_().split(5):
            metric.update(batch)
        assert metric.compute().scalars() == pytest.approx(expected, 1e-4, 1e-7)
    assert pickle.loads(pickle.dumps(fed)).compute() == copy.deepcopy(fed).compute()


def test_a_range_that_looks_wrong_is_remarked_on(caplog):
    fidwitness.Metric(pixel_range="-1..1").update(pictures(2) / 255)
    assert "are read as -1..1" in caplog.text


def test_misuse_is_explained():
    metric = fidwitness.Metric()
    for call, phrase in (
        (lambda: metric.update(torch.zeros(3, 32, 32)), r"shape \(3, 32, 32\)"),
        (lambda: metric.update([torch.zeros(2, 3, 8, 8)]), "got list"),
        (lambda: metric.update(torch.full((2, 3, 8, 8), 0.3)), "pixel_range"),
        (lambda: metric.update(torch.full((2, 3, 8, 8), torch.nan)), "NaN"),
        (metric.compute, "0 fake images"),
        (lambda: fidwitness.Metric("absent"), "absent: no such"),
        (lambda: fidwitness.Metric(metrics="sfid"), "2,048"),
    ):
        with pytest.raises(fidwitness.InputError, match=phrase):
            call()


# Forked from one process, which imports torch once. The second rank gets no reals at all.
RANKS = f"""
import os, torch, fidwitness.metric
from tests.test_metric import floats
real, fake = floats(9, 0), floats(11, 1)
rank = int(not os.fork())
meeting = "file://" + os.path.abspath("meeting")
torch.distributed.init_process_group("gloo", meeting, rank=rank, world_size=2)
metric = fidwitness.Metric(metrics="{METRICS}")
metric.update(real[: 9 * (1 - rank)], real=True)
for batch in (fake[:8].split(3), fake[8:].split(2))[rank]:
    metric.update(batch)
os.write(1, f"{{metric.compute().scalars()}}\\n".encode())
rank or os.wait()
"""


def test_two_ranks_equal_one(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    done = subprocess.run(
        [sys.executable, "-c", RANKS], capture_output=True, text=True, timeout=200
    )
    metric = fidwitness.Metric(metrics=METRICS)
    metric.update(floats(9, 0), real=True), metric.update(floats(11, 1))
    alone = pytest.approx(metric.compute().scalars(), 1e-5, 1e-8)
    assert list(map(eval, done.stdout.splitlines())) == [alone, alone], done.stderr


@pytest.mark.parametrize("framework", ["torch", "lightning", "accelerate"])
def test_each_example_runs(framework, monkeypatch, capsys):
    import runpy

    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr(sys, "argv", ["example", str(save("real", pictures(8)))])
    runpy.run_path(str(ROOT / f"examples/metric_{framework}.py"), run_name="__main__")
    first, *_, last = map(float, re.findall(r"distance ([\d.]+)", capsys.readouterr().out))
    assert last < first
