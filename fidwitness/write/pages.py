"""HTML pages and SVG figures. A page is one file that fetches nothing and needs no script."""

import base64
import hashlib
import html
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from fidwitness.results.base import Record
from fidwitness.results.gallery import Gallery
from fidwitness.write import asked, explorer, glossary, plots, story, words
from fidwitness.write.plots import Plot
from fidwitness.write.section import Section

if TYPE_CHECKING:
    import jinja2


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(**context)


def figures(sections: list[Section], others: dict[str, Plot]) -> dict[str, str]:
    """Return the sections' pictures and plots, and some `others`, as SVG files by name."""
    drawn = {f"{each.name}-plot": each.plot for each in sections if each.plot} | others
    found = {name: render("plot.svg", plot=plot) for name, plot in drawn.items()}
    found |= {
        s.name: render("sheet.svg", rows=s.pictured, whole=True) for s in sections if s.pictured
    }
    return {f"figures/{name}.svg": text for name, text in found.items()}


def for_notebook[R: Record](result: R, page: Callable[[Any, Gallery], str], gallery: Gallery) -> R:
    """Let a result show its page in a notebook. The pictures are no field of it."""
    vars(result)["_page"] = partial(_framed, page, gallery)
    return result


def _framed(page: Callable[[Any, Gallery], str], gallery: Gallery, result: Record) -> str:
    """A frame keeps the page's style and script apart from the notebook's."""
    # Without a base, a link to a section would lead to the notebook's own address.
    source = page(result, gallery).replace("<head>", '<head><base href="about:srcdoc">', 1)
    return (
        '<iframe sandbox="allow-scripts allow-downloads" allow="clipboard-write *" title="Report" '
        f'style="width:100%;height:720px;border:0" srcdoc="{html.escape(source)}"></iframe>'
    )


@cache
def _environment() -> jinja2.Environment:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fidwitness.write"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: (
            words.visible(value)
            if isinstance(value, str) and not hasattr(value, "__html__")
            else value
        ),
    )
    script = _script()
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(
        words=words,
        asked=asked,
        story=story,
        colours=plots.COLOURS,
        terms=glossary.TERMS,
        heat_scale=explorer.heat_scale(),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    environment.filters.update(
        number=words.number, percent=words.percent, heat=explorer.overlay, explained=_explained
    )
    return environment


def _script() -> str:
    """Join the modules, each after those that it imports. They then share one scope."""
    folder, joined = Path(__file__).with_name("scripts"), dict[str, str]()
    imports = re.compile(r'^import [^;]*"\./(\w+\.js)";\n', re.M)

    def add(name: str) -> None:
        text = (folder / name).read_text("utf-8")
        for other in imports.findall(text):
            add(other)
        joined.setdefault(name, imports.sub("", text))

    add("main.js")
    return "".join(joined.values())


def _explained(sentence: str) -> Markup:
    """Return a sentence in which each term's first mention links to its meaning."""
    text, parts, seen, end = words.visible(sentence), list[str](), set[str | None](), 0
    for match in glossary.MENTION.finditer(text):
        if match.lastgroup not in seen:
            link = Markup('<a class="term" href="#term-{}">{}</a>')
            parts += [text[end : match.start()], link.format(match.lastgroup, match[0])]
            end = match.end()
            seen.add(match.lastgroup)
    return Markup().join([*parts, text[end:]])
