"""The witnesses, kernels and tests that can be asked for by name. Each loads only when it is."""

from collections.abc import Collection
from importlib import import_module
from types import ModuleType

from fidwitness.errors import InputError, option

# Each name but the first is a module of `maths.slices`. The value is what its distance is called.
WITNESSES = {
    "bures": "Max-sliced Bures distance",
    "bures-raw": "Max-sliced Bures distance",
    "tv": "Max-sliced total variation",
    "frechet": "Max-sliced Fréchet distance",
    "w2": "Max-sliced Wasserstein-2 distance",
    "mean": "Distance between the means",
    "logistic": "Jensen-Shannon divergence by logistic regression",
}
KERNELS = ("linear", "gaussian")
DEFAULT = ("bures", "linear")
# The value is the package that holds the test's module. `bures` is the search that `compare` runs.
TESTS = {
    "bures": None,
    "mmd": "maths.two_sample",
    "mmd-o": "maths.two_sample",
    "mmd-fuse": "maths.two_sample",
    "mmd-d": "learned",
    "c2st": "learned",
}


def check(keyword: str, name: str, names: Collection[str]) -> None:
    if not isinstance(name, str) or name not in names:
        raise InputError(f"{option(keyword, name)}: choose from {', '.join(names)}.")


def module(package: str, name: str) -> ModuleType:
    return import_module(f"fidwitness.{package}.{name.replace('-', '_')}")
