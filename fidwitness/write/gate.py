"""A gate's files: its comparison's report, sheets for failures, JUnit XML and Markdown."""

import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from fidwitness.results.gallery import Gallery
from fidwitness.results.gate import Gate, Verdict
from fidwitness.write import comparison, output, pages, sheets, tiles, words

GATE_FILES = (*comparison.COMPARISON_FILES, "junit.xml", "summary.md")


def gate_report(out: Path | None, result: Gate, gallery: Gallery) -> Gate:
    if out is not None:
        result = comparison.with_sheets(result)
        linked = [
            _with_sheet(n, verdict, result) for n, verdict in enumerate(result.rules, start=1)
        ]
        result = replace(result, rules=linked)
        drawn = {v.sheet: _sheet(v, gallery) for v in linked if v.sheet and v.shown}
        exports: dict[str, str | bytes] = {
            "junit.xml": junit(result),
            "summary.md": markdown(result),
        }
        output.write_report(out, {**drawn, **comparison.files(result, gallery), **exports})
    return pages.for_notebook(result, pages.comparison, gallery)


def explanation(verdict: Verdict) -> str:
    return verdict.message + (f" See {verdict.sheet}" if verdict.sheet else "")


def junit(result: Gate) -> bytes:
    failures = sum(not verdict.passed for verdict in result.rules)
    root = ElementTree.Element("testsuites")
    name, count = words.visible(f"fidwitness gate {result.fake.source}"), str(len(result.rules))
    suite = ElementTree.SubElement(
        root, "testsuite", name=name, tests=count, failures=str(failures), errors="0"
    )
    for verdict in result.rules:
        name = words.visible(verdict.rule + (f" ({verdict.label})" if verdict.label else ""))
        case = ElementTree.SubElement(suite, "testcase", classname="fidwitness.gate", name=name)
        text = words.visible(explanation(verdict))
        names = words.visible(", ".join(verdict.real_images))
        names = names and f" Its most typical reals: {names}"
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
            f"| {'pass' if v.passed else '**FAIL**'} | {v.rule} | "
            f"{v.value:{v.number_format}} | {v.limit:{v.number_format}} | {_text(explanation(v))} |"
            for v in result.rules
        ),
        "",
        *(f"- {_text(fault.message)} {_text(words.fault_size(fault))}" for fault in result.overall),
        *(
            f"- {words.SIDE_TITLES[w.side]}: {_text(w.description)}. {words.size(w)} "
            f"({words.p_phrase(w.p_value)})."
            for w in result.findings
        ),
        *(f"- Check: {_text(check.message)}" for check in result.checks),
    ]
    return "\n".join(lines) + "\n"


def _text(text: str) -> str:
    """Return Markdown that shows `text` as it is: no tag, link, emphasis, mention or new cell."""
    special = r"[\\`*_\[\]<>|&~#@!$]|:(?=\S)|(?<=www)\."
    return re.sub(special, lambda match: f"&#{ord(match[0])};", words.visible(text))


def _sheet(verdict: Verdict, gallery: Gallery) -> bytes:
    rows = {heading: tiles.plain(row, gallery) for heading, row in verdict.shown.items()}
    return sheets.draw(f"Gate failed: {verdict.rule}", verdict.message, rows)


def _with_sheet(number: int, verdict: Verdict, result: Gate) -> Verdict:
    """Point a breach to its own sheet, or else to that of the witness that best explains it."""
    if verdict.passed:
        return verdict
    sheet, caveat = f"sheets/rule-{number}-{verdict.rule}.png", ""
    if not verdict.shown:
        choices = (w for w in result.witnesses if verdict.side in (None, w.side))
        best = max(choices, key=lambda w: (w.significant, w.frechet_share or 0))
        sheet = str(best.sheet)
        caveat = (
            best.standing
            and f" No finding explains it; the strongest direction is {best.standing}."
        )
    return replace(verdict, message=verdict.message + caveat, sheet=sheet)
