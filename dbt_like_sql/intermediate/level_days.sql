{# The greatest text is slow to find, even among nulls. #}
{% set level_version = 'max(level_version)' if source.plays and source.plays.level_version else 'null::varchar' %}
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
            case when is_win is not null then 1::double end as effort
        {% endif %}
    from {{ ref('plays', days_back=0) }}
    where level_id is not null
),

-- Few levels are played again after a win, or are adjusted. Only those have their plays sorted.
totals as materialized (
    select
        player_id,
        level_id,
        play_date,
        {{ level_version }} as level_version,
        max(played_at) as last_played_at,
        sum(effort) as effort,
        count(nullif(is_win, false)) as win_count,
        win_count > 1 or bool_or(is_adjusted)
        or (last_played_at > min(case when is_win then played_at end)) is true as needs_order
    from plays
    group by player_id, level_id, play_date
),

to_order as (
    select * from totals
    where needs_order
),

ordered as (
    select
        plays.*,
        -- Under one timestamp, losses come before the win.
        bool_or(plays.is_win) over (
            partition by plays.player_id, plays.level_id, plays.play_date
            order by plays.played_at, plays.is_win, plays.effort, plays.is_adjusted
            rows between unbounded preceding and 1 preceding
        ) is not true as is_effort
    from plays
    semi join to_order using (player_id, level_id, play_date)
)

select
    player_id,
    level_id,
    play_date,
    level_version,
    last_played_at,
    effort,
    0::double as adjusted_effort,
    win_count > 0 as is_won,
    false as is_adjusted_win
from totals
where not needs_order
union all
select
    player_id,
    level_id,
    play_date,
    {{ level_version }} as level_version,
    max(played_at) as last_played_at,
    sum(effort * is_effort::integer) as effort,
    coalesce(sum(effort * (is_effort and is_adjusted)::integer), 0) as adjusted_effort,
    bool_or(is_win) is true as is_won,
    bool_or(is_win and is_effort and is_adjusted) is true as is_adjusted_win
from ordered
group by player_id, level_id, play_date
