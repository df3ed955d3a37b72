with raw as (
    -- The game's day can lie up to two days from the UTC date.
    select * from {{ ref('raw_plays', days_back=1, days_ahead=2) }}
)

select
    {% if has_aliases %}
        coalesce(aliases.player_id, raw.player_id) as player_id,
    {% else %}
        raw.player_id,
    {% endif %}
    raw.occurred_at as played_at,
    {{ game_time('raw.occurred_at') }}::date as play_date,
    raw.level_id,
    raw.is_win,
    raw.duration_seconds,
    raw.score,
    raw.help_count,
    raw.event_id,
    raw.level_version,
    raw.is_adjusted
from raw
{% if has_aliases %}
    left join {{ ref('raw_aliases') }} as aliases on raw.player_id = aliases.alias_id
{% endif %}
{% if ignored_player_ids %}
    where raw.player_id not in {{ ignored_player_ids | literal }}
{% endif %}
