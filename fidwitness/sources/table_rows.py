"""Which image each row of a table is about.

Tables outlive their folders' layout: paths gain or lose leading folders, images are converted to
another format, and a spreadsheet drops the leading zeros of a number.
"""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

from fidwitness.errors import InputError
from fidwitness.sources.listing import is_image, spelling

Parts = tuple[str, ...]


def images_of(location: str, cells: Sequence[str], names: Sequence[str], root: str) -> list[int]:
    """Return for each of the `cells` its place among `names`, which lie under `root`, or -1."""
    paths = list(map(_parts, names))
    levels = zip(*(path[:-1] for path in paths), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    home = _parts(root)[-1:] + paths[0][:shared]
    whole, ends = defaultdict[Parts, list[int]](list), defaultdict[Parts, list[int]](list)
    for place, path in enumerate(paths):
        whole[path[shared:]].append(place)
        for start in range(shared + 1, len(path)):
            ends[path[start:]].append(place)

    found, ranks = [], []
    for cell in cells:
        path = _parts(cell)
        start = next((i for i in range(len(path)) if path[i:] in whole), 0)
        places = whole.get(path[start:]) or ends.get(path, [])
        if len(places) > 1:
            file = posixpath.basename(spelling(cell))
            places = [p for p in places if posixpath.basename(spelling(names[p])) == file] or places
        if len(places) > 1:
            raise InputError(
                f"{location}: {cell} could be {names[places[0]]} or {names[places[1]]}. Give each "
                "image's path from the top of its folder."
            )
        found.append(places[0] if places else -1)
        ranks.append(start and (0 if path[start - 1] == home[-1] else 1))
    # A table of train/ and test/ may use one file name in both, and only one of them is here.
    if any(place >= 0 and not rank for place, rank in zip(found, ranks, strict=True)):
        return [-1 if rank else place for place, rank in zip(found, ranks, strict=True)]
    return found


def stem(path: str) -> str:
    """Return what is left of a file's name when all that may differ is taken away."""
    return _parts(path)[-1]


def _parts(path: str) -> Parts:
    *folders, file = spelling(path).casefold().split("/")
    bare = file.rpartition(".")[0] if is_image(file) else file
    return *folders, (bare.lstrip("0") or "0") if bare.isdigit() else bare
