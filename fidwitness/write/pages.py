"""HTML pages: each is one file, with no script and nothing to fetch."""

import base64
import html
import io
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from fidwitness.maths import discovery
from fidwitness.maths.scan import LEVEL
from fidwitness.results.base import Record
from fidwitness.results.comparison import Comparison
from fidwitness.results.gallery import Gallery, compressed
from fidwitness.write import asked, changes, faults, plots, story, words
from fidwitness.write.tiles import scored

if TYPE_CHECKING:
    import jinja2


def comparison(result: Comparison, gallery: Gallery) -> str:
    tiles = partial(scored, result=result, gallery=gallery)
    mapped = {id(w): n for n, w in enumerate(w for w in result.witnesses if len(w.direction))}
    sections = [
        {
            "witness": witness,
            "rank": rank,
            "rows": {
                side: tiles(row, witness=mapped.get(id(witness)))
                for side, row in result.sheet_rows(witness).items()
            },
            "plot": plots.histogram(witness),
        }
        for rank, witness in result.numbered()
    ]
    return render(
        "comparison.html",
        result=result,
        sections=sections,
        changes=list(changes.sections(result, gallery)),
        faults=[(fault, faults.rows(fault, gallery)) for fault in result.overall],
        questions=[(each, asked.rows(each, gallery)) for each in result.questions],
        has_heat=bool(gallery.heat),
        extremes={name: tiles(row) for name, row in result.extremes.items()},
        pairs=[(check, list(map(tiles, check.shown))) for check in result.checks if check.shown],
    )


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(**context)


def for_notebook[R: Record](result: R, page: Callable[[Any, Gallery], str], gallery: Gallery) -> R:
    """Let a result show its page in a notebook. The pictures are no field of it."""
    vars(result)["_page"] = partial(_framed, page, gallery)
    return result


def _framed(page: Callable[[Any, Gallery], str], gallery: Gallery, result: Record) -> str:
    """A frame keeps the page's style and the notebook's apart."""
    style, source = "width:100%;height:720px;border:0", html.escape(page(result, gallery))
    return f'<iframe sandbox="allow-same-origin" style="{style}" srcdoc="{source}"></iframe>'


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
    environment.globals.update(
        words=words, asked=asked, story=story, plots=plots, discovery=discovery, level=LEVEL
    )
    environment.filters.update(
        number=words.number, percent=words.percent, picture=_picture, heat=_heat
    )
    return environment


def _picture(image: Image.Image) -> str:
    return _address(*compressed(image))


def _heat(values: np.ndarray) -> str:
    """Return an overlay that leaves what scores in plain sight and veils the rest."""
    stops = (10, 200, 255), (10, 40, 220), (70, 60, 0), (190, 110, 90)  # of red, green, blue, alpha
    overlay = np.dstack([np.interp(values, (0, 0.35, 1), band) for band in stops]).astype(np.uint8)
    Image.fromarray(overlay).save(buffer := io.BytesIO(), "png")
    return _address("png", buffer.getvalue())


def _address(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
