"""A gate's rules, from options and from `[tool.fidwitness]` in pyproject.toml."""

import math
import tomllib
from dataclasses import dataclass, fields
from numbers import Real
from pathlib import Path
from typing import Any

from fidwitness.errors import InputError, option, reading

DEFAULT_TOLERANCE = 0.02


@dataclass(frozen=True)
class Rules:
    max_fid: float | None = None
    max_bures: float | None = None
    max_kid: float | None = None
    min_precision: float | None = None
    min_recall: float | None = None
    min_realism: float | None = None
    max_copies: float | None = None  # a count, or below 1 a share of the fakes
    baseline: Any = None  # a source
    tolerance: float = DEFAULT_TOLERANCE  # of the baseline's distance, on top of noise

    def __post_init__(self) -> None:
        for name in (*LIMITS, "tolerance"):
            value = getattr(self, name)
            least = -math.inf if name == "max_kid" else 0
            most = 1 if name in ("min_precision", "min_recall", "tolerance") else math.inf
            numeric = (
                isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
            )
            if value is not None and not (numeric and least <= value <= most):
                wanted = (
                    "a number from 0 to 1"
                    if most == 1
                    else "a number"
                    if least
                    else "a number, 0 or more"
                )
                raise InputError(f"{option(name)} is {value!r}; it must be {wanted}.")
        if self.baseline is None and all(getattr(self, name) is None for name in LIMITS):
            raise InputError(
                f"The gate has no rule. Pass {option('baseline')} or a limit such as "
                f"{option('max_fid')}, or put them under [tool.fidwitness] in pyproject.toml or "
                f"the file given to {option('config')}."
            )


LIMITS = tuple(item.name for item in fields(Rules) if item.name.startswith(("max_", "min_")))


def nearest_config() -> Path | None:
    """Return the first pyproject.toml from the current folder upwards.

    The path is relative, since the baseline's is made from it and goes into the report.
    """
    levels = range(len(Path.cwd().parts))
    return next(filter(Path.is_file, (Path(*[".."] * up, "pyproject.toml") for up in levels)), None)


def gather(config: Path | None, **given: Any) -> Rules:
    """Return the rules in `config`, overridden by those `given` that are not None."""
    chosen = {name: value for name, value in given.items() if value is not None}
    return Rules(**(_read(config) if config else {}) | chosen)


def _read(path: Path) -> dict[str, Any]:
    with reading(path, "the rules", "Mend the file, and save it as UTF-8."):
        document = tomllib.loads(path.expanduser().read_text("utf-8-sig"))
        table = dict(document.get("tool", {}).get("fidwitness", {}))
    known = [item.name for item in fields(Rules)]
    rules = {}
    for key, value in table.items():
        if (name := key.replace("-", "_")) not in known:
            raise InputError(
                f"{path}: [tool.fidwitness] has no rule called {key}. "
                f"Use {', '.join(name.replace('_', '-') for name in known)}."
            )
        if name == "baseline" and isinstance(value, str):
            value = (Path() if value.startswith("~") else path.parent) / value.replace("\\", "/")
        elif name == "baseline" or isinstance(value, bool) or not isinstance(value, int | float):
            kind = "a path in quotes" if name == "baseline" else "a number without quotes"
            raise InputError(f"{path}: {key} is {value!r}; write {kind}.")
        rules[name] = value
    return rules
