"""Text in, translations out: all that happens to a line before and after the engine."""
