description: >-
  The churn model's inputs for each scored day and eligible player: Li et al.'s Table 3 and more. The window is
  the `pooling_days` ending on the day. Late events update these rows, unlike the scores.
build: incremental
by_cohort: true
group: churn
grain: [player_id, score_date]
date: score_date
days: scored
columns_from: [pooled_features, ddi_features, studio_features]
