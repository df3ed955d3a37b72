description: What an audience of tonight's players at or above each probability would hold, if the scores are calibrated. While they only rank, nothing is expected, and those columns are null.
build: view
group: insights
grain: [min_probability]
columns:
  min_probability: The cut-off.
  player_count: Players at or above it who have not uninstalled.
  expected_churners: How many of them would churn with no campaign.
  expected_false_alarms: How many would stay anyway.
  share_of_churners: Their part of all of tonight's expected churners.
  spend_at_risk: The sum of their `spend_at_risk`.
