"""One module for each format of parallel text. `corpus.py` chooses among them."""
