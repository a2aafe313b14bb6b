"""HTML pages: each is one file, with no script and nothing to fetch."""

import base64
import html
import io
from collections.abc import Callable
from functools import cache
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup
from PIL import Image

from fidwitness.analysis.results import Comparison
from fidwitness.maths import discovery
from fidwitness.pipeline.pictures import compressed
from fidwitness.report import gallery as galleries
from fidwitness.report import plots, words
from fidwitness.report.gallery import Gallery


def comparison(result: Comparison, gallery: Gallery) -> str:
    def tiles(images: list, witness: int | None = None) -> list[galleries.Tile]:
        return galleries.tiles(images, result, gallery, witness)

    sections = [
        {
            "witness": witness,
            "rank": rank,
            "rows": {
                side: tiles(row, number) for side, row in galleries.witness_rows(witness).items()
            },
            "plot": plots.histogram(witness),
        }
        for number, (rank, witness) in enumerate(words.numbered(result))
    ]
    return render(
        "comparison.html",
        result=result,
        sections=sections,
        has_heat=bool(gallery.heat),
        extremes={name: tiles(row) for name, row in galleries.extremes(result).items()},
        pairs=[
            (check, [tiles(list(pair)) for pair in check.shown])
            for check in result.checks
            if check.shown
        ],
    )


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(**context)


def framed(page: Callable[[Any, Any], str], pictures: Any, result: Any) -> str:
    """Return a page for a notebook, in a frame that keeps the two styles apart."""
    style = "width:100%;height:720px;border:0"
    return (
        f'<iframe sandbox="allow-same-origin" style="{style}" '
        f'srcdoc="{html.escape(page(result, pictures))}"></iframe>'
    )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fidwitness.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: (
            words.visible(value)
            if isinstance(value, str) and not isinstance(value, Markup)
            else value
        ),
    )
    environment.globals.update(words=words, plots=plots, discovery=discovery)
    environment.filters.update(
        number=words.number, percent=words.percent, picture=_picture, heat=_heat
    )
    return environment


def _picture(image: Image.Image) -> str:
    return _address(*compressed(image))


def _heat(values: np.ndarray) -> str:
    """Return an overlay that leaves what scores in plain sight and veils the rest."""
    overlay = np.empty((*values.shape, 4), np.uint8)
    overlay[..., :3] = np.stack(
        [
            np.interp(values, (0, 0.35, 1), stops)
            for stops in ((10, 200, 255), (10, 40, 220), (70, 60, 0))
        ],
        axis=-1,
    )
    overlay[..., 3] = np.interp(values, (0, 0.35, 1), (190, 110, 90))
    Image.fromarray(overlay).save(buffer := io.BytesIO(), "png")
    return _address("png", buffer.getvalue())


def _address(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
