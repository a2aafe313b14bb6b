"""The same number as the peers, layer by layer: resize, convolution, codes, distance."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
import torchvision
from cleanfid.resize import build_resizer
from pytorch_fid import fid_score
from pytorch_fid.inception import InceptionV3
from safetensors.torch import load_file
from torch.nn import functional
from torch_fidelity.interpolate_compat_tensorflow import interpolate_bilinear_2d_like_tensorflow1x

from benchmarks.peers import mended_pytorch_fid
from fidwitness.encoders import convolution, cpu_kernels, resize
from tests.support import ROOT, assert_same_codes, codes_of, pictures, save

SIZES = [(28, 28), (32, 32), (299, 299), (640, 427), (1024, 1024), (1, 50)]


def noise(size):
    return torch.from_numpy(
        np.random.default_rng(0).integers(0, 256, (2, size[1], size[0], 3), np.uint8)
    )


def as_pytorch_fid(pixels):
    scaled = torch.as_tensor(pixels).permute(0, 3, 1, 2) / 255
    return 2 * functional.interpolate(scaled, (299, 299), mode="bilinear", align_corners=False) - 1


@pytest.mark.parametrize("size", SIZES)
def test_resize_as_pytorch_fid(size):
    # A float32 coordinate near 1,000 is good to 6e-5 of a pixel, and noise has steep edges.
    torch.testing.assert_close(
        resize.network_input(noise(size), "pytorch-fid"),
        as_pytorch_fid(noise(size)),
        atol=3e-4,
        rtol=0,
    )


@pytest.mark.parametrize("size", SIZES)
def test_resize_as_torch_fidelity(size):
    theirs = interpolate_bilinear_2d_like_tensorflow1x(
        noise(size).permute(0, 3, 1, 2).float(), size=(299, 299), align_corners=False
    )
    torch.testing.assert_close(
        resize.network_input(noise(size), "tensorflow"), (theirs - 128) / 128, atol=1e-5, rtol=0
    )


@pytest.mark.parametrize("size", SIZES)
def test_resize_as_clean_fid(size):
    theirs = torch.tensor(
        np.stack([build_resizer("clean")(image.numpy()) for image in noise(size)])
    )
    torch.testing.assert_close(
        resize.network_input(noise(size), "clean"),
        (theirs.permute(0, 3, 1, 2) - 128) / 128,
        atol=3e-4,
        rtol=0,
    )


@pytest.mark.parametrize(
    ("side", "taps", "padding", "stride"),
    [
        (73, (3, 3), (0, 0), 1),
        (35, (3, 3), (1, 1), 1),
        (35, (5, 5), (2, 2), 1),
        (17, (1, 7), (0, 3), 1),
        (17, (7, 1), (3, 0), 1),
        (8, (1, 3), (0, 1), 1),
        (8, (3, 1), (1, 0), 1),
        (8, (3, 3), (1, 1), 1),
        (17, (1, 1), (0, 0), 1),
        (35, (3, 3), (0, 0), 2),
    ],
)
def test_each_fast_convolution_matches_float64(side, taps, padding, stride):
    """This also guards the private oneDNN operators, on whichever torch is installed."""
    generator = torch.Generator().manual_seed(0)
    x, weight, bias = (
        torch.randn(shape, generator=generator)
        for shape in ((3, 48, side, side), (20, 48, *taps), 20)
    )
    expected = functional.conv2d(x.double(), weight.double(), bias.double(), stride, padding).relu()

    found = cpu_kernels.convolution(weight, bias, (stride, stride), padding, x.shape)(x)

    assert (found - expected).norm() < 2e-5 * expected.norm()


@pytest.mark.parametrize(
    ("size", "dims"),
    [((32, 32), 2048), ((1100, 800), 2048), ((64, 64), 768), ((64, 64), 192), ((64, 64), 64)],
)
def test_codes_match_pytorch_fids(cli, stand_in, monkeypatch, size, dims):
    monkeypatch.setenv("TORCH_HOME", str(stand_in.parents[2]))
    folder = save("images", pictures(5, size), ".png" if size[0] < 100 else ".jpg")
    model = InceptionV3([InceptionV3.BLOCK_INDEX_BY_DIM[dims]])
    theirs = fid_score.get_activations(sorted(folder.iterdir()), model, 5, dims, num_workers=0)

    ours = codes_of(
        cli, folder, "--encoder", "inception-fid", "--weights", stand_in, "--dims", dims
    )

    assert_same_codes(ours, theirs, 1e-4)


def test_imagenet_codes_match_torchvisions(cli, imagenet_weights):
    model = torchvision.models.inception_v3(aux_logits=False, init_weights=False).eval()
    model.load_state_dict(load_file(imagenet_weights))
    model.fc = torch.nn.Identity()
    with torch.no_grad():
        theirs = model(as_pytorch_fid(pictures(3))).numpy()
    assert_same_codes(codes_of(cli, save("images", pictures(3))), theirs, 1e-4)


def test_dinov2_codes_match_the_published_model(cli):
    from PIL import Image
    from torchvision.transforms import functional as transforms
    from transformers import Dinov2Model

    images = pictures(3, (90, 60))
    resized = [
        Image.fromarray(image).resize((224, 224), Image.Resampling.BICUBIC) for image in images
    ]
    batch = transforms.normalize(
        torch.stack(list(map(transforms.to_tensor, resized))),
        (0.485, 0.456, 0.406),
        (0.229, 0.224, 0.225),
    )
    with torch.no_grad():
        theirs = Dinov2Model.from_pretrained("facebook/dinov2-small")(batch).pooler_output.numpy()
    # transformers places the patches a little differently from Meta's code, which we follow.
    assert_same_codes(
        codes_of(cli, save("images", images), "--encoder", "dinov2-small"), theirs, 0.05
    )


def test_pytorch_fids_command_line_gives_its_number(cli, stand_in):
    # More images than dimensions, or it may add to the diagonals of its singular covariances.
    real, fake = save("real", pictures(70)), save("fake", pictures(66, (700, 650), seed=1), ".jpg")
    arguments = [
        real,
        fake,
        "--batch-size",
        "4",
        "--num-workers",
        "0",
        "--device",
        "cpu",
        "--dims",
        "64",
    ]
    theirs = subprocess.run(
        [sys.executable, "-m", "benchmarks.peers", "command-line", *arguments],
        env=os.environ | {"TORCH_HOME": str(stand_in.parents[2]), "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        check=True,
    )

    ours = cli("fid", *arguments, "--encoder", "inception-fid", "--weights", stand_in)

    assert float(ours.out.split()[-1]) == pytest.approx(float(theirs.stdout.split()[-1]), rel=1e-4)


@pytest.mark.filterwarnings("ignore:Matrix is singular")
def test_pytorch_fid_reads_our_reference_files(cli, samples, shallow):
    for name, source in zip("ab", samples, strict=True):
        assert cli("fid", "--save-stats", source, f"{name}.npz").code == 0
    moments = [
        fid_score.compute_statistics_of_path(f"{name}.npz", None, 0, 64, "cpu") for name in "ab"
    ]
    theirs = mended_pytorch_fid().calculate_frechet_distance(*moments[0], *moments[1])
    assert cli("fid", *samples, "--json").json["frechet_distance"] == pytest.approx(
        theirs, rel=1e-4
    )


@pytest.mark.parametrize("fault", ["wrong", "missing"])
def test_a_faulty_tuned_network_gives_way_to_the_plain_one(cli, monkeypatch, fault):
    folder, options = save("images", pictures(3)), ["--dims", 192, "--device", "cpu"]
    expected = codes_of(cli, folder, *options, "--cache-dir", "sound")
    forward = convolution.Transformed.forward

    def faulty(self, x):
        return forward(self, x) * 1.001 if fault == "wrong" else torch.ops.mkldnn._absent(x)

    monkeypatch.setattr(convolution.Transformed, "forward", faulty)
    for _ in range(2):  # the second run remembers
        outcome = cli("stats", folder, "--out", "r.npz", "--codes", "c.npy", *options)
        assert "plain network" in outcome.err
        assert_same_codes(np.load("c.npy")[:3], expected)
        save(folder, {"new.png": pictures(1, seed=1)[0]})
        monkeypatch.setattr(convolution.Transformed, "forward", forward)


def test_the_plain_network_is_asked_once_for_each_setting(cli, shallow, stand_in, monkeypatch):
    from fidwitness.encoders import networks

    built, check = [], networks._fault
    monkeypatch.setattr(networks, "_fault", lambda *given: built.append(1) or check(*given))

    def builds(*options):
        built.clear()
        outcome = cli("stats", save("d", pictures(2, seed=next(seeds))), "--out", "r.npz", *options)
        assert outcome.code == 0 and "plain network" not in outcome.err
        return len(built)

    seeds = iter(range(9))
    assert [builds(), builds(), builds("--resize", "clean")] == [1, 0, 0]
    assert builds("--encoder", "inception-fid", "--weights", stand_in) == 1
    monkeypatch.setattr(torch, "__version__", "99.0.0")
    assert builds() == 1
