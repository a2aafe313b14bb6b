"""Pure functions over NumPy arrays: moments, distances, witnesses and tests."""
