with listed as (
    select * from {{ ref('raw_players') }}
),

aliases as (
    select * from {{ ref('raw_aliases') }}
)

select
    coalesce(aliases.player_id, listed.player_id) as player_id,
    min(listed.registered_at) as registered_at,
    -- The main id's attributes come before those of its aliases.
    arg_min(listed.attributes, (aliases.alias_id is not null, listed.player_id)) as attributes
from listed
left join aliases on listed.player_id = aliases.alias_id
group by all
