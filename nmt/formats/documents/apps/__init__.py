"""The files that hold an app's strings."""
