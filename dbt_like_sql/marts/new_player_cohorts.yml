description: Each cohort's predicted new-player churn, beside what happened.
build: view
group: new_players
grain: [cohort]
columns:
  cohort: The cohort.
  player_count: Its scored new players.
  backfilled_count: Those of them who were scored after the fact, by the first model.
  predicted_churn_rate: Their mean probability of churn.
  labelled_count: The scored players whose churn period has ended.
  labelled_predicted_churn_rate: The mean probability of those players.
  realised_churn_rate: The share of them who churned.
