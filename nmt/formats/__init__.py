"""One module for each corpus format. No torch."""
