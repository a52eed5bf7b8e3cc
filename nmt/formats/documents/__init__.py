"""Documents to translate: one module for each format, each a function from a source to edits."""
