"""How Dagster runs the assets: its instance, its executor and the schedule."""
