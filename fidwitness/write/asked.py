"""Words for what the user asked about: the values of a table, and questions."""

from collections.abc import Iterator

from fidwitness.results.attribute import Attribute, Question
from fidwitness.results.comparison import Comparison
from fidwitness.write import words

NO_SHARE = {"unseen": "too few reals, or the encoder cannot see it", "withheld": "we cannot tell"}
_HOW = {
    "counted": "counted in {}",
    "estimated": "estimated from how they look",
}
_WITHHELD = (
    "We cannot tell each value's share of the fakes: they do not look like any mixture of the "
    "reals. Give them a table of their own to have them counted."
)
NO_COUNT = "Matches are the model's opinion, and no count."


def about_attributes(result: Comparison) -> Iterator[str]:
    """Yield how the fakes' shares were got, and why some are lacking."""
    bases = {row.basis for row in result.attributes}
    table = next((t.source for t in result.tables if t.side == "fake"), "their table")
    if ways := [text.format(table) for basis, text in _HOW.items() if basis in bases]:
        yield f"The fakes' shares are {', or '.join(ways)}."
    if "withheld" in bases:
        yield _WITHHELD
    if unseen := [row for row in result.attributes if row.basis == "unseen"]:
        seen = {row.column for row in result.attributes if row.basis != "unseen"}
        names = dict.fromkeys(row.title if row.column in seen else row.column for row in unseen)
        yield (
            f"We cannot see {words.first_few(list(names))}. Too few reals have each, or to the "
            "encoder they look like the others."
        )


def interval(row: Attribute) -> str:
    return " to ".join(map(words.percent, row.fake_share_interval or [None]))


def answer(question: Question) -> str:
    if not question.real_share and not question.fake_share:
        return "the model sees it on neither side"
    if question.rather:
        return f'what differs is rather "{question.rather}"'
    if not question.significant:
        return "no clear difference"
    return f"more among the {'reals' if question.side == 'under' else 'fakes'}"


def evidence(question: Question) -> str:
    real, fake = words.percent(question.real_share), words.percent(question.fake_share)
    return (
        f"Its closest matches are {real} of the reals that the model saw, and {fake} of the fakes "
        f"({words.p_phrase(question.p_value)}). {NO_COUNT}"
    )
