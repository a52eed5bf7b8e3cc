"""Which texts are translations of each other, told from their words and their lengths."""
