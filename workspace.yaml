load_from:
  - python_module: daf_pipeline.definitions
