"""The errors that users see. Each message names the file, the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input or usage. The command line prints the message and exits with 2."""


class WeightsUnavailable(InputError):
    """An encoder's published weights are neither on disk nor downloadable."""


class OutOfDeviceMemory(InputError):
    """A GPU has no room for the work."""


def cause(error: object) -> str:
    """Return a library's error as a short phrase that fits inside one of our messages."""
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return text.splitlines()[0].rstrip(".")[:200]


@contextmanager
def reading(name: object, what: str, remedy: str) -> Iterator[None]:
    """Turn any failure to parse the file `name` into an `InputError`.

    Parsers raise nearly every exception type on damaged bytes, so no shorter list would do.
    """
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{name}: cannot read {what} ({cause(error)}). {remedy}") from error


@contextmanager
def writing(name: object) -> Iterator[None]:
    """Turn a failure to write the output `name` into an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{name}: cannot write here ({cause(error)}). Choose another path or free some space."
        ) from error
