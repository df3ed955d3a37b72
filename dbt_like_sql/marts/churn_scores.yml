description: >-
  Each eligible player's chance of staying away for the next `churn_days` days. It is a record of what was
  predicted, so past days are never rewritten.
written_by: run
group: churn
reads: [scoring_inputs, model_artifacts, scored_days, event_features, attribute_features, player_accounts]
grain: [player_id, score_date]
date: score_date
columns:
  score_date: {description: The last day of data behind the score., type: date, required: true}
  player_id: {description: The player., required: true}
  churn_probability: {description: The chance of churn. It is only a ranking while its model's `has_rates` is false., type: double, required: true, min: 0, max: 1}
  risk_band:
    description: The range of probability, by `risk_band_edges`. While the scores only rank players, the lowest rank is `low`.
    required: true
    values: [low, medium, high]
  model_version: {description: The model that gave the score., type: integer, required: true}
  cohort: The player's cohort.
  risk_percentile: {description: The percentage of the day's players with this probability or less., type: double}
  probability_change: {description: The rise since the day before. Null without a comparable score then., type: double}
  recent_spend: {description: Spend less refunds in the last `pooling_days`. Null if the log has no purchases or its currencies lack rates., type: double}
  spend_at_risk: {description: That spend times the probability., type: double}
  reason_1: "What raises the risk most, against the player's own habit or similar players."
  reason_2: The second reason. Null if nothing else raises the risk.
  reason_3: The third.
  driver_1: "A short name for the first reason, to group by, such as `stuck on a level`. `none` if nothing stands out."
  driver_2: The same for the second.
  driver_3: The same for the third.
  contribution_1: {description: What the first adds to the log odds of churn. Null for `out of content`., type: double}
  contribution_2: {description: What the second adds., type: double}
  contribution_3: {description: What the third adds., type: double}
  is_uninstalled: {description: Whether the player had uninstalled and not been seen since., type: boolean}
  account_id: The player's account, for the CRM. Null for a guest.
