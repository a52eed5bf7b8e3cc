"""Translate files and folders: where each output goes, and the run that writes them all."""
