"""The errors that users see. Each message names the file, the cause and the remedy."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

_on_command_line = False


class InputError(ValueError):
    """Bad input or usage. The command line prints the message and exits with 2."""


class WeightsUnavailable(InputError):
    """An encoder's published weights are neither on disk nor downloadable."""


class OutOfDeviceMemory(InputError):
    """A GPU has no room for the work."""


def option(name: str, value: object = None) -> str:
    """Return an option as its reader would type it: `--crop 32`, or in Python `crop=32`."""
    if not _on_command_line:
        return f"`{name}`" if value is None else f"{name}={value!r}"
    flag = "--" + name.replace("_", "-")
    if value is None or value is True:
        return flag
    return f"{flag}={value}" if str(value).startswith("-") else f"{flag} {value}"


def check_choice(keyword: str, name: object, choices: Collection[str]) -> None:
    if not isinstance(name, str) or name not in choices:
        raise InputError(f"{option(keyword, name)}: choose from {', '.join(choices)}.")


def only_moments(source: str, purpose: str) -> InputError:
    return InputError(
        f"{source}: this file holds only moments, and {purpose} needs each image's code. "
        f"Use the images, or a file that `stats` made without {option('moments_only')}."
    )


@contextmanager
def command_line() -> Iterator[None]:
    """Spell options as flags. The command line has the process to itself, threads and all."""
    global _on_command_line
    _on_command_line = True
    try:
        yield
    finally:
        _on_command_line = False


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
def writing(
    name: object, remedy: str = "Choose another path or free some space."
) -> Iterator[None]:
    """Turn a failure to write the output `name` into an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{name}: cannot write here ({cause(error)}). {remedy}") from error
