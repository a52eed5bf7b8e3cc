"""What to train and for how long: the options, the budget, the settings and their planner."""
