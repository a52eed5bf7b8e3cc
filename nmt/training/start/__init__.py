"""Begin a new run, or take up a saved one."""
