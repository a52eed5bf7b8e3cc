"""Any files of parallel text as one corpus, whichever formats they are in."""
