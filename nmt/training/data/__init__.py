"""From the user's files to batches: reading, cleaning, tokenising and augmenting."""
