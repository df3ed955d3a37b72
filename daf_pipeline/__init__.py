"""A difficulty-aware churn pipeline for games."""
