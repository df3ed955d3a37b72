{% from 'macros.sql' import expected_effort with context %}
with played_days as (
    select * from {{ ref('player_days', days_back=0) }}
    where play_count > 0
),

-- Nearly all levels are fair clears. As the flow is a line, their mean stands for them all.
clears as (
    select
        player_id,
        play_date,
        sums.level_count,
        true as is_cleared,
        sums.sum_x / sums.level_count as challenge,
        sums.sum_y / sums.level_count as effort,
        effort - {{ expected_effort('flows', 'challenge') }} as ppd
    from {{ ref('clear_sums', days_back=0) }} as sums
    left join {{ ref('difficulty_flows', days_back=0) }} as flows using (player_id, play_date)
),

other_levels as materialized (
    select
        *,
        1 as level_count
    from {{ ref('level_ppd', days_back=0) }}
    where is_adjusted or not is_cleared
),

levels as (
    select * from clears
    union all by name
    select * from other_levels
),

means as (
    select
        player_id,
        play_date,
        weighted_avg(ppd, level_count) as ppd,
        weighted_avg(challenge, level_count) as mean_challenge,
        weighted_avg(effort, level_count) as mean_effort,
        sum(level_count * is_cleared::integer) as cleared_count
    from levels
    group by player_id, play_date
),

last_open_levels as (
    select * from other_levels
    where not is_cleared
    qualify row_number() over (partition by player_id, play_date order by last_played_at desc, level_id asc) = 1
)

select
    player_id,
    play_date,
    means.ppd,
    means.mean_challenge,
    means.mean_effort,
    coalesce(means.cleared_count, 0) as cleared_count,
    last_open_levels.level_id as open_level_id,
    last_open_levels.effort as open_level_effort,
    last_open_levels.expected_effort as open_level_expected_effort
from played_days
left join means using (player_id, play_date)
left join last_open_levels using (player_id, play_date)
-- A log without levels or outcomes has no rows here.
where play_date >= (select min(rated_days.play_date) from {{ ref('population_moments') }} as rated_days)
