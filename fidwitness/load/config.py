"""A gate's options, as given and under `[tool.fidwitness]` in pyproject.toml."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from fidwitness.errors import InputError, check_choice, option, reading

_SOURCES = ("baseline", "train")


def nearest_config() -> Path | None:
    """Return the first pyproject.toml from the current folder upwards.

    The path is relative, since the baseline's is made from it and goes into the report.
    """
    levels = range(len(Path.cwd().parts))
    return next(filter(Path.is_file, (Path(*[".."] * up, "pyproject.toml") for up in levels)), None)


def gate_options(
    config: Path | None,
    limits: Mapping[str, float] | None,
    given: Mapping[str, Any],
    known: Collection[str],
) -> dict[str, Any]:
    """Return the `known` options: those in `config`, under the `limits`, under those `given`."""
    if not isinstance(limits or {}, Mapping):
        raise InputError(f"{option('limits', limits)}: pass a mapping, such as {{'max-fid': 12}}.")
    named = {str(name).replace("-", "_"): value for name, value in (limits or {}).items()}
    for name in named:
        check_choice("limits", name, known)
    chosen = (*named.items(), *((name, given.get(name)) for name in known))
    return (_read(config, known) if config else {}) | {
        name: value for name, value in chosen if value is not None
    }


def _read(path: Path, known: Collection[str]) -> dict[str, Any]:
    import tomllib

    with reading(path, "the rules", "Mend the file, and save it as UTF-8."):
        document = tomllib.loads(path.expanduser().read_text("utf-8-sig"))
        table = dict(document.get("tool", {}).get("fidwitness", {}))
    rules = {}
    for key, value in table.items():
        if (name := key.replace("-", "_")) not in known:
            raise InputError(
                f"{path}: [tool.fidwitness] has no rule called {key}. "
                f"Use {', '.join(name.replace('_', '-') for name in known)}."
            )
        if name in _SOURCES and isinstance(value, str):
            value = (Path() if value.startswith("~") else path.parent) / value.replace("\\", "/")
        elif name in _SOURCES or isinstance(value, bool) or not isinstance(value, int | float):
            kind = "a path in quotes" if name in _SOURCES else "a number without quotes"
            raise InputError(f"{path}: {key} is {value!r}; write {kind}.")
        rules[name] = value
    return rules
