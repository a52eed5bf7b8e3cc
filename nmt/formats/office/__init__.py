"""Documents that are XML in a zip file."""
