import gzip
import runpy
import sys
from pathlib import Path

import numpy as np

from tests.support import ROOT, pictures, save


def test_the_training_loop_leaves_checkpoints_for_batch_and_gate(cli, coarse, monkeypatch, capsys):
    images = pictures(24, (28, 28))[..., 0]
    for name, data in (
        ("images-idx3", bytes(16) + images.tobytes()),
        ("labels-idx1", bytes(8) + b"\1" * 24),
    ):
        Path(f"train-{name}-ubyte.gz").write_bytes(gzip.compress(data))
    options = ["--data", ".", "--real", str(save("real", images)), "--samples", "12"]
    monkeypatch.setattr(sys, "argv", ["train_gan.py", *options, "--steps", "1", "60"])

    runpy.run_path(ROOT / "examples" / "train_gan.py", run_name="__main__")

    said = capsys.readouterr().out
    first, last = (np.load(f"run/step-{step}.npz")["arr_0"] for step in (1, 60))
    assert first.shape == last.shape == (12, 28, 28) and (first != last).mean() > 0.5
    assert len(cli("batch", "real", *Path("run").iterdir(), "--json").json["ranking"]) == 2
    for step in (1, 60):  # what it prints is the distance of what it saves
        distance = cli("fid", "real", f"run/step-{step}.npz", "--json").json["frechet_distance"]
        assert f"step {step}: Fréchet distance {distance:.1f}" in said
    assert cli("gate", "real", "run/step-1.npz", "--max-fid", 0.001).code == 1
