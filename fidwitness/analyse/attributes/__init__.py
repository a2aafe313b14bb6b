"""The columns of a user's table of labels: their shares, and the findings that they name."""
