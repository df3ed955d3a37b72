"""Both papers' experiments, run on a project's published tables."""
