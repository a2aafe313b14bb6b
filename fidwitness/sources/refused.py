"""Files that we know, and do not read."""

from typing import NoReturn

from fidwitness.errors import InputError
from fidwitness.sources.source import Given, Kind


def _refuse_pickle(given: Given) -> NoReturn:
    raise InputError(
        f"{given.name}: pickles are never loaded, because they can run code. "
        "Save its images, or its mu and sigma, with numpy.savez."
    )


PICKLE = Kind("", lambda given: given.is_file(".pkl", ".pickle", ".pt", ".pth"), _refuse_pickle)
