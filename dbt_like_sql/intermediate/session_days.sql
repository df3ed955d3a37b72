with plays as (
    select * from {{ ref('plays', days_back=0) }}
),

-- Plays within one slot of the gap's length share a session, so only the slots need sorting.
slots as (
    select
        player_id,
        play_date,
        epoch_us(played_at) // {{ session_gap_minutes * 60000000 }} as slot,
        min(played_at) as started_at,
        max(played_at) as ended_at,
        count(*) as play_count,
        sum(duration_seconds) as play_seconds,
        sum(help_count) as help_count,
        sum(is_win::integer) as win_count,
        count(score) as score_count,
        sum(score) as score_sum,
        max(score) as best_score,
        bool_or(is_adjusted) as is_adjusted
    from plays
    group by all
),

gaps as (
    select
        *,
        epoch_us(started_at) - epoch_us(lag(ended_at) over player_day) > {{ session_gap_minutes * 60000000 }} as is_new
    from slots
    window player_day as (partition by player_id, play_date order by slot)
),

numbered as (
    select
        *,
        count(nullif(is_new, false)) over so_far + 1 as session_of_day
    from gaps
    window so_far as (partition by player_id, play_date order by slot rows unbounded preceding)
)

select
    player_id,
    play_date,
    session_of_day,
    min(started_at) as started_at,
    max(ended_at) as ended_at,
    sum(play_count) as play_count,
    sum(play_seconds) as play_seconds,
    sum(help_count) as help_count,
    sum(win_count) as win_count,
    sum(score_count) as score_count,
    sum(score_sum) as score_sum,
    max(best_score) as best_score,
    coalesce(bool_or(is_adjusted), false) as is_adjusted
from numbered
group by player_id, play_date, session_of_day
