"""The limits that all sources share."""

from fidwitness.errors import InputError

MAX_IMAGES = 5_000_000
MAX_PIXELS = 150_000_000
MAX_FILE_BYTES = 2**30
MAX_CODE_WIDTH = 16_384
MAX_TABLE_BYTES, MAX_COLUMNS = 2**28, 200
MAX_PHRASES = 1000  # of the user's own, or questions


def check_count(name: str, count: int) -> None:
    if count > MAX_IMAGES:
        raise InputError(f"{name}: more than {MAX_IMAGES:,} images, the limit. Use a subset.")
