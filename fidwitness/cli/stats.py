"""`fidwitness stats`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fidwitness.cli.options import LABELS, METADATA, flag, value

if TYPE_CHECKING:
    from fidwitness.results.base import Reference

_PER_IMAGE = {
    "names": "name",
    "labels": "label",
    "codes": "features",
    "digests": "hash",
    "facts": "size, perceptual hash",
    "summaries": "colour histogram, power spectrum",
    "categories": "categories",
    "thumbnails": "thumbnail",
}


def options() -> list:
    return [
        click.Argument(["source"]),
        value("out", "FILE.npz", "The reference file to write.", Path, required=True),
        value("codes", "FILE.npy", "Also write the features, in name order.", Path),
        LABELS,
        METADATA,
        flag("thumbnails", "Include small copies of the images, for sheets."),
        flag("moments-only", "Leave out everything per image."),
    ]


def command(json: bool, **given: Any) -> None:
    """Write a reference file that stands in for a set of images.

    \b
    Examples:
      fidwitness stats real/ --out real.npz
      fidwitness stats real/ --out real.npz --thumbnails
      fidwitness stats fake/ --out fake.npz --codes fake-codes.npy
    """
    from fidwitness import api

    announce(api.stats(**given), json)


def announce(result: Reference, json: bool) -> None:
    from fidwitness.cli.terminal import say
    from fidwitness.write.words import visible

    if json:
        return click.echo(result.to_json())
    skipped = result.source.skipped
    say(f"Wrote {result.out}: {result.source.count:,} images, {result.protocol.encoder}")
    held = ", ".join(_PER_IMAGE[name] for name in result.per_image)
    say(
        f"It holds the moments, the protocol, and each image's {held}. To share the moments "
        "alone, use --moments-only."
        if held
        else "It holds the moments and the protocol, and nothing about any one image."
    )
    if result.adm_images is not None:
        images = f", and {result.adm_images:,} of the images in full" * bool(result.adm_images)
        say(f"For ADM's evaluator it also holds the spatial moments{images}.")
    if result.categories:
        say(visible(f"The categories are those under {', '.join(result.categories)}."))
    if result.table and (left := result.table.passed_over):
        say(visible(f"Only categories are kept, so it holds nothing of {', '.join(left)}."))
    if result.table and result.table.mismatch:
        say(visible(result.table.mismatch))
    if skipped:
        say(f"Unreadable images were left out: {len(skipped):,}, such as {skipped[0]}.", err=True)
