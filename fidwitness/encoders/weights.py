"""Finding, downloading and checking weights files. Nothing here imports torch."""

import hashlib
import os
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fidwitness import protocol
from fidwitness.encoders import download
from fidwitness.encoders.catalogue import ENCODERS
from fidwitness.encoders.models import OnHub
from fidwitness.errors import InputError, WeightsUnavailable, cause, option, reading

FID_FILE = "pt_inception-2015-12-05-6726825d.pth"
FID_URL = f"https://github.com/mseitzer/pytorch-fid/releases/download/fid_weights/{FID_FILE}"


@dataclass(frozen=True)
class Weights:
    path: Path
    sha256: str


def find(encoder: str, given: Path | None, notice: Callable[[str], None]) -> Weights:
    """Return the file that the user named, or else the encoder's published weights."""
    if given is not None:
        if not given.is_file():
            raise InputError(
                f"{given}: no such weights file. Check the path given to {option('weights')}."
            )
        return _hashed(given)
    if hub := ENCODERS[encoder].hub:
        remedy = f"Fetch that file elsewhere and pass it with {option('weights')}."
        return from_hub(hub, notice, remedy, ENCODERS[encoder].require_package)
    return fid_weights_on_disk() or _download_fid_weights(notice)


def fid_weights_on_disk() -> Weights | None:
    """Look in torch hub's cache, where pytorch-fid and torch-fidelity keep their copies."""
    target = _fid_path()
    for path in (target, target.with_name(FID_FILE.replace("pt_", "weights-"))):
        if path.is_file() and (weights := _hashed(path)).sha256 == protocol.FID_SHA256:
            return weights
    return None


def _hashed(path: Path) -> Weights:
    with reading(path, "the weights", "Check its permissions."), open(path, "rb") as file:
        return Weights(path, hashlib.file_digest(file, "sha256").hexdigest())


def _fid_path() -> Path:
    home = os.environ.get("TORCH_HOME") or Path(
        os.environ.get("XDG_CACHE_HOME") or "~/.cache", "torch"
    )
    return Path(home, "hub", "checkpoints", FID_FILE).expanduser()


def _download_fid_weights(notice: Callable[[str], None]) -> Weights:
    if (target := _fid_path()).exists():
        raise WeightsUnavailable(
            f"{target}: this file is damaged, or is not the published FID weights (its SHA-256 "
            f"differs). Delete it to download them again, or use it with {option('weights')}."
        )
    url = os.environ.get("FIDWITNESS_WEIGHTS_URL") or FID_URL
    unfinished = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        started = partial(notice, f"Downloading the FID weights (96 MB) to {target}")
        download.fetch(url, unfinished, started)
        if _hashed(unfinished).sha256 != protocol.FID_SHA256:
            raise OSError("the download is incomplete or altered: its SHA-256 differs")
        unfinished.replace(target)
    except download.FAILURES as error:
        raise WeightsUnavailable(
            f"{url}: cannot download the FID weights ({cause(getattr(error, 'reason', error))}). "
            f"Fetch that file elsewhere and pass it with {option('weights')}."
        ) from error
    finally:
        if unfinished.exists():
            unfinished.unlink()
    return Weights(target, protocol.FID_SHA256)


def from_hub(
    hub: OnHub,
    notice: Callable[[str], None],
    remedy: str,
    before: Callable[[], None] = lambda: None,
) -> Weights:
    """Return a pinned file. `before` may refuse a download, and `remedy` is for one that fails."""
    import huggingface_hub as client

    path = client.try_to_load_from_cache(hub.repository, hub.file, revision=hub.revision)
    if not isinstance(path, str):
        before()
        try:
            # One quick question first: the download itself retries for half a minute.
            url = client.hf_hub_url(hub.repository, hub.file, revision=hub.revision)
            client.get_hf_file_metadata(url, timeout=10)
            notice(f"Downloading {hub.repository} from Hugging Face")
            path = client.hf_hub_download(hub.repository, hub.file, revision=hub.revision)
        except Exception as error:  # the types depend on the hub's HTTP library
            raise WeightsUnavailable(
                f"{hub.repository}: cannot download {hub.file} from Hugging Face "
                f"({cause(error.__cause__ or error)}). {remedy}"
            ) from error
    if hub.sha256 not in (None, (weights := _hashed(Path(path))).sha256):
        raise WeightsUnavailable(
            f"{Path(path).resolve()}: this copy of {hub.repository} is damaged (its SHA-256 "
            "differs). Delete it to download it again."
        )
    return weights
