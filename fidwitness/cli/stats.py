"""`fidwitness stats`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fidwitness.cli.options import Json, Single, shared

if TYPE_CHECKING:
    from fidwitness.analysis.results import Reference

_PER_IMAGE = {
    "names": "name",
    "labels": "label",
    "codes": "code",
    "digests": "hash",
    "facts": "size, colour summary, perceptual hash",
    "thumbnails": "thumbnail",
}


@shared
def command(
    source: Single,
    out: Annotated[Path, typer.Option(metavar="FILE.npz", help="The reference file to write.")],
    codes: Annotated[
        Path | None, typer.Option(metavar="FILE.npy", help="Also write the codes, in name order.")
    ] = None,
    thumbnails: Annotated[
        bool, typer.Option("--thumbnails", help="Include small copies of the images, for sheets.")
    ] = False,
    moments_only: Annotated[
        bool, typer.Option("--moments-only", help="Leave out everything per image.")
    ] = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Write a reference file that stands in for a set of images.

    \b
    Examples:
      fidwitness stats real/ --out real.npz
      fidwitness stats real/ --out real.npz --thumbnails
      fidwitness stats fake/ --out fake.npz --codes fake-codes.npy
    """
    from fidwitness import api

    announce(
        api.stats(
            source,
            out=out,
            codes=codes,
            thumbnails=thumbnails,
            moments_only=moments_only,
            **options,
        ),
        json,
    )


def announce(result: "Reference", json: bool) -> None:
    from fidwitness.cli.terminal import say

    if json:
        return typer.echo(result.to_json())
    skipped = result.source.skipped
    say(f"Wrote {result.out}: {result.source.count:,} images, {result.protocol.encoder}")
    held = ", ".join(_PER_IMAGE[name] for name in result.per_image)
    say(
        f"It holds the moments, the protocol, and each image's {held}. To share the moments "
        "alone, use --moments-only."
        if held
        else "It holds the moments and the protocol, and nothing about any one image."
    )
    if skipped:
        say(f"Unreadable images were left out: {len(skipped):,}, such as {skipped[0]}.", err=True)
