"""`--update`: find what has changed since an output was written, and keep all else."""
