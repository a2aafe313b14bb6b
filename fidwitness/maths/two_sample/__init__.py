"""Two-sample tests, a file each. `methods.py` lists them, and those in `learned`."""
