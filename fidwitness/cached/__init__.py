"""The slow steps of analysing and examining, each wrapped in the cache. They know nothing of it."""

from fidwitness.cached import analyse, examine

__all__ = ["analyse", "examine"]
