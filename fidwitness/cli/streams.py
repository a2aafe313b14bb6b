"""Standard streams that never decide the exit code, which CI reads as a verdict."""

import errno
import io
import sys
from typing import Any


class _Pipe(io.FileIO):
    """Drops what is written once the reader has gone, as `head` does after its lines."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is Windows' word for it
                raise
            return len(data)


def prepare() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if not isinstance(stream, io.TextIOWrapper):
            continue
        if stream is getattr(sys, f"__{name}__") and not stream.isatty():
            pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
            stream = io.TextIOWrapper(pipe, stream.encoding, line_buffering=True)
            setattr(sys, name, stream)
        stream.reconfigure(errors="backslashreplace")  # a code page may lack a name's characters
