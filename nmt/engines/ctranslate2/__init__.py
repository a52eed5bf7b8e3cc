"""The engine that runs a model in CTranslate2, in 8-bit integers."""
