select
    level_id,
    level_version,
    play_date,
    challenge,
    player_count,
    total_effort,
    total_clears
from {{ ref('version_challenges', days_back=0) }}
qualify row_number() over (partition by level_id, play_date order by player_count desc, level_version desc) = 1
