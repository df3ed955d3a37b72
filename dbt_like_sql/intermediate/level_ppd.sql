{% from 'macros.sql' import expected_effort with context %}
with efforts as (
    select * from {{ ref('rated_efforts', days_back=0) }}
),

flows as (
    select * from {{ ref('difficulty_flows', days_back=0) }}
)

select
    efforts.*,
    {{ expected_effort('flows', 'efforts.challenge') }} as expected_effort,
    -- Being stuck is a signal. Leaving after one try does not make a level too easy.
    case
        when efforts.is_cleared or efforts.effort > expected_effort then efforts.effort - expected_effort
    end as ppd
from efforts
left join flows on efforts.player_id = flows.player_id and efforts.play_date = flows.play_date
