"""Standard streams that never decide the exit code, which CI reads as a verdict."""

import errno
import io
import os
import sys
from typing import Any

from fidwitness.errors import InputError, cause


class _Pipe(io.FileIO):
    """Drops what is written once the reader has gone, as `head` does after its lines."""

    results = False  # whether any other failure to write is an error

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            gone = error.errno in (errno.EPIPE, errno.EINVAL)  # the second is Windows' word for it
            if gone or not self.results:
                return len(data)
            self.results = False  # or the flush at exit would fail again
            raise InputError(f"Cannot write to standard output ({cause(error)}).") from error


def prepare() -> None:
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # closed, so that a file would get its number
            setattr(sys, name, stream := open(os.devnull, "w"))  # noqa: SIM115 - for good
            os.set_inheritable(stream.fileno(), True)
        if not isinstance(stream, io.TextIOWrapper):
            continue
        if stream is getattr(sys, f"__{name}__") and not stream.isatty():
            pipe = _Pipe(stream.fileno(), "w", closefd=False)
            pipe.results = name == "stdout"
            stream = io.TextIOWrapper(io.BufferedWriter(pipe), stream.encoding, line_buffering=True)
            setattr(sys, name, stream)
        stream.reconfigure(errors="backslashreplace")  # a code page may lack a name's characters
