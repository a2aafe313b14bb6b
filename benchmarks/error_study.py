"""Are the standard error and the noise floor that `compare` prints right?

Both are set against the truth over fresh draws. Draws from a finite pool vary less than fresh
images would, so keep the counts well below the pool's.
"""

from functools import partial

import numpy as np

from benchmarks import draws
from fidwitness.maths import bures, frechet, noise
from fidwitness.maths.frechet import Coupling

ESTIMATED = 6  # draws that also estimate error and floor; the rest only add to the truth


def measure(draw, labelled, reals, fakes, lose):
    real = draw.codeset(draw.take(reals))
    fake = draw.codeset(draw.take(fakes, keep={"truck": 0, "bag": 0} if lose else None))
    if draw.seed >= ESTIMATED:
        return {"distance": frechet.distance(real.gaussian, fake.gaussian)}
    coupling = Coupling(real.gaussian, fake.gaussian)
    errors = [
        noise.first_order_error(coupling.influence(side.codes, role))
        for role, side in (("real", real), ("fake", fake))
    ]
    floor = noise.floor(real.codes, np.arange(reals), np.arange(reals), fakes, draw.rng)
    return {
        "distance": coupling.distance,
        "error": noise.standard_error(float(np.hypot(*errors)), floor),
        "floor": floor.frechet,
        "bures floor": floor.bures,
        "bures": np.nan if lose else np.mean(bures.between(real.codes, fake.codes, 1e-2)),
    }


def summarise(rows, lose):
    distances = np.array([row["distance"] for row in rows])
    error, floor, gap, true_gap = (
        np.array([row[key] for row in rows[:ESTIMATED]])
        for key in ("error", "floor", "bures floor", "bures")
    )
    summary = {
        "mean": distances.mean(),
        "covered": np.mean(np.abs(distances - distances.mean())[:, None] <= 1.96 * error),
        "width over true": error.mean() / distances.std(ddof=1),
    }
    if not lose:
        summary["floor over true"] = floor.mean() / distances.mean()
        summary["worst floor error"] = np.abs(floor / distances.mean() - 1).max()
        summary["Bures floor over true"] = gap.mean() / true_gap.mean()
    return {key: round(float(value), 3) for key, value in summary.items()}


def case(reals, fakes, lose=False):
    run = partial(measure, reals=reals, fakes=fakes, lose=lose)
    run.summarise = partial(summarise, lose=lose)
    return run


CASES = {
    **{f"same-{n}": case(n, n) for n in (500, 1000, 2000, 5000)},
    "same-5000-500": case(5000, 500),
    "same-500-5000": case(500, 5000),
    **{f"lost-{n}": case(n, n, lose=True) for n in (500, 2000)},
}

if __name__ == "__main__":
    draws.run(CASES, __doc__)
