"""Tests that train a network. torch is imported only when one is asked for."""
