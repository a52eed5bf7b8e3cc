"""Pictures, by matplotlib: a run's curves, and a model's attention."""
