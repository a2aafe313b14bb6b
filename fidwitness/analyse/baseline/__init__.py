"""What changed from a baseline to the fakes. The reals say if a change is for the better."""
