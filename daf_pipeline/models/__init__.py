"""Statistical models: arrays in, arrays out. No Dagster and no files."""
