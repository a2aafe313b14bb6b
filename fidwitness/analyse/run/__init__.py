"""A training run: its checkpoints ranked, and its modes and faults followed through them."""
