"""Faults of the whole set: of its pixels, and of its spread. `overall` tests and orders them."""
