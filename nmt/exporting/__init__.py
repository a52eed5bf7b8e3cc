"""Write a model for another tool, and check that it translates the same there."""
