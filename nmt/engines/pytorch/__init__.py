"""The engine that runs our Transformer in PyTorch, with the weights laid out for decoding."""
