"""One module for each family of models. `store/finding.py` lists them."""
