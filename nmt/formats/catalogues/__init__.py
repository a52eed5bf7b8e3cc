"""Messages by key: the strings of an app, in one language or in both."""
