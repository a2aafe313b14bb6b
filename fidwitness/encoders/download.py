"""A download that outlasts stalls and cuts, but gives up at once on a host that never answered."""

import http.client
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

FAILURES = (OSError, ValueError, http.client.HTTPException)
# Seconds of silence that end a try. The first is short, as a firewall that drops packets must not
# hold up the run. Each later one follows a try that got no further.
PATIENCE = (5, 15, 30)
_PAUSE = 0.5


def fetch(url: str, path: Path, started: Callable[[], None]) -> None:
    """Write `url` to `path`, going on from where each broken try ended. Raises `FAILURES`."""
    furthest, fruitless = 0, 0
    while True:
        try:
            return _try(url, path, PATIENCE[fruitless], started)
        except FAILURES:
            if not path.exists():
                raise
            size = path.stat().st_size
            furthest, fruitless = max(furthest, size), 1 if size > furthest else fruitless + 1
            if fruitless == len(PATIENCE):
                raise
        time.sleep(_PAUSE)


def _try(url: str, path: Path, patience: float, started: Callable[[], None]) -> None:
    have = path.stat().st_size if path.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    with urllib.request.urlopen(request, timeout=patience) as response:
        if not path.exists():
            started()
            path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "ab" if response.status == 206 else "wb") as file:
            while data := response.read1(2**20):
                file.write(data)
        if getattr(response, "length", None):  # what it still owes
            raise OSError("the connection closed early")
