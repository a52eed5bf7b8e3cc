"""List what a run drafts for a reviewer, and merge what comes back."""
