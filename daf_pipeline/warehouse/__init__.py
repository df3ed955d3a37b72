"""Delta tables, the SQL runner, checks and publishing."""
