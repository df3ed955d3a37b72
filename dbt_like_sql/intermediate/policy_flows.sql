select
    player_id,
    min(play_date) as flow_date,
    arg_min(slope, play_date) as slope,
    arg_min(intercept, play_date) as intercept
from {{ ref('difficulty_flows') }}
where cleared_count >= {{ policy.flow_levels }}
group by player_id
