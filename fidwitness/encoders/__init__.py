"""Pixels become codes. Only `weights` and `catalogue` can be imported without torch."""
