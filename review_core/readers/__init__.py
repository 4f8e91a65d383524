"""One module for each log format, and the only place for what is peculiar to a harness."""
