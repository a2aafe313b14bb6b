"""What the commands return: frozen, and with the keys of the JSON output as field names.

As there, a value that could not be computed is None. A field with `repr=False` is for the later
stages, and stays out of the JSON.
"""
