"""Model folders: find one, describe it, and load its tokenizer and weights."""
