"""Code sets become frozen results."""
