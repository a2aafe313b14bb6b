"""How often do tables, words and questions name what is missing, and how often what is not?

Run it on `--data cifar`, and on `--data faces --half both`. `prepare --words` makes its vectors.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from benchmarks import data, draws
from benchmarks.findings_study import rare_classes, searched
from fidwitness.analyse.attributes.findings import with_attributes
from fidwitness.analyse.attributes.model import learn
from fidwitness.analyse.words import names
from fidwitness.analyse.words.findings import with_words
from fidwitness.analyse.words.seen import SAMPLE, Seen, Wording, images_to_see
from fidwitness.analyse.words.vocabulary import OURS

SYNONYMS = {"automobile": ["car"], "ship": ["ship", "boat"], "gray": ["grey"], "blonde": ["blond"]}
TOPICS = {"cifar": "subject", "faces": "hair colour"}


def wording(draw):
    vectors = draws.stored(draw.folder, f"{draw.data}-words")["phrases"]
    return Wording(True, OURS, data.QUESTIONS[draw.data], vectors)


def vectors_of(draw, rows):
    table = draws.stored(draw.folder, f"{draw.data}-words")
    return table["vectors"][np.searchsorted(table["rows"], rows)].astype(np.float32)


def sides(draw, lose=True):
    """Return reals, fakes, and the class of 5% or more that those lack."""
    described = draws.stored(draw.folder, f"{draw.data}-words")["rows"]
    draw.free &= np.isin(np.arange(len(draw.free)), described)
    lost = next(label for label in draw.classes if np.mean(draw.labels == label) >= 0.05)
    real, fake = draw.take(1000), draw.take(1000, keep={lost: not lose})
    return draw.codeset(real), draw.codeset(fake), lost


def compared(draw, real, fake, words):
    pair, found = searched(real, fake, draw.seed)
    result = replace(
        draws.bare_result(real, fake),
        seed=draw.seed,
        **{key: value for key, value in vars(found).items() if key != "slices"},
    )
    if real.table:
        result = with_attributes(result, pair, learn(real, pair.units_by_side[0]))
    seen, asked = {}, wording(draw)
    for side, images in {"real": real, "fake": fake}.items() if words else ():
        rows, sampled = images_to_see(result, side, images, pair, True)
        seen[side] = Seen.of(rows, sampled, vectors_of(draw, draws.rows_of(images)[rows]), asked)
    return with_words(result, pair, seen, asked) if words else result


def means(text, label):
    return any(word in text.split() for word in SYNONYMS.get(label, [label]))


def table(draw, labelled):
    real, fake, lost = sides(draw)
    result = compared(draw, draw.with_table(real), fake, False)
    row = next(row for row in result.attributes if (row.column, row.value) == ("labels", lost))
    return {
        "significant": row.significant,
        "interval holds": bool(row.fake_share_interval) and row.fake_share_interval[0] == 0,
        "top of the interval": (row.fake_share_interval or [np.nan])[-1],
        "names a finding": any(w.label == row.title for w in result.findings),
        "eye colours that differ": sum(
            r.significant for r in result.attributes if r.column == "eyes"
        ),
    }


def words(draw, labelled):
    real, fake, lost = sides(draw)
    result = compared(draw, real, fake, True)
    said = [text for w in result.findings if w.side == "under" for text in w.words]
    rivals = {phrase.text for phrase in OURS if phrase.topic == TOPICS[draw.data]}
    of_topic = [text for text in said if rivals.intersection(text.split(" or "))]
    asked = [q for q in result.questions if means(q.text, lost)]
    return {
        "named": any(means(text, lost) for text in of_topic),
        "named otherwise": any(not means(text, lost) for text in of_topic),
        "its question says so": asked[0].significant if asked else np.nan,
        "another question does": any(q.significant for q in result.questions if q not in asked),
        "findings": len(result.findings),
        "words": [f"{lost}: {w.side} {w.view} {', '.join(w.words)}" for w in result.findings],
    }


words.summarise = lambda rows: (
    draws.means([row | {"words": 0} for row in rows])
    | {"words": Counter(sorted(each for row in rows for each in row["words"]))}
)


def null(draw, labelled):
    real, fake, _ = sides(draw, lose=False)
    result = compared(draw, draw.with_table(real), fake, True)
    others = result.overall or result.told_apart or result.copying or result.all_differ
    found = {
        "a finding": bool(result.findings or others or rare_classes(result)),
        "one in words": any(w.view == "words" for w in result.findings),
        "an attribute": any(row.significant for row in result.attributes),
        "a question": any(question.significant for question in result.questions),
    }
    return found | {"anything": any(found.values())}


def random_group(draw, labelled):
    rows = draws.rows_of(sides(draw)[0])[: 40 + SAMPLE]
    scores = Seen.of(rows, 0, vectors_of(draw, rows), wording(draw)).scores[:, : len(OURS)]
    return {f"{n} named": bool(names.words_for(scores[:n], scores[40:], OURS)) for n in (20, 40)}


CASES = {"table": table, "words": words, "null": null, "random-group": random_group}

if __name__ == "__main__":
    draws.run(CASES, __doc__)
