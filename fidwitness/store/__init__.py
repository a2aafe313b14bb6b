"""The cache, and files that no reader ever sees half of."""
