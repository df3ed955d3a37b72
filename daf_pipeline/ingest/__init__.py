"""Source files into the raw tables, each row once."""
