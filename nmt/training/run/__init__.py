"""What a run keeps on disk, so that it can be stopped and continued."""
