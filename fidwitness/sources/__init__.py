"""Folders, archives, arrays and statistics files. `kinds.py` is the table of them."""
