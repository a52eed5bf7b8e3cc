"""The encoder, the decoder and beam search in C, with 8-bit products. No torch."""
