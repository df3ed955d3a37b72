with latest as (
    select * from {{ ref('level_challenges', days_back=0) }}
    qualify row_number() over (partition by level_id order by play_date desc) = 1
),

totals as (
    select
        level_id,
        level_version,
        sum(effort) as effort,
        sum(clear_count) as clear_count
    from {{ ref('level_totals', days_back=0) }}
    group by level_id, level_version
),

experiences as (
    select
        level_id,
        level_version,
        sum(new_player_count) as player_count,
        sum(ppd_sum) / nullif(sum(ppd_count), 0) as mean_ppd
    from {{ ref('level_experiences', days_back=0) }}
    group by level_id, level_version
)

select
    latest.level_id,
    levels.level_number,
    latest.level_version,
    experiences.player_count::bigint as player_count,
    totals.clear_count::bigint as clear_count,
    latest.challenge,
    experiences.mean_ppd,
    case when {{ effort | literal }} = 'attempts' then totals.clear_count / nullif(totals.effort, 0) end as pass_rate,
    case
        when levels.level_number is null then median(latest.challenge) over ()
        else median(latest.challenge) over (
            order by levels.level_number, latest.level_id rows between 10 preceding and 10 following
        )
    end as neighbour_challenge
from latest
inner join {{ ref('level_order') }} as levels on latest.level_id = levels.level_id
inner join totals
    on latest.level_id = totals.level_id and latest.level_version is not distinct from totals.level_version
left join experiences
    on latest.level_id = experiences.level_id and latest.level_version is not distinct from experiences.level_version
