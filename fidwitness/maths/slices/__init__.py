"""The paper's witnesses, a file each. `methods.py` lists them."""
