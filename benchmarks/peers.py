"""Running each peer on one weights file, as a whole process that prints its number.

Usage: python -m benchmarks.peers PEER REAL FAKE WEIGHTS DEVICE [BATCH_SIZE WORKERS]
   or: python -m benchmarks.peers pytorch_fid ARGUMENTS, for its own command line
pytorch-fid finds the file through TORCH_HOME.
"""

import sys
from pathlib import Path
from types import SimpleNamespace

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


def mended_pytorch_fid():
    """Return its main module, with the `disp` argument that SciPy 1.18 dropped put back."""
    from pytorch_fid import fid_score
    from scipy.linalg import sqrtm

    fid_score.linalg = SimpleNamespace(
        sqrtm=lambda x, disp=True: sqrtm(x) if disp else (sqrtm(x), 0)
    )
    return fid_score


def pytorch_fid(real, fake, weights, device, batch_size, workers):
    """What its command line runs."""
    paths = [real, fake]
    return mended_pytorch_fid().calculate_fid_given_paths(paths, batch_size, device, 2048, workers)


def torch_fidelity(real, fake, weights, device, batch_size=None, workers=None):
    import torch_fidelity
    from torch_fidelity.metric_fid import fid_statistics_to_metric

    if real.endswith(".npz"):
        import numpy as np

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


if __name__ == "__main__" and sys.argv[1] == "pytorch_fid":
    del sys.argv[1]
    mended_pytorch_fid().main()
elif __name__ == "__main__":
    peers = {"pytorch-fid": pytorch_fid, "torch-fidelity": torch_fidelity, "clean-fid": clean_fid}
    print("FID: ", peers[sys.argv[1]](*sys.argv[2:6], *map(int, sys.argv[6:])))
