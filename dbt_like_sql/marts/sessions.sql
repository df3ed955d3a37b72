with gaps as (
    select
        *,
        epoch_us(started_at) - epoch_us(lag(ended_at) over player) > {{ session_gap_minutes * 60000000 }} as is_new
    from {{ ref('session_days') }}
    window player as (partition by player_id order by started_at)
),

numbered as (
    select
        *,
        count(nullif(is_new, false)) over so_far + 1 as session_number
    from gaps
    window so_far as (partition by player_id order by started_at rows unbounded preceding)
)

select
    player_id,
    session_number,
    min(play_date) as start_date,
    min(started_at) as started_at,
    max(ended_at) as ended_at,
    sum(play_count)::bigint as play_count,
    sum(play_seconds) as play_seconds,
    sum(help_count) as help_count
from numbered
group by player_id, session_number
