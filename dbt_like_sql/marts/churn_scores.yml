description: >-
  Each eligible player's chance of not playing in the next `churn_days` days. It is a record of what was
  predicted, so past days are never rewritten.
build: python
reads: [churn_features, model_artifacts, scored_days]
grain: [player_id, score_date]
date: score_date
columns:
  score_date: {description: The last day of data behind the score., type: date, required: true}
  player_id: {description: The player., required: true}
  churn_probability: {description: The calibrated probability., type: double, required: true, min: 0, max: 1}
  risk_band:
    description: The range of probability, by `risk_band_edges`.
    required: true
    values: [low, medium, high]
  model_version: {description: The model that gave the score., type: integer, required: true}
  cohort: The player's cohort.
