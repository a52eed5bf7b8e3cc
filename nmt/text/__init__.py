"""Lines, languages, splitting and the tokenizer. No torch."""
