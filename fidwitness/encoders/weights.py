"""Finding, downloading and checking weights files. Nothing here imports torch."""

import hashlib
import http.client
import os
import shutil
import urllib.request
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fidwitness import protocol
from fidwitness.encoders.catalogue import ENCODERS
from fidwitness.errors import InputError, WeightsUnavailable, cause, reading

FID_FILE = "pt_inception-2015-12-05-6726825d.pth"
FID_URL = f"https://github.com/mseitzer/pytorch-fid/releases/download/fid_weights/{FID_FILE}"
_PATIENCE = 5  # seconds; a firewall that drops packets must not stall the run


@dataclass(frozen=True)
class Weights:
    path: Path
    sha256: str


def find(encoder: str, given: Path | None, notice: Callable[[str], None]) -> Weights:
    """Return the file that the user named, or else the encoder's published weights."""
    if given is not None:
        if not given.is_file():
            raise InputError(f"{given}: no such weights file. Check the path given to --weights.")
        return _hashed(given)
    repository = ENCODERS[encoder].repository
    return _from_hub(repository, notice) if repository else _fid_weights(notice)


def _hashed(path: Path) -> Weights:
    with reading(path, "the weights", "Check its permissions."), open(path, "rb") as file:
        return Weights(path, hashlib.file_digest(file, "sha256").hexdigest())


def _fid_weights(notice: Callable[[str], None]) -> Weights:
    """Use torch hub's cache, as pytorch-fid does, so that its users download nothing."""
    home = os.environ.get("TORCH_HOME") or Path(
        os.environ.get("XDG_CACHE_HOME") or "~/.cache", "torch"
    )
    target = Path(home, "hub", "checkpoints", FID_FILE).expanduser()
    torch_fidelity_copy = target.with_name(FID_FILE.replace("pt_", "weights-"))
    for path in (target, torch_fidelity_copy):
        if path.is_file() and (weights := _hashed(path)).sha256 == protocol.FID_SHA256:
            return weights
    if target.exists():
        raise WeightsUnavailable(
            f"{target}: this file is damaged, or is not the published FID weights (its SHA-256 "
            "differs). Delete it to download them again, or use it anyway with --weights."
        )
    url = os.environ.get("FIDWITNESS_WEIGHTS_URL") or FID_URL
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with urllib.request.urlopen(url, timeout=_PATIENCE) as response:
            notice(f"Downloading the FID weights (96 MB) to {target}")
            target.parent.mkdir(parents=True, exist_ok=True)
            with open(partial, "wb") as file:
                shutil.copyfileobj(response, file)
        if _hashed(partial).sha256 != protocol.FID_SHA256:
            raise OSError("the download is incomplete or altered: its SHA-256 differs")
        partial.replace(target)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise WeightsUnavailable(
            f"{url}: cannot download the FID weights ({cause(getattr(error, 'reason', error))}). "
            "Fetch that file elsewhere and pass it with --weights."
        ) from error
    finally:
        if partial.exists():
            partial.unlink()
    return Weights(target, protocol.FID_SHA256)


def _from_hub(repository: str, notice: Callable[[str], None]) -> Weights:
    from huggingface_hub import (
        get_hf_file_metadata,
        hf_hub_download,
        hf_hub_url,
        try_to_load_from_cache,
    )

    path = try_to_load_from_cache(repository, "model.safetensors")
    if not isinstance(path, str):
        try:
            # One quick question first: the download itself retries for half a minute.
            get_hf_file_metadata(hf_hub_url(repository, "model.safetensors"), timeout=2 * _PATIENCE)
            notice(f"Downloading {repository} from Hugging Face")
            path = hf_hub_download(repository, "model.safetensors")
        except Exception as error:  # the types depend on the hub's HTTP library
            raise WeightsUnavailable(
                f"{repository}: cannot download model.safetensors from Hugging Face "
                f"({cause(error.__cause__ or error)}). Fetch that file elsewhere and pass it "
                "with --weights."
            ) from error
    weights, blob = _hashed(Path(path)), Path(path).resolve()
    if len(blob.name) == len(weights.sha256) and blob.name != weights.sha256:  # named by its hash
        raise WeightsUnavailable(
            f"{blob}: this copy of {repository} is damaged (its SHA-256 differs). "
            "Delete it to download it again."
        )
    return weights
