description: The experiment's treated players, from the night before it starts.
build: query
columns:
  player_id: The player.
