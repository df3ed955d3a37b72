select
    source_file,
    reason,
    raw_text
from {{ ref('raw_rejections') }}
{% if ignored_player_ids %}
    {% for raw in ['raw_plays', 'raw_purchases'] %}
        union all
        select
            source_file,
            'ignored player id' as reason,
            json_object(
                'player_id', player_id, 'occurred_at', make_timestamp(epoch_us(occurred_at))
            )::varchar as raw_text
        from {{ ref(raw) }}
        where player_id in {{ ignored_player_ids | literal }}
    {% endfor %}
{% endif %}
