description: One row per session, a run of plays no more than `session_gap_minutes` apart.
build: view
group: activity
grain: [player_id, session_number]
date: start_date
columns:
  player_id: The player.
  session_number: 1 for the player's first session.
  start_date: The day on which it began.
  started_at: The first play.
  ended_at: The last play.
  play_count: Plays.
  play_seconds: The sum of their durations.
  help_count: Helps used.
