"""Models that run in transformers' own classes. `families.py` describes each family."""
