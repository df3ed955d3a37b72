description: >-
  One row per player and active day, with the 14 covariates of Li et al.'s Table 2 (`session_count` to
  `player_level`). A covariate is null where the log lacks its field, and one of plays is null on a day without any.
build: incremental
by_cohort: true
group: activity
grain: [player_id, play_date]
date: play_date
columns:
  player_id: {description: The player., required: true}
  play_date: {description: The day., required: true}
  cohort: {description: The player's cohort., required: true}
  tenure_day: {description: "Days since the player's start, from 0.", required: true, min: 0}
  has_known_tenure: False for a player who probably began before the log did.
  session_count: {description: Sessions on the day., required: true, min: 1}
  play_count: {description: Plays on the day. There may be none., required: true, min: 0}
  last_session_play_count: {description: Plays in the day's last session., min: 0}
  level_count: Different levels played on the day.
  last_session_level_count: Different levels played in the last session.
  play_seconds: The sum of the plays' durations.
  last_session_play_seconds: The same for the last session.
  mean_session_play_count: {description: Plays per session., min: 0}
  help_count: Helps used on the day.
  last_session_help_count: Helps used in the last session.
  purchase_amount: Spend on the day, less that day's refunds.
  weekday: {description: 1 for Monday to 7 for Sunday., min: 1, max: 7}
  last_session_end_hour: {description: The local hour of the day's last event., min: 0, max: 23}
  player_level: The highest level played on the day. Where levels have no order, the count cleared so far.
  win_count: Plays won.
  mean_score: The mean score.
  best_score: The highest score.
  session_span_seconds: The time from first to last event, summed over the sessions.
  first_played_at: The day's first event that shows the player was there.
  last_played_at: The last such event.
  is_adjusted: Whether an intervention touched a play.
