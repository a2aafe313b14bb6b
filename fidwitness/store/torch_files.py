"""Files of `torch.save`, loaded with `weights_only` so that no code in them can run."""

import io
import pickletools
import zipfile
from pathlib import Path
from typing import Any

_BYTES = {"Double": 8, "Long": 8, "Float": 4, "Int": 4, "Half": 2, "BFloat16": 2, "Byte": 1}


def load(path: Path) -> Any:
    """The published FID weights are in the format from before 2020, which torch 2.16 loads only
    with the safety off. So that is repacked."""
    import torch

    zipped = zipfile.is_zipfile(path)
    return torch.load(path if zipped else as_zip(path), "cpu", weights_only=True, mmap=zipped)


def as_zip(path: Path) -> io.BytesIO:
    """The file is three small pickles, the state dict, its storages' keys, and then their data.

    Nothing is unpickled here: the opcodes are just listed, to find where each part ends.
    """
    file = io.BytesIO(data := path.read_bytes())
    *_, state, keys = (list(pickletools.genops(file)) for _ in range(5))
    ends = [place for _, _, place in (*state[1:], keys[0])]
    pieces = [data[place:end] for (_, _, place), end in zip(state, ends, strict=True)]
    memo, values, sizes = dict[Any, Any](), list[tuple[int, Any]](), {}
    for number, (opcode, argument, _) in enumerate(state):
        if opcode.name.endswith("PUT"):
            memo[argument] = values[-1][1]
            continue
        if opcode.name == "BINPERSID":
            # A storage is (type, key, device, count, view), and the zip format has no view.
            (_, kind), (_, key), _, _, (view, _), _ = values[-6:]
            sizes[key] = _BYTES[kind.removeprefix("torch ").removesuffix("Storage")]
            pieces[view] = b""
        values.append((number, memo[argument] if opcode.name.endswith("GET") else argument))

    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("weights/version", "3\n")
        archive.writestr("weights/data.pkl", b"".join(pieces))
        for key in (argument for _, argument, _ in keys if isinstance(argument, str)):
            size = int.from_bytes(file.read(8), "little") * sizes[key]
            if len(storage := file.read(size)) < size:
                raise EOFError("it is cut short")
            archive.writestr(f"weights/data/{key}", storage)
    packed.seek(0)
    return packed
