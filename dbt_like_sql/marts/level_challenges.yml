description: The challenge of each level as of each day on which it was played, in its most played version.
build: view
group: difficulty
grain: [level_id, play_date]
date: play_date
columns_from: [version_challenges]
