select
    player_id,
    play_date,
    count(*) as level_count,
    sum(challenge) as sum_x,
    sum(effort) as sum_y,
    sum(challenge * challenge) as sum_xx,
    sum(challenge * effort) as sum_xy
from {{ ref('rated_efforts', days_back=0) }}
where is_cleared and not is_adjusted
group by player_id, play_date
