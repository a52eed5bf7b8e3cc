"""The same Transformer, laid out for decoding alone. Tests hold it equal to the plain one."""
