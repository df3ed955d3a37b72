description: >-
  Predicted and realised churn by week and attribute, over the days on which players were eligible. Where an
  attribute has over 20 values in a week, the 20 commonest with 5 players or more are named, and the rest are `(other)`.
written_by: run
group: churn
reads: [segment_weeks]
grain: [week, attribute, value]
date: week
columns:
  week: {description: Its Monday., type: date, required: true}
  attribute: {description: "The attribute, or `all` for everyone.", required: true}
  value: {description: "Its value on the player's first eligible day of the week, or `(unknown)`.", required: true}
  player_count: {description: The players who were eligible in the week., type: bigint, min: 1}
  predicted_rate: {description: Their mean score. Scores that only rank are left out. Null if no others fell in the week., type: double, min: 0, max: 1}
  realised_rate: {description: The share of trusted labels that are churn. Null without any., type: double, min: 0}
