"""The churn model in the warehouse: its training rows, its versions, its scores and their outcome."""
