"""The engine that runs the plain beam search in PyTorch, on our Transformer or a pretrained one."""
