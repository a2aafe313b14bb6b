"""Time listing, hashing and caching, with made-up codes in place of the network's.

Usage: python -m benchmarks.scaling FOLDER CACHE
"""

import sys
import time
from pathlib import Path

import numpy as np

from fidwitness.load.hashing import hash_images
from fidwitness.maths.moments import blocks
from fidwitness.protocol import Protocol
from fidwitness.runtime.run import start
from fidwitness.sources.facts import FACTS
from fidwitness.sources.folder import FOLDER
from fidwitness.sources.source import Given
from fidwitness.sources.summaries import SUMMARIES
from fidwitness.store.cache import Cache
from fidwitness.store.shards import Shards

if __name__ == "__main__":
    cache, times = Cache(Path(sys.argv[2])), {"": time.perf_counter()}
    source = FOLDER.open(Given(sys.argv[1], "source"))
    times["listing"] = time.perf_counter()
    with start({"cache_dir": cache.root}) as run:
        digests = hash_images(source, None, run).digests
    times["hashing"] = time.perf_counter()
    count, store = len(digests), Shards(cache, "codes-" + Protocol("inception-fid").key)
    codes, facts = np.ones((count, 2048), np.float32), np.zeros(count, FACTS)
    summaries = np.zeros(count, SUMMARIES)
    for rows in blocks(count, 4):
        store.add(digests[rows], codes=codes[rows], facts=facts[rows], summaries=summaries[rows])
    store.close()
    times["storing"] = time.perf_counter()
    assert store.fetch(digests, codes=codes, facts=facts, summaries=summaries).all()
    times["fetching"] = time.perf_counter()
    spent = zip(list(times)[1:], np.diff(list(times.values())), strict=True)
    entries = cache.entries()
    print(
        f"{count:,} images: {', '.join(f'{name} {seconds:.3f} s' for name, seconds in spent)}; "
        f"{sum(entry.size for entry in entries) / count:,.0f} bytes each in {len(entries)} files"
    )
