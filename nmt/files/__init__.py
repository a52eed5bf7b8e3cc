"""Files and folders in and out: jobs, updates and backups, for the commands and the server."""
