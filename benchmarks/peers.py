"""Running each peer on one weights file, as a whole process that prints its number.

Usage: python -m benchmarks.peers PEER REAL FAKE WEIGHTS DEVICE [BATCH_SIZE WORKERS]
pytorch-fid has a command line of its own, and finds the file through TORCH_HOME.
"""

import sys
from pathlib import Path

import torch

FILE = "pt_inception-2015-12-05-6726825d.pth"


def write_stand_in(imagenet_state, torch_home):
    """Pad the ImageNet classifier to 1008 rows, so that the weights fit the FID network."""
    state = {name: value for name, value in imagenet_state.items() if "AuxLogits" not in name}
    for name in ("fc.weight", "fc.bias"):
        state[name] = torch.cat([state[name], torch.zeros_like(state[name][:8])])
    path = Path(torch_home, "hub", "checkpoints", FILE)
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(state, path)
    return path


def torch_fidelity(real, fake, weights, device, batch_size=None, workers=None):
    import torch_fidelity
    from torch_fidelity.metric_fid import fid_statistics_to_metric

    if real.endswith(".npz"):
        import numpy as np

        moments = [{name: np.load(path)[name] for name in ("mu", "sigma")} for path in (real, fake)]
        return fid_statistics_to_metric(*moments, False)["frechet_inception_distance"]
    # It has no option for workers: four, or none with save_cpu_ram.
    tuned = {} if batch_size is None else {"batch_size": batch_size, "save_cpu_ram": not workers}
    metrics = torch_fidelity.calculate_metrics(
        input1=real,
        input2=fake,
        fid=True,
        cuda=device == "cuda",
        feature_extractor_weights_path=weights,
        cache=False,
        verbose=False,
        **tuned,
    )
    return metrics["frechet_inception_distance"]


def clean_fid(real, fake, weights, device, batch_size=None, workers=None):
    """Its legacy_pytorch mode is the only one that reads pytorch-fid's file."""
    from cleanfid import fid

    tuned = {} if batch_size is None else {"batch_size": batch_size, "num_workers": workers}
    return fid.compute_fid(
        real,
        fake,
        mode="legacy_pytorch",
        device=torch.device(device),
        use_dataparallel=False,
        verbose=False,
        **tuned,
    )


if __name__ == "__main__":
    peer = {"torch-fidelity": torch_fidelity, "clean-fid": clean_fid}[sys.argv[1]]
    print("FID: ", peer(*sys.argv[2:6], *map(int, sys.argv[6:])))
