"""A difficulty-aware churn pipeline for games."""

import os

# OpenMP threads that spin while they wait slow LightGBM and torch tenfold when the cores are shared.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ["GX_ANALYTICS_ENABLED"] = "false"
