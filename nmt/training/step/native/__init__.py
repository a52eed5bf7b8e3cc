"""A training step of our Transformer on an x86 processor, with compiled kernels."""
