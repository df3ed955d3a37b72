with plays as not materialized (
    select
        player_id,
        level_id,
        play_date,
        played_at,
        level_version,
        coalesce(is_adjusted, false) as is_adjusted,
        {% if effort == 'time' %}
            coalesce(is_win, true) as is_win,
            duration_seconds as effort
        {% else %}
            is_win,
            case when is_win is not null then 1 end as effort
        {% endif %}
    from {{ ref('plays', days_back=0) }}
    where level_id is not null
),

totals as materialized (
    select
        player_id,
        level_id,
        play_date,
        max(level_version) as level_version,
        max(played_at) as last_played_at,
        sum(effort) as effort,
        sum(case when is_adjusted then effort end) as adjusted_effort,
        count(nullif(is_win, false)) as win_count,
        count(nullif(is_win and is_adjusted, false)) as adjusted_win_count,
        min(case when is_win then played_at end) as first_won_at
    from plays
    group by player_id, level_id, play_date
),

-- Few levels are played again after a win, so only those have their plays sorted.
replayed as (
    select * from totals
    where win_count > 1 or last_played_at > first_won_at
),

plays_after_a_win as (
    select plays.*
    from plays
    semi join replayed using (player_id, level_id, play_date)
    -- Under one timestamp, losses come before the win.
    qualify bool_or(plays.is_win) over (
        partition by plays.player_id, plays.level_id, plays.play_date
        order by plays.played_at, plays.is_win, plays.effort, plays.is_adjusted
        rows between unbounded preceding and 1 preceding
    )
),

replays as (
    select
        player_id,
        level_id,
        play_date,
        sum(effort) as effort,
        sum(case when is_adjusted then effort end) as adjusted_effort,
        count(nullif(is_win and is_adjusted, false)) as adjusted_win_count
    from plays_after_a_win
    group by player_id, level_id, play_date
)

select
    totals.player_id,
    totals.level_id,
    totals.play_date,
    totals.level_version,
    totals.last_played_at,
    (totals.effort - coalesce(replays.effort, 0))::double as effort,
    (coalesce(totals.adjusted_effort, 0) - coalesce(replays.adjusted_effort, 0))::double as adjusted_effort,
    totals.win_count > 0 as is_won,
    totals.adjusted_win_count > coalesce(replays.adjusted_win_count, 0) as is_adjusted_win
from totals
left join replays using (player_id, level_id, play_date)
