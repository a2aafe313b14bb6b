"""SigLIP, which puts images and phrases in one space. Safe to call from many threads."""

import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from tokenizers import Tokenizer
from transformers import SiglipConfig, SiglipModel

from fidwitness.encoders import devices, torch_state
from fidwitness.encoders.cpu_kernels import onednn_computes
from fidwitness.encoders.host import Host

# It was trained at 224 pixels. This takes half the time, and so doubles the images that a test can
# have, for a few points of accuracy on each. At 128 it fails.
_SIDE = 160
_TOKENS, _END = 64, "</s>"  # it was trained on phrases that this token pads to this length


class Siglip:
    def __init__(self, weights: Path, tokenizer: Path, device: str, host: Host) -> None:
        self.device = devices.choose(device, host)
        on_cpu = self.device.type == "cpu"
        # Only the order of the likeliest phrases matters, and 16 bits keep that.
        quick = on_cpu and onednn_computes(torch.bfloat16)
        self._type = torch.bfloat16 if quick else torch.float32
        self._lock = nullcontext() if on_cpu else threading.Lock()
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.enable_truncation(_TOKENS)
        self._tokenizer.enable_padding(
            length=_TOKENS, pad_token=_END, pad_id=self._tokenizer.token_to_id(_END)
        )
        # In a new thread, which has none of the caller's modes, such as a default device.
        with devices.memory_errors(), ThreadPoolExecutor(1) as apart:
            self._model = apart.submit(self._build, weights).result()

    def _build(self, weights: Path) -> SiglipModel:
        config = SiglipConfig(text_config={"bos_token_id": None, "eos_token_id": None})
        # Not `from_pretrained`, which patches parts of torch for every thread while it loads.
        with torch.device("meta"):
            model: torch.nn.Module = SiglipModel(config)
        model.load_state_dict(load_file(weights), assign=True)
        for part in model.modules():
            if isinstance(places := getattr(part, "position_ids", None), torch.Tensor):
                part.position_ids = torch.arange(places.shape[1])[None]  # no weights file has them
        return model.to(self.device, self._type).eval()  # type: ignore[return-value]

    def in_streams[A, B](
        self, work: Callable[[A], B], tasks: Iterable[A], threads: int
    ) -> Generator[B]:
        return torch_state.in_streams(self.device, devices.memory_errors(), work, tasks, threads)

    def images(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """Return unit vectors (n, 768) for uint8 images (h, w, 3)."""
        # Bicubic would sharpen the artifacts of a small image, which the model then describes.
        resized = [
            Image.fromarray(p).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR) for p in images
        ]
        pixels = torch.from_numpy(np.array(resized)).permute(0, 3, 1, 2) / 127.5 - 1
        tower = partial(self._model.vision_model, interpolate_pos_encoding=True)
        return self._vectors(tower, pixels.to(self._type))

    def phrases(self, phrases: Sequence[str]) -> np.ndarray:
        """Return unit vectors (n, 768)."""
        tokens = [self._tokenizer.encode(phrase).ids for phrase in phrases]
        return self._vectors(self._model.text_model, torch.tensor(tokens))

    @torch.inference_mode()
    def _vectors(self, tower: Callable, given: torch.Tensor) -> np.ndarray:
        with self._lock:
            vectors = tower(given.to(self.device)).pooler_output.float().cpu()
        return torch.nn.functional.normalize(vectors).numpy()
