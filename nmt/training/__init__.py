"""Training: from a corpus and a budget to a model folder."""
