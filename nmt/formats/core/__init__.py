"""What every format shares: its text, its units, and the check of what is written back."""
