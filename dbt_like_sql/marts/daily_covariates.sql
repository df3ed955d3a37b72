with active_days as (
    select * from {{ ref('player_days', days_back=0) }}
),

cohorts as (
    select * from {{ ref('player_cohorts') }}
),

sessions as (
    select
        player_id,
        play_date,
        count(*) as session_count,
        sum(play_seconds) as play_seconds,
        sum(help_count) as help_count,
        sum(win_count) as win_count,
        sum(score_sum) / nullif(sum(score_count), 0) as mean_score,
        max(best_score) as best_score,
        sum(epoch_us(ended_at) - epoch_us(started_at)) / 1e6 as session_span_seconds,
        bool_or(is_adjusted) as is_adjusted,
        max(started_at) as last_session_started_at,
        arg_max(play_count, session_of_day) as last_session_play_count,
        arg_max_null(play_seconds, session_of_day) as last_session_play_seconds,
        arg_max_null(help_count, session_of_day) as last_session_help_count
    from {{ ref('session_days', days_back=0) }}
    group by player_id, play_date
),

levels as (
    select
        player_id,
        play_date,
        count(*) as level_count,
        count(nullif(level_days.last_played_at >= sessions.last_session_started_at, false)) as last_session_level_count
    from {{ ref('level_days', days_back=0) }} as level_days
    inner join sessions using (player_id, play_date)
    group by player_id, play_date
),

without_order as (
    select
        player_id,
        play_date
    from active_days
    where highest_level_number is null and play_count > 0
),

-- Where levels have no order, a player's level is the count of those cleared.
progress as (
    select
        player_id,
        play_date,
        sum(sum(is_cleared::integer)) over (partition by player_id order by play_date) as cleared_count
    from {{ ref('level_efforts') }}
    semi join without_order using (player_id)
    group by player_id, play_date
),

counted_levels as (
    select
        without_order.*,
        progress.cleared_count
    from without_order
    asof inner join progress
        on without_order.player_id = progress.player_id and without_order.play_date >= progress.play_date
),

spending as (
    select * rename (purchase_date as play_date) from {{ ref('purchase_days', days_back=0) }}
)

select
    active_days.player_id,
    active_days.play_date,
    cohorts.cohort,
    active_days.play_date - cohorts.start_date as tenure_day,
    cohorts.has_known_tenure,
    sessions.session_count,
    active_days.play_count,
    sessions.last_session_play_count,
    levels.level_count,
    levels.last_session_level_count,
    sessions.play_seconds,
    sessions.last_session_play_seconds,
    active_days.play_count / sessions.session_count as mean_session_play_count,
    sessions.help_count,
    sessions.last_session_help_count,
    case when {{ has_amounts | literal }} then coalesce(spending.amount, 0) end as purchase_amount,
    isodow(active_days.play_date) as weekday,
    hour({{ local_time('active_days.last_played_at') }}) as last_session_end_hour,
    coalesce(active_days.highest_level_number, counted_levels.cleared_count) as player_level,
    sessions.win_count,
    sessions.mean_score,
    sessions.best_score,
    sessions.session_span_seconds,
    active_days.first_played_at,
    active_days.last_played_at,
    sessions.is_adjusted
from active_days
inner join cohorts using (player_id)
inner join sessions using (player_id, play_date)
left join levels using (player_id, play_date)
left join spending using (player_id, play_date)
left join counted_levels using (player_id, play_date)
