"""A run under way: what it keeps on disk, how it is validated, and what it reports."""
