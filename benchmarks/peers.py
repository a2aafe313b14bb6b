"""Running each peer on one weights file, as a whole process that prints its number.

Usage: python -m benchmarks.peers PEER REAL FAKE WEIGHTS DEVICE [BATCH_SIZE WORKERS]
   or: python -m benchmarks.peers command-line ARGUMENTS, for pytorch-fid's own
pytorch-fid finds the file through TORCH_HOME.
"""

import json
import multiprocessing
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

FILE = "pt_inception-2015-12-05-6726825d.pth"


def write_stand_in(imagenet_state, torch_home):
    """Pad the ImageNet classifier to 1008 rows, so that the weights fit the FID network."""
    state = {name: value for name, value in imagenet_state.items() if "AuxLogits" not in name}
    for name in ("fc.weight", "fc.bias"):
        rows = 1008 - len(state[name])
        state[name] = torch.cat([state[name], torch.zeros_like(state[name][:rows])])
    path = Path(torch_home, "hub", "checkpoints", FILE)
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(state, path)
    return path


def mended(module):
    """Return a peer's module, with the `disp` argument that SciPy 1.18 dropped put back."""
    from scipy.linalg import sqrtm

    module.linalg = SimpleNamespace(sqrtm=lambda x, disp=True: sqrtm(x) if disp else (sqrtm(x), 0))
    return module


def mended_pytorch_fid():
    from pytorch_fid import fid_score

    return mended(fid_score)


def pytorch_fid(real, fake, weights, device, batch_size=50, workers=None):
    """What its command line runs, with its defaults."""
    paths, workers = [real, fake], min(os.process_cpu_count(), 8) if workers is None else workers
    return mended_pytorch_fid().calculate_fid_given_paths(paths, batch_size, device, 2048, workers)


def torch_fidelity(real, fake, weights, device, batch_size=None, workers=None):
    import torch_fidelity
    from torch_fidelity.metric_fid import fid_statistics_to_metric

    if real.endswith(".npz"):
        moments = [{name: np.load(path)[name] for name in ("mu", "sigma")} for path in (real, fake)]
        return fid_statistics_to_metric(*moments, False)["frechet_inception_distance"]
    # It has no option for workers: four, or none with save_cpu_ram.
    tuned = {} if batch_size is None else {"batch_size": batch_size, "save_cpu_ram": not workers}
    if device.startswith("cuda:"):
        torch.cuda.set_device(device)
    metrics = torch_fidelity.calculate_metrics(
        input1=real,
        input2=fake,
        fid=True,
        cuda=device.startswith("cuda"),
        feature_extractor_weights_path=weights,
        cache=False,
        verbose=False,
        **tuned,
    )
    return metrics["frechet_inception_distance"]


def torch_fidelity_table(real, fake, weights, device):
    """FID, IS, precision and recall, all from Inception."""
    import torch_fidelity

    metrics = torch_fidelity.calculate_metrics(
        input1=fake,
        input2=real,
        **dict.fromkeys(("fid", "isc", "prc"), True),
        feature_extractor="inception-v3-compat",
        feature_layer_prc="2048",
        cuda=device.startswith("cuda"),
        feature_extractor_weights_path=weights,
        cache=False,
        verbose=False,
    )
    print(json.dumps(metrics))
    return metrics["frechet_inception_distance"]


def clean_fid(real, fake, weights, device, batch_size=None, workers=None):
    """Its legacy_pytorch mode is the only one that reads pytorch-fid's file."""
    from cleanfid import fid

    multiprocessing.set_start_method("fork")  # its workers' resizer cannot be pickled
    tuned = {} if batch_size is None else {"batch_size": batch_size, "num_workers": workers}
    return mended(fid).compute_fid(
        real,
        fake,
        mode="legacy_pytorch",
        device=torch.device(device),
        use_dataparallel=False,
        verbose=False,
        **tuned,
    )


def in_a_loop(metric, real, fake, device):
    for path, is_real in ((real, True), (fake, False)):
        images = torch.from_numpy(np.load(path)["arr_0"]).permute(0, 3, 1, 2).to(device)
        for batch in images.split(50):
            metric.update(batch, real=is_real)
    return metric.compute()


def torchmetrics(real, fake, weights, device):
    from torchmetrics.image.fid import FrechetInceptionDistance

    # Without antialiasing it resizes as torch-fidelity does.
    metric = FrechetInceptionDistance(feature_extractor_weights_path=weights, antialias=False)
    return float(in_a_loop(metric.to(device), real, fake, device))


def our_metric(real, fake, weights, device):
    import fidwitness

    metric = fidwitness.Metric(weights=weights, preset="torch-fidelity")
    return in_a_loop(metric, real, fake, device).frechet_distance


def our_fid(real, fake, weights, device, function="fid"):
    """The Python API, on tensors."""
    import fidwitness

    sides = (torch.from_numpy(np.load(path)["arr_0"]).permute(0, 3, 1, 2) for path in (real, fake))
    options = {"weights": weights, "preset": "torch-fidelity", "device": device}
    return getattr(fidwitness, function)(*sides, **options).frechet_distance


def our_compare(*arguments):
    return our_fid(*arguments, "compare")


PEERS = {
    run.__name__.replace("_", "-"): run
    for run in (
        pytorch_fid,
        torch_fidelity,
        torch_fidelity_table,
        clean_fid,
        torchmetrics,
        our_metric,
        our_fid,
        our_compare,
    )
}

if __name__ == "__main__":
    if sys.argv[1] == "command-line":
        del sys.argv[1]
        mended_pytorch_fid().main()
    else:
        print("FID: ", PEERS[sys.argv[1]](*sys.argv[2:6], *map(int, sys.argv[6:])))
