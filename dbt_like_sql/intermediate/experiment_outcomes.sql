with enrolled as (
    select * from {{ ref('experiment_players') }}
),

days as (
    select
        player_id,
        play_date,
        count(*) as session_count,
        sum(play_count) as play_count,
        sum(play_seconds) as play_seconds,
        lead(play_date) over (partition by player_id order by play_date) as next_play_date
    from {{ ref('session_days', days_back=0) }}
    group by player_id, play_date
),

activity as (
    select
        player_id,
        count(*) filter (play_date > end_date and play_date <= end_date + {{ churn_days }}) as days_after,
        count(*) filter (play_date < end_date) as followed_days,
        count(*) filter (play_date < end_date and next_play_date is distinct from play_date + 1) as lapsed_days,
        count(*) filter (play_date - start_date < 7) as first_week_days,
        count(*) filter (play_date - start_date between 7 and 9) as days_8_to_10,
        sum(session_count) filter (play_date <= end_date) as session_count,
        sum(play_count) filter (play_date <= end_date) as play_count,
        sum(play_seconds) filter (play_date <= end_date) as play_seconds
    from enrolled
    inner join days using (player_id)
    where play_date >= start_date
    group by player_id
),

spending as (
    select
        player_id,
        sum(purchases.amount) as spend
    from enrolled
    inner join {{ ref('purchases', days_back=0) }} as purchases using (player_id)
    where purchases.purchase_date between enrolled.start_date and enrolled.end_date
    group by player_id
)

select
    player_id,
    enrolled.group_name,
    coalesce(activity.days_after, 0) = 0 as is_churn,
    activity.followed_days,
    activity.lapsed_days,
    activity.first_week_days > 0 as has_first_week,
    activity.days_8_to_10 = 0 as is_week_churn,
    activity.session_count,
    activity.play_count,
    activity.play_seconds,
    spending.spend
from enrolled
left join activity using (player_id)
left join spending using (player_id)
