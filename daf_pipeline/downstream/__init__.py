"""What leaves the project: scores for PostgreSQL, and the reference pages for those who read the tables."""
