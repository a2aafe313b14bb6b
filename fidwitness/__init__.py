"""FID, exactly and fast, with pictures of what a generator makes too rarely and too often."""

__version__ = "0.1.0"
