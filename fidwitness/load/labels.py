"""Finding a source's table of labels, and reading the user's own phrases."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from fidwitness.errors import InputError, option, reading
from fidwitness.runtime.run import Run
from fidwitness.runtime.settings import path_of
from fidwitness.sources import table_text, tables
from fidwitness.sources.limits import MAX_PHRASES
from fidwitness.sources.source import Images, Source, table_content, text
from fidwitness.table import Table


@dataclass(frozen=True)
class Labelling:
    """Where the tables are: in the files that the options name, or with `metadata` in a source."""

    labels: object = None
    fake_labels: object = None
    metadata: bool = True

    def attach(self, run: Run, source: Source, keyword: str | None = None) -> None:
        """Give a source the table of the option `keyword`, or else any that lies within it."""
        if parent := source.parent:
            self.attach(run, parent, keyword)
            source.table = parent.table and parent.table.of_rows(source.origins)
        elif keyword and (named := getattr(self, keyword)) is not None:
            source.require_per_image(option(keyword))
            source.table = _named_table(path_of(keyword, named), source)
        elif self.metadata and isinstance(source, Images) and source.table_files:
            try:
                source.table = tables.read(_own_tables(source), source.names, source.root)
            except InputError as error:
                run.observer.notice(f"{error} Going on without it.")


def _named_table(path: Path, source: Source) -> Table:
    files = {text(str(path)): ("", _content(path, "the table"))}
    if not (table := tables.read(files, source.names, source.root)).columns:
        raise InputError(
            f"{path}: no column holds categories, or yes and no. A column of categories has up to "
            f"{tables.MAX_VALUES} short values, most of which come twice or more; captions and "
            "measurements are not used."
        )
    return table


def _own_tables(source: Images) -> dict[str, tuple[str, bytes]]:
    files = {}
    for path in source.table_files:
        location = f"{source.name.rstrip('/')}/{text(path)}"
        with reading(location, "the table", "Check its permissions."):
            files[location] = text(path[: path.rfind("/") + 1]), source.read_table(path)
    return files


def own_phrases(named: object) -> list[str]:
    """Return the lines of a vocabulary file, but for empty ones and those that begin with #."""
    if named is None:
        return []
    path = path_of("vocabulary", named)
    lines = table_text.text_of(str(path), _content(path, "the vocabulary")).splitlines()
    return _checked(str(path), (line for line in lines if line.strip() and line.lstrip()[0] != "#"))


def questions(ask: str | Iterable[str] | None) -> list[str]:
    if not isinstance(ask or "", Iterable):
        raise InputError(f"{option('ask', ask)}: pass a phrase, or a list of phrases.")
    asked = [ask] if isinstance(ask, str) else list(ask or ())
    return _checked(option("ask"), asked) if asked else []


def _checked(where: str, given: Iterable[str]) -> list[str]:
    phrases = list(dict.fromkeys(" ".join(text(str(each)).split()) for each in given))
    if not 0 < len(phrases) <= MAX_PHRASES:
        raise InputError(
            f"{where}: found {len(phrases):,} phrases. Give from 1 to {MAX_PHRASES:,}, one a line."
        )
    for phrase in phrases:
        if not any(map(str.isalnum, phrase)):
            raise InputError(
                f'{where}: "{phrase}" has no word. Write a phrase such as "a red car".'
            )
    return phrases


def _content(path: Path, what: str) -> bytes:
    with reading(path, what, "Check the path."):
        return table_content(path.expanduser())
