"""`score` against each peer's own code, with one weights file."""

import csv
import io

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.spatial.distance import cdist
from scipy.special import rel_entr, softmax

import fidwitness
from fidwitness.maths.inception_score import in_groups
from fidwitness.sources.decode import decode
from tests.support import codes_of, mixture, pictures, save, save_codes

REAL, FAKE = pictures(20, (48, 48)), pictures(20, (48, 48), seed=1) // 8 * 7


def frechet(real, fake):
    """By singular values, which is exact for the singular covariances of a few images."""
    a, b = ((x - x.mean(0, dtype=float)) / np.sqrt(len(x) - 1) for x in (real, fake))
    shift = real.mean(0, dtype=float) - fake.mean(0, dtype=float)
    return shift @ shift + (a**2).sum() + (b**2).sum() - 2 * np.linalg.norm(a @ b.T, "nuc")


@pytest.fixture
def fid_network(stand_in, samples, monkeypatch):
    monkeypatch.setenv("FIDWITNESS_ENCODER", "inception-fid")
    monkeypatch.setenv("FIDWITNESS_WEIGHTS", str(stand_in))
    return save("real", REAL), save("fake", FAKE)


def test_adms_five_from_one_pass_match_torch_fidelitys_network(cli, fid_network, stand_in, encoded):
    from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3
    from torch_fidelity.metric_isc import isc_features_to_metric
    from torch_fidelity.metric_prc import prc_features_to_metric

    row = cli("score", *fid_network, "--preset", "adm", "--json").json["scores"][0]
    assert sum(encoded) == 40
    theirs = cli("score", *fid_network, "--preset", "torch-fidelity", "--json").json["scores"][0]
    assert sum(encoded) == 40

    layers, hooked = ["2048", "logits_unbiased"], []
    network = FeatureExtractorInceptionV3("", layers, feature_extractor_weights_path=str(stand_in))
    network.Mixed_6d.branch1x1.register_forward_hook(lambda *call: hooked.append(call[2]))
    with torch.no_grad():
        (real, _), (fake, logits) = (
            network(torch.tensor(x).permute(0, 3, 1, 2)) for x in (REAL, FAKE)
        )
    spatial = [each.permute(0, 2, 3, 1)[..., :7].flatten(1).numpy() for each in hooked]
    expected = prc_features_to_metric(fake, real, verbose=False)
    for ours in (row, theirs):
        assert ours["frechet_distance"] == pytest.approx(frechet(real.numpy(), fake.numpy()), 1e-4)
        assert all(ours[key] == pytest.approx(expected[key]) for key in ("precision", "recall"))
    assert row["spatial_frechet_distance"] == pytest.approx(frechet(*spatial), 1e-4)
    assert row["sfid"] is row["fid"] is None  # these are not the published weights
    whole, split = isc_features_to_metric(logits, splits=1), isc_features_to_metric(logits)
    assert row["inception_score"] == pytest.approx(whole["inception_score_mean"], 1e-4)
    assert theirs["inception_score"] == pytest.approx(split["inception_score_mean"], 1e-4)

    # A file for ADM's evaluator, which then stands in for the reals, with or without our header.
    assert "20 of the images" in cli("stats", "real", "--preset", "adm", "--out", "ours.npz").out
    with np.load("ours.npz") as file:
        assert np.array_equal(file["arr_0"], REAL)
        assert file["mu_s"] == pytest.approx(spatial[0].mean(0), abs=1e-3)
        np.savez("adm.npz", **{k: file[k] for k in ("arr_0", "mu", "sigma", "mu_s", "sigma_s")})
    for reference in ("ours.npz", "adm.npz"):
        again = fidwitness.score(reference, "fake", preset="adm").scores[0].scalars()
        again = {key: value for key, value in again.items() if "error" not in key}
        assert again == pytest.approx({key: row[key] for key in again}, 1e-4) and len(again) == 6
    cli("stats", "real", "--out", "plain.npz", "--resize", "tensorflow")
    cli("score", "plain.npz", "fake", "--metrics", "sfid").refused("plain.npz", "--preset adm")
    assert sum(encoded) <= 60  # the rows of an array are other content than their PNGs


def test_kid_over_subsets_is_each_peers(cli):
    from cleanfid.fid import kernel_distance
    from torch_fidelity.metric_kid import kid_features_to_metric

    rng = np.random.default_rng(0)
    real, fake = mixture(rng, 1100, width=8)[0], mixture(rng, 1050, (1, 2), width=8)[0]
    sides = real.astype(float), fake.astype(float)
    ours = fidwitness.score(*sides, metrics="kid", preset="torch-fidelity").scores[0]
    theirs = kid_features_to_metric(*map(torch.tensor, sides[::-1]), verbose=False)
    assert [ours.kid, ours.kid_std] == pytest.approx(list(theirs.values()), 1e-4)
    sides = sides[0][:300], sides[1][:200]
    np.random.seed(7)
    ours = fidwitness.score(*sides, metrics=["KID"], preset="clean-fid", seed=7).scores[0]
    assert ours.kid == pytest.approx(kernel_distance(*sides), 1e-4)


def test_adms_score_takes_unshuffled_groups():
    rng = np.random.default_rng(0)
    codes, weight = np.sort(rng.normal(size=(7000, 4)), axis=0), rng.normal(size=(9, 4))
    groups = np.split(softmax(codes @ weight.T, axis=1), [5000])
    expected = np.mean([np.exp(rel_entr(p, p.mean(0)).sum(1).mean()) for p in groups])
    assert in_groups(codes, weight) == pytest.approx(expected)


@pytest.mark.parametrize(("preset", "resize"), [("pytorch-fid",) * 2, ("clean-fid", "clean")])
def test_a_preset_sets_the_resizing(cli, coarse, preset, resize):
    codes = codes_of(cli, save("d", REAL[:2]), "--preset", preset)
    assert np.array_equal(codes, codes_of(cli, "d", "--resize", resize))


def test_adms_crop_halves_scales_and_takes_the_centre(cli, coarse):
    (photograph,) = pictures(1, (203, 135))
    halved = Image.fromarray(photograph).resize((101, 67), Image.BOX).resize((50, 33), Image.BOX)
    expected = np.asarray(halved.resize((48, 32), Image.BICUBIC))[:, 8:40]
    assert np.array_equal(decode(photograph, (32, "adm")).pixels, expected)
    real, fake = save("real", [photograph, REAL[0]]), save("fake", pictures(2))
    assert "--crop 32" in cli("fid", real, fake).err
    protocol = fidwitness.fid(real, fake, preset="adm").protocol
    assert (protocol.crop, protocol.crop_style, protocol.resize) == (32, "adm", "tensorflow")
    cli("stats", real, "--out", "a.npz", "--preset", "adm").refused("real", "--crop 256")


@pytest.mark.parametrize(
    ("metric", "side", "patch", "width"), [("clip-fid", 224, 32, 512), ("cmmd", 336, 14, 768)]
)
def test_clips_metrics_match_the_transformers_pipeline(cli, metric, side, patch, width):
    import transformers

    torch.manual_seed(0)
    small = {
        "hidden_size": 128,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
    }
    vision = small | {"image_size": side, "patch_size": patch}
    config = transformers.CLIPConfig(text_config=small, vision_config=vision, projection_dim=width)
    model = transformers.CLIPModel(config).eval()
    torch.save(model.state_dict(), "clip.bin")
    processor = transformers.CLIPImageProcessorPil(size={"shortest_edge": side}, crop_size=side)
    sets = pictures(6, (96, 48)), pictures(5, (48, 48), seed=1)
    seen = (sets[0][:, :, 24:72], sets[1]) if metric == "cmmd" else sets  # CMMD crops first
    with torch.no_grad():
        real, fake = (
            model.get_image_features(
                **processor(list(x), return_tensors="pt")
            ).pooler_output.numpy()
            for x in seen
        )
    sources = save("real", sets[0]), save("fake", sets[1])
    options = "--metrics", metric, "--metric-weights", f"{metric}=clip.bin", "--json"
    row = cli("score", *sources, *options).json["scores"][0]
    expected = frechet(real, fake)
    if metric == "cmmd":
        a, b = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (real, fake))
        aa, bb, ab = (
            np.exp(-cdist(*p, "sqeuclidean") / 200).mean() for p in ((a, a), (b, b), (a, b))
        )
        expected = 1000 * (aa + bb - 2 * ab)
    assert row[metric.replace("-", "_")] == pytest.approx(expected, 1e-3) and expected > 1e-3


def test_the_table_agrees_with_compare_in_every_format(cli):
    rng = np.random.default_rng(0)
    sets = [save_codes(n, mixture(rng, c)[0]) for n, c in (("r", 200), ("z|_&", 150), ("=a", 100))]
    options = "--metrics", "recall,fid,kid,density,coverage,precision"
    result = cli("score", *sets, *options, "--json").json
    assert [row["source"] for row in result["scores"]] == sets[1:]
    row, compared = result["scores"][1], cli("compare", *sets[::2], "--json", "--no-report").json
    shared = [key for key in row if row[key] is not None and key in compared]
    assert len(shared) == 7 and all(row[key] == pytest.approx(compared[key]) for key in shared)
    assert {"unequal-counts", "not-vgg"} <= {check["kind"] for check in result["checks"]}

    cell = f"{row['frechet_distance']:.2f} ± {row['standard_error']:.2f}"
    out = {
        f: cli("score", *sets, *options, "--format", f)
        for f in ("text", "markdown", "latex", "csv")
    }
    assert cell in out["text"].out and result["method"] in out["text"].out
    assert "--count 100" in out["text"].err and "100 to 150 generated" in result["method"]
    assert {line.count("|") for line in out["markdown"].out.splitlines()[:4]} == {9}
    assert (
        r"z\textbar{}\_\&.npy & 150" in out["latex"].out and "\n% We computed" in out["latex"].out
    )
    _, last = csv.DictReader(io.StringIO(out["csv"].out))
    assert last["source"] == "'=a.npy" and float(last["kid"]) == pytest.approx(row["kid"])
    assert fidwitness.score(sets[0], sets[1:], count=100).scores[0].count == 100
    cli("score", *sets, "--metrics", "fdi").refused("choose from fid")
    cli("score", *sets, "--metrics", "is").refused("IS cannot be had")
    cli("score", *sets, "--metrics", "cmmd").refused("r.npy", "no images")


def test_reconstructions_are_named_once_and_a_gate_still_fires(cli, coarse):
    noise = np.random.default_rng(0).normal(0, 2, (images := pictures(50)).shape)
    real, fake = save("real", images), save("fake", (images + noise).clip(0, 255).astype(np.uint8))
    said = cli("compare", real, fake, "--train", real).out
    assert said.count("are reconstructions") == 1 and "opies" not in said and "opying" not in said
    assert cli("gate", real, fake, "--max-copies", 0.1).code == 1
    assert cli("batch", real, fake, "--json", "--no-report").json["recommended"] == "fake"
    shuffled = save("memorised", np.roll(images + noise, 1, 0).clip(0, 255).astype(np.uint8))
    assert "Copies of real images" in cli("compare", real, shuffled, "--no-report").out
