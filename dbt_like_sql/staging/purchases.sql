with raw as (
    select * from {{ ref('raw_purchases', days_back=1, days_ahead=2) }}
),

aliases as (
    select * from {{ ref('raw_aliases') }}
)

select
    coalesce(aliases.player_id, raw.player_id) as player_id,
    raw.occurred_at as purchased_at,
    {{ game_time('raw.occurred_at') }}::date as purchase_date,
    raw.amount
from raw
left join aliases on raw.player_id = aliases.alias_id
{% if ignored_player_ids %}
    where raw.player_id not in {{ ignored_player_ids | literal }}
{% endif %}
