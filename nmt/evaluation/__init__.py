"""Scoring translations against references."""
