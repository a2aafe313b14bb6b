"""Findings in words, from a model that puts images and phrases in one space."""
