with level_days as (
    select * rename (effort as day_effort) from {{ ref('level_days', same=['level_id']) }}
    where effort is not null
)

select
    player_id,
    level_id,
    play_date,
    level_version,
    last_played_at,
    sum(day_effort) over so_far as effort,
    is_won as is_cleared,
    sum(adjusted_effort) over so_far > 0 as is_adjusted,
    day_effort - adjusted_effort as fair_day_effort,
    is_won and not is_adjusted_win as is_fair_clear
from level_days
window so_far as (partition by player_id, level_id order by play_date rows unbounded preceding)
-- Days after the first clear are replays.
qualify sum(is_won::integer) over so_far = is_won::integer
