"""Images or codes that `torch.save` wrote. Only tensors are loaded, so no code can run."""

import pickle
from pathlib import Path
from typing import Any

from fidwitness.errors import InputError, reading
from fidwitness.sources import npz, stacks
from fidwitness.sources.arrays import open_stack
from fidwitness.sources.source import Kind
from fidwitness.store import torch_files

ENDINGS = (".pt", ".pth")
_REMEDY = "Save one tensor of images with torch.save, or a dict of `images` and `labels`."


def read(path: Path) -> tuple[stacks.Stack, list[Any] | None]:
    import torch

    with reading(path, "the tensor", _REMEDY):
        try:
            saved = torch_files.load(path)
        except pickle.UnpicklingError as error:  # torch's message advises turning the safety off
            raise InputError(
                f"{path}: this is damaged, or holds Python objects besides tensors, which are "
                f"never loaded because they can run code. {_REMEDY}"
            ) from error
        if isinstance(saved, list | tuple) and saved and all(map(torch.is_tensor, saved)):
            pair = len(saved) == 2 and saved[0].ndim == 4  # as likely reals and fakes as batches
            if len({each.shape[1:] for each in saved}) == 1 and not pair:
                saved = torch.cat(list(saved)) if saved[0].ndim == 4 else torch.stack(list(saved))
            else:
                saved = {f"arr_{number}": each for number, each in enumerate(saved)}
        named = saved if isinstance(saved, dict) else {"arr_0": saved}
        found = {str(name): each for name, each in named.items() if torch.is_tensor(each)}
        if not found or any(name.endswith(".weight") for name in found):
            raise InputError(f"{path}: this holds a model or other data, not images. {_REMEDY}")
        return npz.choose(path, list(found), lambda name: _stack(found[name].detach()))


def _stack(tensor: Any) -> stacks.Stack:
    def plain(part: Any) -> Any:
        return (part.float() if str(part.dtype) == "torch.bfloat16" else part).numpy()

    kind = plain(tensor.new_empty(0)).dtype
    return stacks.Stack(tuple(tensor.shape), kind, lambda rows: (plain(tensor[r]) for r in rows))


TENSOR = Kind(
    "a .pt tensor",
    lambda given: given.is_file(*ENDINGS),
    lambda given: open_stack(given, *read(given.path)),
)
