"""Have the model write a glossary's terms itself, so that the words around them agree."""
