"""The slow steps of analysing and examining, each wrapped in the cache. They know nothing of it."""
