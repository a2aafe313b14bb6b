"""Processes that hash and decode images, where threads would mostly wait for the interpreter.

They are plain programs on pipes. So they need no shared memory and no guard in the user's script,
nothing is pickled, and they end when we do.
"""

import os
import queue
import struct
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import numpy as np
from msgspec import msgpack

from fidwitness.errors import InputError, option
from fidwitness.sources.facts import FACTS
from fidwitness.sources.summaries import SUMMARIES

# A generator function of a module. It takes and yields plain data, paths and arrays of `_TYPES`.
Task = Callable[..., Iterator[Any]]

_TYPES = [np.dtype(np.uint8), FACTS, SUMMARIES]
_LENGTH = struct.Struct("<Q")
_WORTH_IT = 2000  # images; starting a process takes as long as decoding a few hundred
_USUAL_PIXELS = 256 * 256  # of such an image. A larger one counts as several
_FEW = 4  # workers, up to which threads do as well
_MOST = 32  # processes, which outrun any one GPU
_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # Or glibc hands each array's pages back, and the next one faults them in again.
    **dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(2**25)),
}


class Readers:
    """Up to one process for each thread that calls `run`, each started when it is first needed."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.processes = min(workers, _MOST)
        self._idle: queue.SimpleQueue[subprocess.Popen] = queue.SimpleQueue()

    def repay(self, images: int, pixels: int = 0) -> bool:
        """Whether processes are worth starting for that many images, of that many pixels each."""
        return self.workers > _FEW and images * max(1, pixels / _USUAL_PIXELS) >= _WORTH_IT

    def run(self, task: Task, *arguments: Any) -> Iterator[Any]:
        """Yield what `task` does, from another process. Tuples come back as lists."""
        process, finished = None, False
        try:
            process = self._take()
            assert process.stdin and process.stdout
            _send(process.stdin, (task.__module__, task.__name__, arguments))
            while (reply := _receive(process.stdout)) is not None:
                yield reply
            finished = True
        except (OSError, EOFError) as error:
            raise InputError(
                "A process that reads images has stopped, perhaps for want of memory. Run again, "
                f"or use {option('num_workers', _FEW)}, which starts none; finished work is kept."
            ) from error
        finally:
            if process:
                (self._idle.put if finished else _stop)(process)

    def close(self) -> None:
        processes = [self._idle.get() for _ in range(self._idle.qsize())]
        for process in processes:  # so that they end side by side
            process.kill()
        for process in processes:
            _stop(process)

    def _take(self) -> subprocess.Popen:
        with suppress(queue.Empty):
            return self._idle.get_nowait()
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C is ours to handle
        )
        with suppress(ImportError, AttributeError, OSError):  # only Linux has this, up to a quota
            import fcntl

            fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, 2**20)  # type: ignore[arg-type]
        return process


def in_this_process(task: Task, *arguments: Any) -> Iterator[Any]:
    return task(*arguments)


def _stop(process: subprocess.Popen) -> None:
    with suppress(OSError), process:
        process.kill()


def _send(stream: IO[bytes], message: object) -> None:
    """Write MessagePack, and then its arrays as they lie in memory."""
    arrays = []

    def set_aside(item: Path | np.ndarray) -> msgpack.Ext:
        if isinstance(item, Path):
            return msgpack.Ext(len(_TYPES), os.fsencode(item))
        arrays.append(np.ascontiguousarray(item).reshape(-1).view(np.uint8).data)
        return msgpack.Ext(_TYPES.index(item.dtype), msgpack.encode(item.shape))

    document = msgpack.encode(message, enc_hook=set_aside)
    stream.writelines([_LENGTH.pack(len(document)), document, *arrays])
    stream.flush()


def _receive(stream: Any) -> Any:
    def read(shape: Any, kind: np.dtype = _TYPES[0]) -> np.ndarray:
        array = np.empty(shape, kind)
        if stream.readinto(array.reshape(-1).view(np.uint8)) < array.nbytes:
            raise EOFError
        return array

    def fetch(code: int, data: memoryview) -> Path | np.ndarray:
        if code == len(_TYPES):
            return Path(os.fsdecode(bytes(data)))
        return read(msgpack.decode(data), _TYPES[code])

    (length,) = _LENGTH.unpack(read(_LENGTH.size).data)
    return msgpack.decode(read(length).data, ext_hook=fetch)


def _serve() -> None:
    warnings.filterwarnings("ignore", module=r"PIL\.")
    with suppress(EOFError, BrokenPipeError), open(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # whatever a library prints stays out of the pipe
        while True:
            module, name, arguments = _receive(sys.stdin.buffer)
            for reply in getattr(import_module(module), name)(*arguments):
                _send(replies, reply)
            _send(replies, None)


if __name__ == "__main__":
    _serve()
