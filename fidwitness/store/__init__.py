"""What is kept on disk: the cache and reference files."""
