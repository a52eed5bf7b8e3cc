"""What happens to a line around the model: cut up, translated, checked and rejoined."""
