"""One module for each format of parallel text. `nmt.corpus.reading` chooses among them."""
