"""Timing whole processes, in alternating order, with their peak memory."""

import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Entry:
    name: str
    command: list
    before: Callable = lambda: None  # such as emptying the cache
    repeats: int | None = None  # for quick commands, which need more than slow ones
    seconds: list = field(default_factory=list)
    megabytes: list = field(default_factory=list)
    number: float | None = None

    @property
    def median(self):
        return statistics.median(self.seconds)

    def run(self, environment):
        self.before()
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            start = time.perf_counter()
            process = subprocess.Popen(
                list(map(str, self.command)), env=environment, stdout=out, stderr=err
            )
            # The largest single process: the peers' loader processes are not added to theirs.
            _, status, usage = os.wait4(process.pid, 0)
            self.seconds.append(time.perf_counter() - start)
            self.megabytes.append(usage.ru_maxrss / 1024)
            process.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0), err.seek(0)
            if process.returncode:
                self.seconds.clear()
                print(
                    f"{self.name}: exit {process.returncode}: {err.read()[-300:].strip()}",
                    flush=True,
                )
            self.number = printed_number(out.read())


def race(title, entries, environment, repeats, flop=None, peak=None):
    """Run the entries forwards, then backwards, and print ratios to the first."""
    for turn in range(max((entry.repeats or repeats for entry in entries), default=0)):
        for entry in entries[:: -1 if turn % 2 else 1]:
            if turn < (entry.repeats or repeats):
                entry.run(environment)
    entries = [entry for entry in entries if entry.seconds]
    print(
        f"\n### {title}\n\n| Run | Seconds | Speed-up | Peak MB | Number | Of peak | Runs "
        "|\n|---|---|---|---|---|---|---|"
    )
    for entry in entries:
        share = f"{flop / entry.median / peak:.0%}" if flop and "repeat" not in entry.name else ""
        number = "" if entry.number is None else f"{entry.number:.4f}"
        print(
            f"| {entry.name} | {entry.median:.2f} | {entries[0].median / entry.median:.2f}x | "
            f"{max(entry.megabytes):.0f} | {number} | {share} | {len(entry.seconds)} |",
            flush=True,
        )


def printed_number(output):
    if output.startswith("{\n"):
        result = json.loads(output)
        return result.get("scores", [result])[0].get("frechet_distance")
    match = re.search(r":  (\S+)\s*$", output)
    return float(match[1]) if match else None
