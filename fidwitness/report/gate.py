"""A gate's files: its comparison's report, sheets for failures, JUnit XML and Markdown."""

import re
from collections.abc import Mapping
from dataclasses import replace
from xml.etree import ElementTree

from fidwitness.analysis.gate import Gate
from fidwitness.analysis.results import Verdict
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.report import comparison, sheets, words
from fidwitness.report import gallery as galleries
from fidwitness.report.gallery import Gallery, Tile

FILES = (*comparison.FILES, "junit.xml", "summary.md")
_HEADINGS = {
    "real": "Real images",
    "baseline": "The baseline's closest",
    "fake": "The fakes' closest",
}
# The side whose sheet best explains a breach; for the other rules, the strongest of either.
_SIDES = {"min-recall": "under", "min-precision": "over", "min-realism": "over"}


def files(
    result: Gate, gallery: Gallery, sides: Mapping[str, CodeSet]
) -> tuple[Gate, dict[str, str | bytes]]:
    """Return the result with a sheet named for each failure, and every file by relative name."""
    contents: dict[str, str | bytes] = {}
    verdicts = []
    for number, verdict in enumerate(result.rules, start=1):
        if verdict.rule == "max-copies" and not verdict.passed:
            pairs = [
                pair for check in result.checks if check.kind == "copies" for pair in check.shown
            ][:10]
            verdict = replace(
                verdict, shown={"real": [a for a, _ in pairs], "fake": [b for _, b in pairs]}
            )
        if verdict.shown:
            verdict = replace(verdict, sheet=f"sheets/rule-{number}-{verdict.rule}.png")
            contents[str(verdict.sheet)] = _sheet(verdict, sides)
        elif not verdict.passed:
            verdict = _with_witness(verdict, result)
        verdicts.append(verdict)
    result, shared = comparison.files(replace(result, rules=verdicts), gallery)
    return result, contents | shared | {"junit.xml": junit(result), "summary.md": markdown(result)}


def explanation(verdict: Verdict) -> str:
    return verdict.message + (f" See {verdict.sheet}" if verdict.sheet else "")


def junit(result: Gate) -> bytes:
    failures = sum(not verdict.passed for verdict in result.rules)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name=words.visible(f"fidwitness gate {result.fake.source}"),
        tests=str(len(result.rules)),
        failures=str(failures),
        errors="0",
    )
    for verdict in result.rules:
        name = words.visible(verdict.rule + (f" ({verdict.label})" if verdict.label else ""))
        case = ElementTree.SubElement(suite, "testcase", classname="fidwitness.gate", name=name)
        text = words.visible(explanation(verdict))
        names = (
            words.visible(f" Its most typical reals: {', '.join(verdict.real_images)}")
            if verdict.real_images
            else ""
        )
        if verdict.passed:
            ElementTree.SubElement(case, "system-out").text = text
        else:
            ElementTree.SubElement(case, "failure", message=text).text = text + names
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"


def markdown(result: Gate) -> str:
    lines = [
        f"## fidwitness gate: {'passed' if result.passed else 'FAILED'}",
        "",
        f"{_text(result.fake.source)} against {_text(result.real.source)}: "
        f"{_text(words.distance_name(result))} {words.headline(result)}",
        "",
        "| Result | Rule | Value | Limit | Detail |",
        "|---|---|---|---|---|",
        *(
            f"| {'pass' if v.passed else '**FAIL**'} | {v.rule} | {_amount(v, v.value)} | "
            f"{_amount(v, v.limit)} | "
            f"{_text(explanation(v))} |"
            for v in result.rules
        ),
        "",
        *(
            f"- {words.SIDE_TITLES[w.side]}: {_text(w.description)}. {words.size(w)} "
            f"({words.p_phrase(w.p_value)})."
            for w in result.findings
        ),
        *(f"- Check: {_text(check.message)}" for check in result.checks),
    ]
    return "\n".join(lines) + "\n"


def _amount(verdict: Verdict, value: float) -> str:
    return f"{value:.0%}" if verdict.rule == "lost-mode" else f"{value:.6g}"


def _text(text: str) -> str:
    """Return Markdown that shows `text` as it is: no tag, link, emphasis, mention or new cell."""
    return re.sub(
        r"[\\`*_\[\]<>|&~#@!$]|:(?=\S)|(?<=www)\.",
        lambda match: f"&#{ord(match[0])};",
        words.visible(text),
    )


def _sheet(verdict: Verdict, sides: Mapping[str, CodeSet]) -> bytes:
    thumbnails = galleries.thumbnails(
        (image for row in verdict.shown.values() for image in row), sides
    )
    rows = {
        _HEADINGS[role]: [
            Tile(sides[role].names[image.row], "", thumbnails.get(image)) for image in row
        ]
        for role, row in verdict.shown.items()
    }
    return sheets.draw(f"Gate failed: {verdict.rule}", verdict.message, rows)


def _with_witness(verdict: Verdict, result: Gate) -> Verdict:
    choices = [
        (rank, w)
        for rank, w in words.numbered(result)
        if _SIDES.get(verdict.rule, w.side) == w.side
    ]
    rank, witness = max(choices, key=lambda pair: (pair[1].significant, pair[1].frechet_share or 0))
    caveat = (
        ""
        if witness.significant
        else f" No finding explains it; the strongest direction is {words.standing(witness)}."
    )
    return replace(
        verdict, message=verdict.message + caveat, sheet=comparison.sheet_name(rank, witness)
    )
