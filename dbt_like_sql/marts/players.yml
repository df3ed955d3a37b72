description: One row per player. Each attribute in the players file is a further column.
build: view
group: activity
grain: [player_id]
date: first_play_date
days: all
columns_from: [player_cohorts]
