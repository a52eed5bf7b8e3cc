"""Placeholders, links, tags and numbers: find them, hide them from the model, put them back."""
