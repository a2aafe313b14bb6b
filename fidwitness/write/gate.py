"""A gate's files: its comparison's report, sheets for failures, JUnit XML and Markdown."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from fidwitness.results.gallery import Gallery
from fidwitness.results.gate import Gate, Verdict
from fidwitness.write import changes, comparison, output, pages, words
from fidwitness.write.tables import markdown_text

GATE_FILES = (*comparison.COMPARISON_FILES, "junit.xml", "summary.md")
_ELEMENTS = {"FAIL": "failure", "not judged": "error", "skipped": "skipped"}


def gate_report(out: Path | None, result: Gate, gallery: Gallery) -> Gate:
    if out is not None:
        linked = [
            replace(rule, message=rule.message + caveat, sheet=name and f"sheets/{name}.png")
            for rule, name, caveat in changes.explaining(result)
        ]
        result = replace(comparison.with_sheets(result), rules=linked)
        exports: dict[str, str | bytes] = {
            "junit.xml": junit(result),
            "summary.md": markdown(result),
        }
        output.write_report(out, comparison.files(result, gallery) | exports)
    return pages.for_notebook(result, comparison.page, gallery)


def explanation(verdict: Verdict) -> str:
    return verdict.message + (f" See {verdict.sheet}" if verdict.sheet else "")


def junit(result: Gate) -> bytes:
    root = ElementTree.Element("testsuites")
    counts = Counter(verdict.outcome for verdict in result.rules)
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name=words.visible(f"fidwitness gate {result.fake.source}"),
        tests=str(len(result.rules)),
        failures=str(counts["FAIL"]),
        errors=str(counts["not judged"]),
        skipped=str(counts["skipped"]),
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
            ElementTree.SubElement(case, _ELEMENTS[verdict.outcome], message=text).text = (
                text + names
            )
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"


def markdown(result: Gate) -> str:
    outcome = result.outcome + result.caveat if result.passed else result.outcome.upper()
    lines = [
        f"## fidwitness gate: {outcome}",
        "",
        f"{markdown_text(result.fake.source)} against {markdown_text(result.real.source)}: "
        f"{markdown_text(words.distance_name(result))} {words.headline(result)}",
        "",
        "| Result | Rule | Value | Limit | Detail |",
        "|---|---|---|---|---|",
        *(
            f"| {v.outcome if v.passed or v.skipped else f'**{v.outcome}**'} | {v.rule} | "
            f"{_value(v, v.value)} | {_value(v, v.limit)} | {markdown_text(explanation(v))} |"
            for v in result.rules
        ),
        "",
        *(f"- {markdown_text(sentence)}" for sentence in result.change_summary),
        *(
            f"- {markdown_text(fault.message)} {markdown_text(words.fault_size(fault))}"
            for fault in result.overall
        ),
        *(
            f"- {words.SIDE_TITLES[w.side]}: {markdown_text(w.description)}. {words.size(w)} "
            f"({words.p_phrase(w.p_value)})."
            for w in result.findings
        ),
        *(f"- Check: {markdown_text(check.message)}" for check in result.checks),
    ]
    return "\n".join(lines) + "\n"


def _value(verdict: Verdict, value: float | None) -> str:
    return "" if value is None else format(value, verdict.number_format)
