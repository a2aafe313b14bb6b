"""The order in which people number their files."""

import re


def natural_key(name: str) -> list[str | int]:
    """Sort step-900 before step-1000."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]
