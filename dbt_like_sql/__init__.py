"""The SQL models: one `select` per file, with its declaration in the YAML file beside it."""
