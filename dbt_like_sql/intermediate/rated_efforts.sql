with efforts as (
    select * from {{ ref('level_efforts', days_back=0) }}
),

challenges as (
    select * from {{ ref('version_challenges', days_back=0) }}
)

select
    efforts.*,
    challenges.challenge
from efforts
inner join challenges
    on
        efforts.level_id = challenges.level_id
        and efforts.play_date = challenges.play_date
        and efforts.level_version is not distinct from challenges.level_version
where challenges.challenge is not null
