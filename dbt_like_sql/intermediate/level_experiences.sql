select
    level_id,
    level_version,
    play_date,
    -- Only on a first day is the day's effort all the effort so far.
    count(nullif(effort = fair_day_effort, false)) as new_player_count,
    sum(ppd) as ppd_sum,
    count(ppd) as ppd_count
from {{ ref('level_ppd', days_back=0) }}
group by level_id, level_version, play_date
