"""Beam search, over a model's `encode` and `step`."""
