"""File formats: `corpora` to train and score on, and `documents` to translate. No torch."""
